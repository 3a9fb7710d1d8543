//! A document's schemas, each converted once to JSON Schema 2020-12 and known by its index.

mod convert;
mod detail;
mod listing;
mod old_forms;
mod own_keywords;
mod patterns;
mod read_only;
pub(crate) mod view;

use std::collections::HashMap;

use serde_json::{Map, Value, json};
use toolgrain_core::plugin::SchemaSet;

use crate::document::{Document, Span};

/// A schema that is an object.
pub(crate) type Keywords = Map<String, Value>;

/// Holds a format that is listed, and left to the API.
const UNCHECKED_FORMAT: &str = "x-format";

pub(crate) struct Schemas<'d> {
    document: &'d Document,
    converted: Vec<Value>,
    indices: HashMap<Span, usize>,
    /// Those that have an index, and have yet to be converted.
    waiting: Vec<(usize, Span)>,
    /// For each schema, those that refer to it.
    referrers: HashMap<usize, Vec<usize>>,
    /// Why a schema cannot be used: its own fault, or that of one which it reaches.
    faults: HashMap<usize, String>,
    patterns: patterns::Patterns,
    has_read_only: bool,
}

pub(crate) fn reference(index: usize) -> Value {
    json!({ "$ref": SchemaSet::reference(index) })
}

fn referenced(schema: &Keywords) -> Option<usize> {
    SchemaSet::index_in(schema.get("$ref")?.as_str()?)
}

impl<'d> Schemas<'d> {
    pub(crate) fn new(document: &'d Document) -> Self {
        let (converted, indices, waiting, referrers, faults, patterns) = Default::default();
        let has_read_only = false;
        Self { document, converted, indices, waiting, referrers, faults, patterns, has_read_only }
    }

    /// Converts the schema at `span`, and all that it reaches. With no span, any value fits.
    pub(crate) fn load(&mut self, span: Option<Span>) -> Result<usize, String> {
        let Some(span) = span else { return Ok(self.add(json!({}))) };
        let index = self.index_of(span);
        // A list and not recursion, since a chain of references can be longer than a stack.
        while let Some((index, span)) = self.waiting.pop() {
            let schema =
                self.document.value(span).map_err(|it| format!("a schema is unreadable: {it}"));
            match schema.and_then(|schema| self.convert(schema, index)) {
                Ok(schema) => self.converted[index] = schema,
                Err(fault) => self.mark_faulty(index, &fault),
            }
        }
        self.faults.get(&index).map_or(Ok(index), |fault| Err(fault.clone()))
    }

    /// Adds a schema of our own making.
    pub(crate) fn add(&mut self, schema: Value) -> usize {
        self.converted.push(schema);
        self.converted.len() - 1
    }

    pub(crate) fn get(&self, index: usize) -> &Value {
        &self.converted[index]
    }

    /// The index of the schema that this one only refers to, or else its own.
    pub(crate) fn without_alias(&self, index: usize) -> usize {
        let alias = self.get(index).as_object().filter(|schema| schema.len() == 1);
        alias.and_then(referenced).unwrap_or(index)
    }

    /// The schemas, as requests must keep to them.
    pub(crate) fn into_set(mut self) -> SchemaSet {
        if self.has_read_only {
            self.stop_requiring_read_only();
        }
        SchemaSet::new(self.converted)
    }

    fn index_of(&mut self, span: Span) -> usize {
        *self.indices.entry(span).or_insert_with(|| {
            self.waiting.push((self.converted.len(), span));
            self.converted.push(Value::Null);
            self.converted.len() - 1
        })
    }

    /// The index of the target of a reference in the schema at `from`.
    fn follow(&mut self, reference: &str, from: usize) -> Result<usize, String> {
        let target = self.index_of(self.document.target(reference)?);
        self.referrers.entry(target).or_default().push(from);
        self.faults.get(&target).map_or(Ok(target), |fault| Err(fault.clone()))
    }

    fn mark_faulty(&mut self, from: usize, fault: &str) {
        let mut affected = vec![from];
        while let Some(index) = affected.pop() {
            self.faults.entry(index).or_insert_with(|| fault.to_owned());
            affected.extend(self.referrers.remove(&index).unwrap_or_default());
        }
    }
}

fn add_sentence(schema: &mut Keywords, sentence: &str) {
    let text = match schema.get("description").and_then(Value::as_str) {
        Some(earlier) => format!("{earlier}\n{sentence}"),
        None => sentence.to_owned(),
    };
    schema.insert("description".into(), text.into());
}

/// The names in a schema's `type`.
fn types(schema: &Keywords) -> Option<Vec<&str>> {
    match schema.get("type")? {
        Value::Array(names) => Some(names.iter().filter_map(Value::as_str).collect()),
        name => Some(name.as_str().into_iter().collect()),
    }
}

/// One name, or a list of several.
fn type_value(names: &[&str]) -> Value {
    if let [only] = names { json!(only) } else { json!(names) }
}
