//! Mends arguments as models send them, where the schema admits only one reading.
//!
//! It writes a new text and builds no tree, so what needs no repair is copied exactly.

use bytes::Bytes;
use jsonschema::{
    JsonType,
    json::{Array as _, Node as _},
};
use serde_json::Value;

use super::{
    checker::Checker,
    places::{Place, Places, Step},
    readings::{Reading, least, readings},
};
use crate::protocol::{
    id::whole_number,
    json::{self, Node, Writer},
    scan::scan,
};

/// How deep strings that hold JSON may lie within each other. Each is another copy.
const MAX_QUOTING: usize = 3;

pub(super) struct Repaired {
    /// It has no key twice. The caller validates it.
    pub(super) text: Bytes,
    /// Whether more than the spelling may differ from what was sent.
    pub(super) is_changed: bool,
}

/// Repairs `arguments`. With no `checker` to guide it, no value changes.
pub(super) fn repair(checker: Option<&Checker>, arguments: Node<'_>) -> Repaired {
    let schema = checker.map_or(&Value::Null, Checker::schema);
    let places = Places::of(schema);
    let root = places.root();
    // Models make up an argument for a tool that has none.
    let takes_nothing = |reading: &Reading<'_>| {
        reading.properties().next().is_none()
            && reading.get("patternProperties").is_none()
            && reading.get("additionalProperties") == Some(&Value::Bool(false))
    };
    // PHP writes an empty map as `[]`, and some model APIs give `""` for no arguments.
    let stands_for_nothing = arguments.as_array().is_some_and(|array| array.len() == 0)
        || json::is_empty_string(arguments);
    if (stands_for_nothing && schema.is_object()) || root.options.iter().all(takes_nothing) {
        return Repaired { text: super::input::NO_ARGUMENTS, is_changed: true };
    }
    let mut repair = Repair { places, out: Writer::new(), quoting: 0, is_changed: false };
    repair.out.reserve(json::text(arguments).len());
    repair.value(arguments, &root);
    Repaired { text: repair.out.into_bytes(), is_changed: repair.is_changed }
}

/// Whether a number such as `5.0` is in there.
pub(super) fn has_whole_float(node: Node<'_>) -> bool {
    json::children(node).any(has_whole_float) || whole_float(node).is_some()
}

struct Repair<'s> {
    places: Places<'s>,
    out: Writer,
    quoting: usize,
    is_changed: bool,
}

impl<'s> Repair<'s> {
    fn value(&mut self, node: Node<'_>, place: &Place<'s>) {
        match node.json_type() {
            JsonType::Object => self.object(node, place),
            JsonType::Array => self.array(node, place),
            JsonType::String if place.rules_out("string") && self.unquote(node, place) => {}
            _ => match place.rules_out("number").then(|| whole_float(node)).flatten() {
                Some(whole) => {
                    self.is_changed = true;
                    self.out.integer(whole);
                }
                None => _ = self.out.raw(json::text(node)),
            },
        }
    }

    /// Writes the value that was sent as a string, if there is one.
    fn unquote(&mut self, node: Node<'_>, place: &Place<'s>) -> bool {
        let Some(text) = node.as_string().filter(|_| self.quoting < MAX_QUOTING) else {
            return false;
        };
        // Models that learned Python write `True`.
        let boolean = ["true", "false"].into_iter().find(|word| text.eq_ignore_ascii_case(word));
        let scan = scan(boolean.unwrap_or(&text).as_bytes());
        let Some(scan) = scan.ok().filter(|scan| !scan.root().is_string()) else { return false };
        self.is_changed = true;
        self.quoting += 1;
        self.value(scan.root(), place);
        self.quoting -= 1;
        true
    }

    fn array(&mut self, node: Node<'_>, place: &Place<'s>) {
        let arrays: Vec<_> = place.options.iter().filter(|one| one.admits("array")).collect();
        let tuple_len = arrays.iter().map(|reading| reading.tuple_len()).max().unwrap_or(0);
        let rest = self.places.within(place, &arrays, Step::Element(tuple_len));
        self.out.raw("[");
        for (at, element) in json::children(node).enumerate() {
            let own =
                (at < tuple_len).then(|| self.places.within(place, &arrays, Step::Element(at)));
            self.out.element();
            self.value(element, own.as_ref().unwrap_or(&rest));
        }
        self.out.raw("]");
    }

    fn object(&mut self, node: Node<'_>, place: &Place<'s>) {
        let objects = place.options.iter().filter(|reading| reading.admits("object")).collect();
        let variants = least(objects, |variant| self.misfit(node, variant));
        self.out.raw("{");
        for (key, value) in json::members(node) {
            let inner = self.places.within(place, &variants, Step::Member(key.as_ref().into()));
            let is_null = value.is_null()
                || (value.is_string()
                    && inner.rules_out("string")
                    && *json::text(value) == *br#""null""#);
            let stands_for_absent = is_null
                && !inner.admits("null")
                && variants.iter().any(|variant| {
                    variant.declares(&key) && variant.required().all(|name| name != key)
                });
            if stands_for_absent {
                self.is_changed = true;
            } else {
                self.out.element().string(&key).raw(":");
                self.value(value, &inner);
            }
        }
        self.out.raw("}");
    }

    /// What rules one variant of a union out: how many tags differ, and whether a key is missing.
    fn misfit(&self, node: Node<'_>, variant: &Reading<'s>) -> (usize, bool) {
        let is_wrong_tag = |key: &str, sent: Node<'_>| {
            readings(self.places.schema, variant.member(key)).iter().all(|tag| {
                let lacks = |choices: &[Value]| !choices.iter().any(|one| sent.equals_value(one));
                tag.admits("string") && tag.choices().is_some_and(lacks)
            })
        };
        let wrong_tags = json::members(node).filter(|(key, sent)| {
            sent.is_string() && variant.declares(key) && is_wrong_tag(key, *sent)
        });
        (wrong_tags.count(), variant.required().any(|key| !json::has_member(node, key)))
    }
}

fn whole_float(node: Node<'_>) -> Option<i64> {
    whole_number(&node.as_number().filter(serde_json::Number::is_f64)?)
}
