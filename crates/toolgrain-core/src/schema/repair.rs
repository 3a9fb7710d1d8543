//! Mends arguments as models send them, where the schema leaves only one thing that they can mean.
//!
//! It writes a new text and builds no tree, so what needs no repair is copied exactly.

use std::{cell::LazyCell, rc::Rc};

use bytes::Bytes;
use jsonschema::{
    JsonType,
    json::{Array as _, Node as _},
};
use serde_json::Value;

use super::{
    alternatives::{Alternative, alternatives, least},
    checker::Checker,
    numbers::only_seems_whole,
    paths::Position,
    places::{Place, Places, Step},
    publish::formats::example,
};
use crate::protocol::{
    id::whole_number,
    json::{self, Node, Writer},
    scan::scan,
};

/// How deep strings that hold JSON may lie within each other. Each is another copy.
const MAX_QUOTING: usize = 3;

/// Keys that a host adds to a tool's arguments: n8n's, Gemini CLI's, and Cursor's.
const HOST_KEYS: [&str; 3] = ["toolCallId", "wait_for_previous", DUMMY_KEY];

/// The argument that Cursor makes up for a tool that has none.
const DUMMY_KEY: &str = "random_string";

/// Formats that admit no text that is JSON.
const NEVER_JSON: [&str; 10] =
    ["date", "date-time", "duration", "email", "ip", "ipv4", "ipv6", "time", "uri", "uuid"];

pub(super) struct Repaired {
    /// It has no key twice. The caller validates it.
    pub(super) text: Bytes,
    /// Whether more than the spelling may differ from what was sent.
    pub(super) is_changed: bool,
    /// A value that was sent for an integer, and is whole only once it is rounded.
    pub(super) rounded: Option<Position>,
}

pub(super) fn repair(checker: &Checker, arguments: Node<'_>) -> Repaired {
    let places = Places::of(checker.root());
    let root = LazyCell::new(|| Rc::new(places.start(checker.schema())));
    // PHP writes an empty map as `[]`, and some model APIs give `""` for no arguments.
    let stands_for_nothing = arguments.as_array().is_some_and(|array| array.len() == 0)
        || json::is_empty_string(arguments);
    if stands_for_nothing {
        return Repaired { text: super::input::NO_ARGUMENTS, is_changed: true, rounded: None };
    }
    let mut repair = Repair {
        checker,
        places: &places,
        out: Writer::new(),
        quoting: 0,
        is_changed: false,
        rounded: None,
    };
    repair.out.reserve(json::text(arguments).len());
    repair.value(arguments, &|| Rc::clone(&root));
    Repaired {
        text: repair.out.into_bytes(),
        is_changed: repair.is_changed,
        rounded: repair.rounded,
    }
}

/// Whether a number such as `5.0`, or one that rounds to it, is in there.
pub(super) fn has_whole_float(node: Node<'_>) -> bool {
    json::children(node).any(has_whole_float) || whole_float(node).is_some()
}

struct Repair<'p, 's> {
    checker: &'s Checker,
    places: &'p Places<'s>,
    out: Writer,
    quoting: usize,
    is_changed: bool,
    rounded: Option<Position>,
}

impl<'s> Repair<'_, 's> {
    /// Most values could not be repaired whatever their `place`, so it is looked up last.
    fn value(&mut self, node: Node<'_>, place: &dyn Fn() -> Rc<Place<'s>>) {
        match node.json_type() {
            JsonType::Object => self.object(node, place),
            JsonType::Array => self.array(node, place),
            JsonType::String if self.unquote(node, place) => {}
            JsonType::Number => self.number(node, place),
            _ => _ = self.out.raw(json::text(node)),
        }
    }

    fn number(&mut self, node: Node<'_>, place: &dyn Fn() -> Rc<Place<'s>>) {
        match whole_float(node).filter(|_| !only_seems_whole(node)) {
            Some(whole) if place().rules_out("number") => {
                self.is_changed = true;
                self.out.integer(whole);
                return;
            }
            None if only_seems_whole(node) && place().rules_out("number") => {
                self.rounded.get_or_insert(Position::of(node));
            }
            _ => {}
        }
        self.out.raw(json::text(node));
    }

    /// Writes the value that was sent as a string, if there is one and the place takes no such text.
    fn unquote(&mut self, node: Node<'_>, place: &dyn Fn() -> Rc<Place<'s>>) -> bool {
        if self.quoting == MAX_QUOTING || !may_hold_json(node) || !rules_out_text(node, &place()) {
            return false;
        }
        let text = node.as_string().unwrap_or_default();
        // Models that learned Python write `True`.
        let boolean = ["true", "false"].into_iter().find(|word| text.eq_ignore_ascii_case(word));
        let scan = scan(boolean.unwrap_or(&text).as_bytes());
        let Some(scan) = scan.ok().filter(|scan| !scan.root().is_string()) else { return false };
        if may_group_thousands(text.trim()) {
            return false;
        }
        self.is_changed = true;
        self.quoting += 1;
        let earlier = self.rounded.take();
        self.value(scan.root(), place);
        // What lies within the string has no position in the arguments.
        self.rounded = earlier.or(self.rounded.map(|_| Position::of(node)));
        self.quoting -= 1;
        true
    }

    fn array(&mut self, node: Node<'_>, place: &dyn Fn() -> Rc<Place<'s>>) {
        let (places, place) = (self.places, LazyCell::new(place));
        let arrays = LazyCell::new(|| place.admitting("array").collect::<Vec<_>>());
        let tuple_len = LazyCell::new(|| arrays.iter().map(|it| it.tuple_len()).max().unwrap_or(0));
        let rest = LazyCell::new(|| places.within(&place, &arrays, Step::Element(*tuple_len)));
        self.out.raw("[");
        for (at, element) in json::children(node).enumerate() {
            self.out.element();
            self.value(element, &|| match at < *tuple_len {
                true => places.within(&place, &arrays, Step::Element(at)),
                false => Rc::clone(&rest),
            });
        }
        self.out.raw("]");
    }

    fn object(&mut self, node: Node<'_>, place: &dyn Fn() -> Rc<Place<'s>>) {
        let (places, place) = (self.places, LazyCell::new(place));
        let variants = LazyCell::new(|| {
            let objects = place.admitting("object").collect();
            least(objects, |variant| misfit(places.schema, node, variant))
        });
        self.out.raw("{");
        for (key, value) in json::members(node) {
            let inner = LazyCell::new(|| {
                places.within(&place, &variants, Step::Member(key.as_ref().into()))
            });
            let is_optional = |variant: &&Alternative<'s>| {
                variant.declares(&key) && variant.required().all(|name| name != key)
            };
            let is_taken = || variants.iter().any(|variant| self.takes(variant, &key, value));
            let is_dropped = if HOST_KEYS.contains(&&*key) && is_spare_at_root(&key, &place) {
                !is_taken()
            } else if json::is_empty_string(value) {
                // The sender may mean to clear the field, which leaving it out would not do.
                !inner.is_clearable()
                    && variants.iter().any(is_optional)
                    && (rules_out_blank(&inner) || !is_taken())
            } else {
                is_null(value) && rules_out_null(value, &inner) && variants.iter().any(is_optional)
            };
            if is_dropped {
                self.is_changed = true;
            } else {
                self.out.element().string(&key).raw(":");
                self.value(value, &|| Rc::clone(&inner));
            }
        }
        self.out.raw("}");
    }

    /// Whether an object of this variant may have the member as it was sent.
    fn takes(&self, variant: &Alternative<'s>, key: &str, value: Node<'_>) -> bool {
        let fits = |part| self.checker.part_accepts(part, value);
        !variant.refuses(key) && variant.member(key).all(fits)
    }
}

/// What rules one variant of a union out: how many tags differ, whether a key is missing, and how
/// many keys it does not know.
fn misfit<'s>(root: &'s Value, node: Node<'_>, variant: &Alternative<'s>) -> (usize, bool, usize) {
    let is_wrong_tag = |key: &str, sent: Node<'_>| {
        alternatives(root, variant.member(key)).iter().all(|tag| {
            let lacks = |choices: &[Value]| !choices.iter().any(|one| sent.equals_value(one));
            tag.admits("string") && tag.choices().is_some_and(lacks)
        })
    };
    let wrong_tags = json::members(node).filter(|(key, sent)| {
        sent.is_string() && variant.declares(key) && is_wrong_tag(key, *sent)
    });
    let lacks_a_key = variant.required().any(|key| !json::has_member(node, key));
    (wrong_tags.count(), lacks_a_key, variant.unknown_keys(node))
}

/// Whether this is the root, and no field has the key's name. Cursor's key needs a root with no fields.
fn is_spare_at_root(key: &str, place: &Place<'_>) -> bool {
    let mut fields = place.options.iter().flat_map(Alternative::properties);
    place.is_root
        && match key {
            DUMMY_KEY => fields.next().is_none() && place.options.iter().all(|it| it.refuses(key)),
            _ => fields.all(|(name, _)| name != key),
        }
}

/// Whether the value is `null`, bare or quoted.
fn is_null(value: Node<'_>) -> bool {
    value.is_null() || (value.is_string() && json::text(value) == br#""null""#)
}

/// Whether the place has no use for this `null`, not even as text.
fn rules_out_null(null: Node<'_>, place: &Place<'_>) -> bool {
    !place.admits("null") && (null.is_null() || place.rules_out("string"))
}

/// Whether a string begins as JSON does, or with white space or an escape that could hide that.
fn may_hold_json(string: Node<'_>) -> bool {
    let text = &json::text(string)[1..];
    let begins = |word: &str| {
        text.get(..word.len()).is_some_and(|it| it.eq_ignore_ascii_case(word.as_bytes()))
    };
    matches!(text[0], b'{' | b'[' | b'-' | b'0'..=b'9' | b' ')
        || text.iter().take("false".len()).any(|byte| *byte == b'\\')
        || ["true", "false", "null"].into_iter().any(begins)
}

/// Whether a string, if it holds JSON, can only stand for a value of another type.
fn rules_out_text(text: Node<'_>, place: &Place<'_>) -> bool {
    let refuses = |option: &Alternative<'_>| match option.choices() {
        Some(choices) => !choices.iter().any(|choice| text.equals_value(choice)),
        None => option.all("format").any(|it| NEVER_JSON.iter().any(|name| it == name)),
    };
    let takes_others =
        || ["integer", "boolean", "array", "object"].iter().any(|it| place.admits(it));
    place.rules_out("string") || (takes_others() && place.admitting("string").all(refuses))
}

/// Whether the type or the format rules out `""`. Some formats only the Rust type checks.
fn rules_out_blank(place: &Place<'_>) -> bool {
    let mut strings = place.admitting("string");
    strings.all(|alternative| alternative.all("format").any(|format| example(format).is_some()))
}

/// Whether a number such as `1.000` or `12.500` may be written with a point between thousands, as
/// in much of Europe. As a fraction it would need no last zero; `48.856` is read as one.
pub(super) fn may_group_thousands(text: &str) -> bool {
    let Some((whole, fraction)) = text.trim_start_matches('-').split_once('.') else {
        return false;
    };
    matches!(whole.parse::<u16>(), Ok(1..=999))
        && matches!(fraction.as_bytes(), [b'0'..=b'9', b'0'..=b'9', b'0'])
}

fn whole_float(node: Node<'_>) -> Option<i64> {
    whole_number(&node.as_number().filter(serde_json::Number::is_f64)?)
}
