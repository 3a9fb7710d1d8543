//! Scanning a peer's text, with guards against traps in the libraries.

use std::{fmt, sync::LazyLock};

use jsonschema::json::{JsonText, JsonTextDocument, Node as _};
use memchr::memmem::Finder;
use serde::{
    Deserialize, Deserializer,
    de::{Error, MapAccess, SeqAccess, Visitor},
};

use super::{
    json::{self, Node, children, members},
    limits::SMALL_BYTES,
};

/// serde_json reads an object with such a key as the JSON inside the key's string, which no
/// validator has seen. Any crate in the build can turn that on, and axum does.
const RESERVED_KEYS: &str = "$serde_json::private::";

/// To word an error, `JsonText` builds a tree of the text, at some 600 bytes for each object. A
/// text that may hold more objects than this is first read in a way that keeps nothing.
const MAX_UNCHECKED_OBJECTS: usize = 50_000;

/// Scans `text`, and refuses what serde_json would read as something else.
pub(crate) fn scan(text: &[u8]) -> Result<JsonTextDocument<'_>, serde_json::Error> {
    // A reserved key begins in one of these two ways. Searching the text for them is far quicker
    // than visiting each key, unless it is mostly text.
    static STARTS: LazyLock<[Finder<'static>; 2]> =
        LazyLock::new(|| [r#""$"#, r#""\u0024"#].map(Finder::new));
    if text.len() > MAX_UNCHECKED_OBJECTS * "{},".len()
        && bytecount::count(text, b'{') > MAX_UNCHECKED_OBJECTS
    {
        serde_json::from_slice::<AnyJson>(text)?;
    }
    let scan = JsonText::parse(text)?;
    let is_worth_a_visit =
        is_mostly_text(scan.root()) || STARTS.iter().any(|start| start.find(text).is_some());
    if is_worth_a_visit && has_reserved_key(scan.root()) {
        return Err(Error::custom(format!("no key may begin with `{RESERVED_KEYS}`")));
    }
    // With `arbitrary_precision`, serde_json takes a number beyond `f64`, and the validator does not.
    static TAKES_ANY_NUMBER: LazyLock<bool> =
        LazyLock::new(|| "1e999".parse::<serde_json::Number>().is_ok());
    if *TAKES_ANY_NUMBER && has_vast_number(scan.root()) {
        return Err(Error::custom("number out of range"));
    }
    Ok(scan)
}

/// Whether it is long, and has so few values that they take next to nothing to visit or to hold.
pub(super) fn is_mostly_text(node: Node<'_>) -> bool {
    const FEW_VALUES: usize = 32;
    /// What is left of `room` after one for each value in `node`.
    fn room_left(node: Node<'_>, room: usize) -> Option<usize> {
        children(node).try_fold(room.checked_sub(1)?, |room, child| room_left(child, room))
    }
    json::text(node).len() > SMALL_BYTES && room_left(node, FEW_VALUES).is_some()
}

fn has_vast_number(node: Node<'_>) -> bool {
    node.as_number().is_some_and(|number| number.as_f64().is_none())
        || children(node).any(has_vast_number)
}

fn has_reserved_key(node: Node<'_>) -> bool {
    members(node).any(|(key, _)| key.starts_with(RESERVED_KEYS))
        || children(node).any(has_reserved_key)
}

/// As serde's `IgnoredAny`, but with its depth, strings and numbers checked as for a `Value`.
struct AnyJson;

impl<'de> Deserialize<'de> for AnyJson {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_any(Self)
    }
}

macro_rules! accept {
    ($($visit:ident($($kind:ty)?))*) => {$(
        fn $visit<E>(self $(, _: $kind)?) -> Result<Self, E> {
            Ok(self)
        }
    )*};
}

impl<'de> Visitor<'de> for AnyJson {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    accept!(visit_unit() visit_bool(bool) visit_i64(i64) visit_u64(u64) visit_f64(f64) visit_str(&str));

    fn visit_seq<A: SeqAccess<'de>>(self, mut elements: A) -> Result<Self, A::Error> {
        while elements.next_element::<Self>()?.is_some() {}
        Ok(self)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<Self, A::Error> {
        while members.next_entry::<Self, Self>()?.is_some() {}
        Ok(self)
    }
}
