//! Expands a schema's references and unions into a flat list of alternatives. A value must satisfy
//! one of them, and other code can examine each without following `$ref` or `anyOf` itself.

use std::ptr;

use percent_encoding::percent_decode_str;
use serde_json::Value;

use super::{Keywords, marks, properties, strings, types};
use crate::protocol::json::{self, Node};

/// These bound the work on a schema with many unions or a cycle. Past them, parts are skipped, so
/// the result may admit more than the schema does, but never less.
const MAX_STEPS: usize = 1024;
const MAX_ALTERNATIVES: usize = 256;

pub(super) const NULL_CLEARS: &str = "Send `null` to clear it.";

/// One way to satisfy a schema: all of its parts apply at once.
#[derive(Clone, Default)]
pub(crate) struct Alternative<'s> {
    parts: Vec<&'s Keywords>,
    /// The [`type_bits`] that some part's `type` leaves out.
    refused_types: u8,
    /// The first `const` and the first `enum`.
    only: Option<&'s Value>,
    listed: Option<&'s Value>,
}

/// Every way to satisfy all of `schemas`, which are inside `root`.
pub(crate) fn alternatives<'s>(
    root: &'s Value,
    schemas: impl IntoIterator<Item = &'s Value>,
) -> Vec<Alternative<'s>> {
    Expansion { root, steps: 0, fits: None }.of(schemas)
}

/// As [`alternatives`], but for one value: a union keeps only the variants that the value fits, or
/// all if it fits none. `fits` tells whether the value fits a subschema.
pub(super) fn alternatives_of<'s>(
    root: &'s Value,
    schemas: impl IntoIterator<Item = &'s Value>,
    fits: &dyn Fn(&'s Value) -> bool,
) -> Vec<Alternative<'s>> {
    Expansion { root, steps: 0, fits: Some(fits) }.of(schemas)
}

/// The alternatives for a member or an element. `step` gives its schemas in each of `outer`.
pub(super) fn alternatives_within<'o, 's: 'o, S: IntoIterator<Item = &'s Value>>(
    root: &'s Value,
    outer: impl Iterator<Item = &'o Alternative<'s>>,
    step: impl Fn(&'o Alternative<'s>) -> S,
) -> Vec<Alternative<'s>> {
    let mut inner = Vec::new();
    // In a recursive union, the same alternatives would otherwise multiply with each level.
    for alternative in outer.flat_map(|alternative| alternatives(root, step(alternative))) {
        if inner.len() == MAX_ALTERNATIVES {
            return vec![Alternative::default()];
        } else if !inner.iter().any(|known| alternative.is(known)) {
            inner.push(alternative);
        }
    }
    inner
}

/// The variants of a union with the least `distance` from a value.
pub(super) fn least<'o, 's, D: Ord + Copy>(
    variants: Vec<&'o Alternative<'s>>,
    distance: impl Fn(&Alternative<'s>) -> D,
) -> Vec<&'o Alternative<'s>> {
    if variants.len() < 2 {
        return variants;
    }
    let distances: Vec<_> = variants.iter().map(|variant| distance(variant)).collect();
    let least = distances.iter().min();
    let measured = variants.into_iter().zip(&distances);
    measured.filter(|(_, distance)| Some(*distance) == least).map(|(variant, _)| variant).collect()
}

struct Expansion<'s, 'f> {
    root: &'s Value,
    steps: usize,
    fits: Option<&'f dyn Fn(&'s Value) -> bool>,
}

impl<'s> Expansion<'s, '_> {
    fn of(mut self, schemas: impl IntoIterator<Item = &'s Value>) -> Vec<Alternative<'s>> {
        schemas
            .into_iter()
            .fold(vec![Alternative::default()], |so_far, schema| self.add(so_far, schema))
    }

    fn add(
        &mut self,
        mut alternatives: Vec<Alternative<'s>>,
        schema: &'s Value,
    ) -> Vec<Alternative<'s>> {
        self.steps += 1;
        let part = match schema {
            Value::Bool(false) => return Vec::new(),
            Value::Object(part) if self.steps <= MAX_STEPS => part,
            _ => return alternatives,
        };
        // A variant may inherit from its own union, which adds nothing the second time.
        if alternatives.iter().all(|it| it.parts.iter().any(|known| ptr::eq(*known, part))) {
            return alternatives;
        }
        alternatives.iter_mut().for_each(|alternative| alternative.push(part));
        for (keyword, value) in part {
            alternatives = match (keyword.as_str(), value) {
                ("$ref", Value::String(reference)) => {
                    self.add(alternatives, resolve(self.root, reference))
                }
                ("allOf", Value::Array(parts)) => {
                    parts.iter().fold(alternatives, |so_far, part| self.add(so_far, part))
                }
                ("anyOf" | "oneOf", Value::Array(variants))
                    if alternatives.len() * variants.len() <= MAX_ALTERNATIVES =>
                {
                    let fits = |variant: &&'s Value| self.fits.is_some_and(|fits| fits(variant));
                    let mut taken: Vec<_> = variants.iter().filter(fits).collect();
                    if taken.is_empty() {
                        taken.extend(variants);
                    }
                    taken.into_iter().flat_map(|one| self.add(alternatives.clone(), one)).collect()
                }
                ("if", condition) => match self.fits.map(|fits| fits(condition)) {
                    Some(is_met) => {
                        self.add(alternatives, &schema[if is_met { "then" } else { "else" }])
                    }
                    None if alternatives.len() * 2 > MAX_ALTERNATIVES => alternatives,
                    None => {
                        let met = self.add(alternatives.clone(), condition);
                        let mut both = self.add(met, &schema["then"]);
                        both.extend(self.add(alternatives, &schema["else"]));
                        both
                    }
                },
                _ => alternatives,
            };
        }
        alternatives
    }
}

/// The target of a reference within `root`; `null`, which says nothing, for any other.
pub(super) fn resolve<'s>(root: &'s Value, reference: &str) -> &'s Value {
    let target = reference.strip_prefix('#').and_then(|fragment| {
        let mut definitions =
            root["$defs"].as_object().into_iter().flat_map(|named| named.values());
        root.pointer(&percent_decode_str(fragment).decode_utf8_lossy())
            .or_else(|| definitions.find(|definition| definition["$anchor"] == fragment))
    });
    target.unwrap_or(&Value::Null)
}

/// The types that a name in `type` covers, as a set.
fn type_bits(name: &str) -> u8 {
    match name {
        "null" => 0b1,
        "boolean" => 0b10,
        "integer" => 0b100,
        "number" => 0b1100,
        "string" => 0b1_0000,
        "array" => 0b10_0000,
        "object" => 0b100_0000,
        _ => 0,
    }
}

/// The name that `type` has for this value.
fn type_of(value: &Value) -> &'static str {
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

impl<'s> Alternative<'s> {
    pub(super) fn push(&mut self, part: &'s Keywords) {
        self.parts.push(part);
        for (keyword, value) in part {
            match keyword.as_str() {
                "type" => {
                    self.refused_types |= !types(part).fold(0, |all, one| all | type_bits(one))
                }
                "const" => self.only = self.only.or(Some(value)),
                "enum" => self.listed = self.listed.or(Some(value)),
                _ => {}
            }
        }
    }

    pub(super) fn parts(&self) -> impl Iterator<Item = &'s Keywords> {
        self.parts.iter().copied()
    }

    /// The first value that a part has for `keyword`.
    pub(crate) fn get(&self, keyword: &str) -> Option<&'s Value> {
        self.parts.iter().find_map(|part| part.get(keyword))
    }

    /// Each value that a part has for `keyword`.
    pub(super) fn all(&self, keyword: &str) -> impl Iterator<Item = &'s Value> {
        self.parts.iter().filter_map(move |part| part.get(keyword))
    }

    /// The keywords of all parts, with their values.
    pub(super) fn keywords(&self) -> impl Iterator<Item = (&'s String, &'s Value)> {
        self.parts.iter().copied().flatten()
    }

    pub(crate) fn is_marked(&self, name: &str) -> bool {
        let mut marks = self.all(marks::KEYWORD).filter_map(Value::as_str);
        marks.any(|mark| mark.split(' ').any(|it| it == name))
    }

    /// Whether this is a field's `null`, and its description says that this clears it.
    pub(super) fn clears(&self) -> bool {
        let mut descriptions = self.all("description").filter_map(Value::as_str);
        self.admits("null") && descriptions.any(|it| it.contains(NULL_CLEARS))
    }

    fn is(&self, other: &Self) -> bool {
        self.parts.len() == other.parts.len()
            && self.parts.iter().zip(&other.parts).all(|(a, b)| ptr::eq(*a, *b))
    }

    /// Whether a value of the type with this name can satisfy the alternative.
    pub(crate) fn admits(&self, name: &str) -> bool {
        let wanted = type_bits(name);
        let covers = |choice| type_bits(type_of(choice)) & wanted == wanted;
        self.refused_types & wanted == 0
            && self.choices().is_none_or(|choices| choices.iter().any(covers))
    }

    /// The only values allowed, if they are listed.
    pub(crate) fn choices(&self) -> Option<&'s [Value]> {
        let only = self.only.map(std::slice::from_ref);
        only.or_else(|| self.listed?.as_array().map(Vec::as_slice))
    }

    pub(crate) fn required(&self) -> impl Iterator<Item = &'s str> {
        self.parts.iter().flat_map(|part| strings(part, "required"))
    }

    pub(crate) fn properties(&self) -> impl Iterator<Item = (&'s String, &'s Value)> {
        self.parts.iter().flat_map(|part| properties(part))
    }

    pub(crate) fn declares(&self, key: &str) -> bool {
        self.parts
            .iter()
            .any(|part| part.get("properties").is_some_and(|named| named.get(key).is_some()))
    }

    /// Whether an object may not have this key, whatever its value.
    pub(super) fn refuses(&self, key: &str) -> bool {
        let is_unevaluated = || {
            self.member(key).next().is_none()
                && ["patternProperties", "dependentSchemas"].iter().all(|by| self.get(by).is_none())
        };
        self.member(key).any(|schema| *schema == false)
            || (self.all("unevaluatedProperties").any(|rest| *rest == false) && is_unevaluated())
    }

    /// How many of the object's keys it [`refuses`](Self::refuses).
    pub(super) fn unknown_keys(&self, object: Node<'_>) -> usize {
        json::members(object).filter(|(key, _)| self.refuses(key)).count()
    }

    pub(super) fn wants_unique_items(&self) -> bool {
        self.all("uniqueItems").any(|wants| *wants == true)
    }

    /// How many of an array's first elements have schemas of their own.
    pub(super) fn tuple_len(&self) -> usize {
        let tuples = self.all("prefixItems").chain(self.all("items")).filter_map(Value::as_array);
        tuples.map(Vec::len).max().unwrap_or(0)
    }

    /// The schemas that apply to an object's member.
    pub(crate) fn member(&self, key: &str) -> impl Iterator<Item = &'s Value> {
        self.parts.iter().filter_map(move |part| {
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
        self.parts.iter().filter_map(move |part| {
            match (part.get("prefixItems"), part.get("items")) {
                (Some(Value::Array(tuple)), rest) => tuple.get(index).or(rest),
                (_, Some(Value::Array(tuple))) => tuple.get(index).or(part.get("additionalItems")),
                (_, items) => items,
            }
        })
    }
}
