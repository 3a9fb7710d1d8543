//! Made-up arguments that reach each place of a schema, even one in serde's copy. They hold the
//! tags and required fields on the way there, as far as a schema tells what a valid value is.

use std::{collections::HashSet, ptr};

use serde_json::{Value, json};

use super::experiments::{Budget, Rereader};
use crate::{
    protocol::{json, panic::catch, scan::scan},
    schema::{
        alternatives::{Alternative, alternatives},
        derive::Derived,
        marks::is_decimal,
        paths::{Position, find, member_path},
        publish::formats::example,
    },
};

/// Below this depth a sample is `null`, so that one of a recursive type ends.
const MAX_DEPTH: usize = 4;

/// One place, and the arguments around a value there.
#[derive(Clone)]
pub(super) struct Site<'s> {
    pub(super) schema: &'s Value,
    pub(super) path: String,
    /// The key, and the object that has it as a field.
    pub(super) field: Option<(&'s str, Alternative<'s>)>,
    pub(super) is_in_set: bool,
    before: String,
    after: String,
}

/// Each place of `root`, outer ones first.
pub(super) fn sites(root: &Value) -> Vec<Site<'_>> {
    let [path, before, after] = [const { String::new() }; 3];
    let mut all = vec![Site { schema: root, path, field: None, is_in_set: false, before, after }];
    let (mut seen, mut next) = (HashSet::new(), 0);
    while let Some(outer) = all.get(next).cloned() {
        for option in alternatives(root, [outer.schema]) {
            let inner = outer.members(root, &option).chain(outer.elements(root, &option));
            all.extend(inner.filter(|it| seen.insert((ptr::from_ref(it.schema), it.is_in_set))));
        }
        next += 1;
    }
    all
}

impl<'s> Site<'s> {
    /// Runs an experiment on the value here, in arguments that are read as the type `derived`.
    pub(super) fn ask<T>(
        &self,
        derived: Derived,
        root: &Value,
        experiment: impl FnOnce(&Rereader<'_, '_>, Position) -> Option<T>,
    ) -> Option<T> {
        let text = format!("{}{}{}", self.before, sample(root, [self.schema], 0), self.after);
        let scan = scan(text.as_bytes()).ok()?;
        let start = text[self.before.len()..].as_ptr();
        let value = find(scan.root(), &|node| json::text(node).as_ptr() == start)?;
        let budget = Budget::for_arguments(scan.root());
        let rereader = Rereader::new(scan.root(), derived.attempt, &budget);
        catch(|| experiment(&rereader, Position::of(value))).ok()?
    }

    fn within(&self, schema: &'s Value, path: String, before: &str, after: &str) -> Self {
        let (before, after) = ([&self.before, before].concat(), [after, &self.after].concat());
        Self { schema, path, field: None, is_in_set: self.is_in_set, before, after }
    }

    /// The member comes first, so that serde reads it even if the sample of another is wrong.
    fn members(&self, root: &'s Value, object: &Alternative<'s>) -> impl Iterator<Item = Self> {
        let required: Vec<_> =
            object.required().map(|key| (key, sample(root, object.member(key), 0))).collect();
        let named = object.properties().map(|(key, schema)| (key.as_str(), schema));
        // Maps of strings and of integers both take this key.
        let others = object.member("0").filter(|it| it.is_object()).map(|schema| ("0", schema));
        named.chain(others).map(move |(key, schema)| {
            let rest = required.iter().filter(|(other, _)| *other != key);
            let rest: Vec<_> =
                rest.map(|(key, value)| format!(",{}:{value}", json!(key))).collect();
            let (before, after) = (format!("{{{}:", json!(key)), rest.concat() + "}");
            let site = self.within(schema, member_path(&self.path, key), &before, &after);
            Self { field: object.declares(key).then(|| (key, object.clone())), ..site }
        })
    }

    fn elements(&self, root: &'s Value, list: &Alternative<'s>) -> impl Iterator<Item = Self> {
        (0..=list.tuple_len()).filter_map(move |at| {
            let (schema, path) = (list.element(at).next()?, format!("{}[{at}]", self.path));
            let earlier: Vec<_> =
                (0..at).map(|at| format!("{},", sample(root, list.element(at), 0))).collect();
            let site = self.within(schema, path, &format!("[{}", earlier.concat()), "]");
            Some(Self { is_in_set: self.is_in_set || list.wants_unique_items(), ..site })
        })
    }
}

/// A small value that `schemas` most likely admit.
fn sample<'s>(
    root: &'s Value,
    schemas: impl IntoIterator<Item = &'s Value>,
    depth: usize,
) -> Value {
    let options = alternatives(root, schemas);
    let needs_value = depth < MAX_DEPTH && options.iter().all(|it| !it.admits("null"));
    let Some(option) = options.first().filter(|_| needs_value) else { return Value::Null };
    if let Some([first, ..]) = option.choices() {
        first.clone()
    } else if option.admits("integer") || option.parts().any(is_decimal) {
        json!(1)
    } else if option.admits("string") {
        json!(option.get("format").and_then(example).unwrap_or("a"))
    } else if option.admits("array") {
        (0..option.tuple_len()).map(|at| sample(root, option.element(at), depth + 1)).collect()
    } else if option.admits("object") {
        option.required().map(|key| (key, sample(root, option.member(key), depth + 1))).collect()
    } else {
        json!(true)
    }
}
