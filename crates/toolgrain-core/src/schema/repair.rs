//! Mends arguments as models send them, where the schema admits only one reading.
//!
//! It writes a new text and builds no tree, so what needs no repair is copied exactly.

use bytes::Bytes;
use jsonschema::{
    JsonType,
    json::{Array as _, Node as _},
};
use serde_json::Value;

use super::readings::{Reading, least, readings, readings_within};
use crate::protocol::{
    id::whole_number,
    json::{self, Node, Writer},
    scan::scan,
};

/// How deep strings that hold JSON may lie within each other. Each is another copy.
const MAX_QUOTING: usize = 3;

/// The repaired text of `arguments`, with no key twice. The caller validates it. With a `schema`
/// of `null`, which says nothing, no value changes.
pub(super) fn repair(schema: &Value, arguments: Node<'_>) -> Bytes {
    let root = readings(schema, [schema]);
    // Models make up an argument for a tool that has none.
    let takes_nothing = |reading: &Reading<'_>| {
        reading.properties().next().is_none()
            && reading.get("patternProperties").is_none()
            && reading.get("additionalProperties") == Some(&Value::Bool(false))
    };
    // PHP writes an empty map as `[]`, and some model APIs give `""` for no arguments.
    let stands_for_nothing = arguments.as_array().is_some_and(|array| array.len() == 0)
        || arguments.string_length() == Some(0);
    if (stands_for_nothing && schema.is_object()) || root.iter().all(takes_nothing) {
        return super::input::NO_ARGUMENTS;
    }
    let mut repair = Repair { schema, out: Writer::new(), quoting: 0 };
    repair.value(arguments, &root);
    repair.out.into_bytes()
}

/// Whether a number such as `5.0` is in there.
pub(super) fn has_whole_float(node: Node<'_>) -> bool {
    json::children(node).any(has_whole_float) || whole_float(node).is_some()
}

struct Repair<'s> {
    schema: &'s Value,
    out: Writer,
    quoting: usize,
}

impl<'s> Repair<'s> {
    fn value(&mut self, node: Node<'_>, options: &[Reading<'s>]) {
        match node.json_type() {
            JsonType::Object => self.object(node, options),
            JsonType::Array => self.array(node, options),
            JsonType::String if rules_out(options, "string") && self.unquote(node, options) => {}
            _ => match whole_float(node).filter(|_| rules_out(options, "number")) {
                Some(whole) => _ = self.out.integer(whole),
                None => _ = self.out.raw(json::text(node)),
            },
        }
    }

    /// Writes the value that was sent as a string, if there is one.
    fn unquote(&mut self, node: Node<'_>, options: &[Reading<'s>]) -> bool {
        let Some(text) = node.as_string().filter(|_| self.quoting < MAX_QUOTING) else {
            return false;
        };
        // Models that learned Python write `True`.
        let boolean = ["true", "false"].into_iter().find(|word| text.eq_ignore_ascii_case(word));
        let scan = scan(boolean.unwrap_or(&text).as_bytes());
        let Some(scan) = scan.ok().filter(|scan| !scan.root().is_string()) else { return false };
        self.quoting += 1;
        self.value(scan.root(), options);
        self.quoting -= 1;
        true
    }

    fn array(&mut self, node: Node<'_>, options: &[Reading<'s>]) {
        let arrays = || options.iter().filter(|reading| reading.admits("array"));
        let tuple_len = arrays().map(Reading::tuple_len).max().unwrap_or(0);
        let mut inner = Vec::new();
        self.out.raw("[");
        for (at, element) in json::children(node).enumerate() {
            if at <= tuple_len {
                inner = readings_within(self.schema, arrays(), |reading| reading.element(at));
            }
            self.out.element();
            self.value(element, &inner);
        }
        self.out.raw("]");
    }

    fn object(&mut self, node: Node<'_>, options: &[Reading<'s>]) {
        let objects = options.iter().filter(|reading| reading.admits("object")).collect();
        let variants = least(objects, |variant| self.misfit(node, variant));
        self.out.raw("{");
        for (key, value) in json::members(node) {
            let inner =
                readings_within(self.schema, variants.iter().copied(), |one| one.member(&key));
            let is_null = value.is_null()
                || (rules_out(&inner, "string") && *json::text(value) == *br#""null""#);
            let stands_for_absent = is_null
                && !inner.iter().any(|reading| reading.admits("null"))
                && variants.iter().any(|variant| {
                    variant.declares(&key) && variant.required().all(|name| name != key)
                });
            if !stands_for_absent {
                self.out.element().string(&key).raw(":");
                self.value(value, &inner);
            }
        }
        self.out.raw("}");
    }

    /// What rules one variant of a union out: how many tags differ, and whether a key is missing.
    fn misfit(&self, node: Node<'_>, variant: &Reading<'s>) -> (usize, bool) {
        let is_wrong_tag = |key: &str, sent: Node<'_>| {
            readings(self.schema, variant.member(key)).iter().all(|tag| {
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

/// Whether the schema has a place for a value here, but for none of this type.
fn rules_out(options: &[Reading<'_>], name: &str) -> bool {
    !options.is_empty() && !options.iter().any(|reading| reading.admits(name))
}

fn whole_float(node: Node<'_>) -> Option<i64> {
    whole_number(&node.as_number().filter(serde_json::Number::is_f64)?)
}
