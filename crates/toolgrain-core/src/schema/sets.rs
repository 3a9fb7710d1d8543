//! Items of a set that differ as JSON, but that its Rust type reads as one.

use std::{
    collections::HashSet,
    hash::{BuildHasher, RandomState},
    path::Path,
};

use jsonschema::json::Node as _;
use serde_json::Value;

use super::{
    alternatives::Alternative,
    marks::{self, is_decimal},
    numbers::{Exact, literal},
    places::{Place, Places, Step},
    spellings::{Meaning, meaning},
    typed::has_part,
};
use crate::protocol::json::{self, Node};

const TIMES: [&str; 4] = ["date-time", "time", "partial-date-time", "partial-time"];

/// Whether `uniqueItems` could miss a repeat among items of this schema.
pub(super) fn has_spellings(items: &Value) -> bool {
    has_part(items, &|part| {
        let format = part["format"].as_str().unwrap_or_default();
        TIMES.contains(&format)
            || matches!(format, "uuid" | "ip" | "ipv6" | "uri")
            || part.as_object().is_some_and(is_decimal)
            || ["properties", "uniqueItems", marks::KEYWORD].iter().any(|it| part.get(it).is_some())
    })
}

/// Whether two items of `set`, which have the schema `items`, are one value.
pub(super) fn has_repeat(items: &Value, set: Node<'_>) -> bool {
    let hasher = Hasher { places: Places::of(items), keys: RandomState::new() };
    let (place, mut seen) = (hasher.places.start(items), HashSet::new());
    json::children(set).any(|item| !seen.insert(hasher.hash(item, &place)))
}

/// Gives all spellings of a value one hash. Its keys are random, so no client can aim at a collision.
struct Hasher<'s> {
    places: Places<'s>,
    keys: RandomState,
}

impl<'s> Hasher<'s> {
    fn hash(&self, node: Node<'_>, place: &Place<'s>) -> u64 {
        let options = || place.options.iter();
        if let Some(text) = node.as_string() {
            let is_read = |it: &Meaning| options().any(|option| reads(option, it));
            return match meaning(&text).filter(is_read) {
                Some(meaning) => self.keys.hash_one(meaning),
                None if options().any(|it| it.is_marked(marks::PATH)) => {
                    self.keys.hash_one(("path", Path::new(&*text).components().collect::<Vec<_>>()))
                }
                None => self.keys.hash_one(("text", text)),
            };
        } else if let Some(number) = literal(node).and_then(Exact::parse) {
            return self.keys.hash_one(Meaning::Number(number));
        }
        let variants: Vec<_> =
            options().filter(|it| it.admits(node.json_type().as_str())).collect();
        let inner = |step: Step<'_>| self.places.within(place, &variants, step);
        let mut parts = Vec::new();
        if node.as_object().is_some() {
            for (key, value) in json::members(node) {
                let place = inner(Step::Member(key.as_ref().into()));
                if !(variants.iter().any(|it| it.declares(&key)) && is_default(value, &place)) {
                    parts.push(self.keys.hash_one((key, self.hash(value, &place))));
                }
            }
            parts.sort_unstable();
        } else if node.as_array().is_some() {
            let tuple_len = variants.iter().map(|it| it.tuple_len()).max().unwrap_or(0);
            for (at, item) in json::children(node).enumerate() {
                parts.push(self.hash(item, &inner(Step::Element(at.min(tuple_len)))));
            }
            if variants.iter().any(|it| it.wants_unique_items()) {
                parts.sort_unstable();
            }
        }
        self.keys.hash_one((node.json_type().as_str(), node.as_boolean(), parts))
    }
}

/// Whether a field with this value is the same as one that is left out.
fn is_default(value: Node<'_>, field: &Place<'_>) -> bool {
    let default = field.options.iter().find_map(|it| it.get("default"));
    !(value.is_null() && field.is_clearable())
        && value.equals_value(default.unwrap_or(&Value::Null))
}

/// Whether the type of `option` reads a text by this meaning.
fn reads(option: &Alternative<'_>, meaning: &Meaning) -> bool {
    let format = option.get("format").and_then(Value::as_str).unwrap_or_default();
    match meaning {
        Meaning::Uuid(_) => format == "uuid",
        Meaning::Number(_) => option.parts().any(is_decimal),
        Meaning::Address(_) => matches!(format, "ip" | "ipv6"),
        Meaning::Socket(_) => option.is_marked(marks::SOCKET),
        Meaning::Time(_) => TIMES.contains(&format),
        Meaning::Url(_) => format == "uri",
    }
}
