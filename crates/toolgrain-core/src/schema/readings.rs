//! What a schema says about one place in a value, with references and unions spelled out.

use percent_encoding::percent_decode_str;
use serde_json::Value;

use super::{Keywords, properties, strings, types};

/// Bounds the work on a schema with many unions or a cycle. What is skipped only admits more.
const MAX_STEPS: usize = 256;
const MAX_READINGS: usize = 256;

/// One way to satisfy a schema: all of its parts apply at once.
#[derive(Clone, Default)]
pub(crate) struct Reading<'s>(Vec<&'s Keywords>);

/// Every way to satisfy all of `schemas`, which are inside `root`.
pub(crate) fn readings<'s>(
    root: &'s Value,
    schemas: impl IntoIterator<Item = &'s Value>,
) -> Vec<Reading<'s>> {
    let mut expansion = Expansion { root, steps: 0 };
    schemas
        .into_iter()
        .fold(vec![Reading::default()], |so_far, schema| expansion.add(so_far, schema))
}

struct Expansion<'s> {
    root: &'s Value,
    steps: usize,
}

impl<'s> Expansion<'s> {
    fn add(&mut self, mut readings: Vec<Reading<'s>>, schema: &'s Value) -> Vec<Reading<'s>> {
        self.steps += 1;
        let part = match schema {
            Value::Bool(false) => return Vec::new(),
            Value::Object(part) if self.steps <= MAX_STEPS => part,
            _ => return readings,
        };
        readings.iter_mut().for_each(|reading| reading.0.push(part));
        for (keyword, value) in part {
            readings = match (keyword.as_str(), value) {
                ("$ref", Value::String(reference)) => {
                    self.add(readings, resolve(self.root, reference))
                }
                ("allOf", Value::Array(parts)) => {
                    parts.iter().fold(readings, |so_far, part| self.add(so_far, part))
                }
                ("anyOf" | "oneOf", Value::Array(variants))
                    if readings.len() * variants.len() <= MAX_READINGS =>
                {
                    variants
                        .iter()
                        .flat_map(|variant| self.add(readings.clone(), variant))
                        .collect()
                }
                ("if", condition) if readings.len() * 2 <= MAX_READINGS => {
                    let met = self.add(readings.clone(), condition);
                    let mut both = self.add(met, &schema["then"]);
                    both.extend(self.add(readings, &schema["else"]));
                    both
                }
                _ => readings,
            };
        }
        readings
    }
}

/// The target of a reference within `root`; `null`, which says nothing, for any other.
fn resolve<'s>(root: &'s Value, reference: &str) -> &'s Value {
    let target = reference.strip_prefix('#').and_then(|fragment| {
        let mut definitions =
            root["$defs"].as_object().into_iter().flat_map(|named| named.values());
        root.pointer(&percent_decode_str(fragment).decode_utf8_lossy())
            .or_else(|| definitions.find(|definition| definition["$anchor"] == fragment))
    });
    target.unwrap_or(&Value::Null)
}

/// The name that `type` has for this value.
pub(crate) fn type_of(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(number) if number.is_f64() => "number",
        Value::Number(_) => "integer",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    }
}

impl<'s> Reading<'s> {
    /// The first value that a part has for `keyword`.
    pub(crate) fn get(&self, keyword: &str) -> Option<&'s Value> {
        self.0.iter().find_map(|part| part.get(keyword))
    }

    /// Whether a value of the type with this name can satisfy the reading.
    pub(crate) fn admits(&self, name: &str) -> bool {
        let covers = |admitted: &str| admitted == name || (admitted, name) == ("number", "integer");
        self.0.iter().all(|part| !part.contains_key("type") || types(part).any(covers))
            && self.choices().is_none_or(|choices| choices.iter().map(type_of).any(covers))
    }

    /// The only values allowed, if they are listed.
    pub(crate) fn choices(&self) -> Option<&'s [Value]> {
        let only = self.get("const").map(std::slice::from_ref);
        only.or_else(|| self.get("enum")?.as_array().map(Vec::as_slice))
    }

    pub(crate) fn required(&self) -> impl Iterator<Item = &'s str> {
        self.0.iter().flat_map(|part| strings(part, "required"))
    }

    pub(crate) fn properties(&self) -> impl Iterator<Item = (&'s String, &'s Value)> {
        self.0.iter().flat_map(|part| properties(part))
    }

    pub(crate) fn declares(&self, key: &str) -> bool {
        self.0
            .iter()
            .any(|part| part.get("properties").is_some_and(|named| named.get(key).is_some()))
    }

    /// The schemas that apply to an object's member.
    pub(crate) fn member(&self, key: &str) -> impl Iterator<Item = &'s Value> {
        self.0.iter().filter_map(move |part| {
            let named = part.get("properties").and_then(|named| named.get(key));
            named.or_else(|| match part.get("patternProperties").and_then(Value::as_object) {
                None => part.get("additionalProperties"),
                // A map with integer keys: every key that is allowed matches its one pattern.
                Some(patterns)
                    if patterns.len() == 1
                        && part.get("additionalProperties") == Some(&Value::Bool(false)) =>
                {
                    patterns.values().next()
                }
                Some(_) => None,
            })
        })
    }

    /// The schemas that apply to an array's element.
    pub(crate) fn element(&self, index: usize) -> impl Iterator<Item = &'s Value> {
        self.0.iter().filter_map(move |part| match (part.get("prefixItems"), part.get("items")) {
            (Some(Value::Array(tuple)), rest) => tuple.get(index).or(rest),
            (_, Some(Value::Array(tuple))) => tuple.get(index).or(part.get("additionalItems")),
            (_, items) => items,
        })
    }
}
