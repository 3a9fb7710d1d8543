//! Valid arguments that the handler would not get as they were validated, or only at great cost.
//!
//! Most types fail at `5.0` for an integer, or at a repeated key, and are then given mended text.
//! For `flatten`, `untagged` and `tag`, serde reads from a copy of its own, and may take such a
//! failure for `None` or for another variant. Only those types pay for a look beforehand.

use std::{borrow::Cow, collections::HashSet, ptr};

use jsonschema::json::Node as _;
use serde_json::Value;

use super::{readings::readings, repair::has_whole_float};
use crate::protocol::json::{self, Node};

/// Limits the values of recursive arguments, each counted once for every level around it.
const MAX_COPIES: usize = 5_000_000;
/// The size of serde's copy of one value.
const COPY_BYTES: usize = 32;

#[derive(Default)]
pub(super) struct Hazards {
    whole_floats: bool,
    repeated_keys: bool,
    copies_at_each_level: bool,
}

impl Hazards {
    /// For a type with this schema. `reads_on` tells whether it gets to the end of a cut-off text.
    pub(super) fn of_type(schema: &Value, reads_on: &dyn Fn(&str) -> bool) -> Self {
        if !(Probe { root: schema, reads_on, seen: HashSet::new() }).finds_copy(schema, "") {
            return Self::default();
        }
        Self {
            whole_floats: mentions(schema, "integer"),
            repeated_keys: true,
            copies_at_each_level: mentions(schema, "$ref"),
        }
    }

    /// For a schema with no Rust type behind it that `5.0` would trip.
    pub(super) fn of_untyped(schema: &Value) -> Self {
        Self { whole_floats: mentions(schema, "integer"), ..Self::default() }
    }

    /// Whether valid `arguments` must be spelled anew before they are read.
    pub(super) fn are_misleading(&self, arguments: Node<'_>) -> bool {
        (self.whole_floats && has_whole_float(arguments))
            || (self.repeated_keys && colons(&json::text(arguments)) != visible_colons(arguments))
    }

    pub(super) fn check_cost(&self, arguments: Node<'_>) -> Result<(), String> {
        if self.copies_at_each_level && copies(arguments, 0) > MAX_COPIES {
            return Err(format!(
                "The arguments are too large for how deeply they nest: their values, each counted \
                 once for every level around it, may number {MAX_COPIES}. Send less at once."
            ));
        }
        Ok(())
    }
}

/// Neither a schema nor serde says where a type reads from a copy. So this gives the type a text
/// that ends in `[` where a scalar belongs: it refuses that at once, unless it is copying.
struct Probe<'a> {
    root: &'a Value,
    reads_on: &'a dyn Fn(&str) -> bool,
    seen: HashSet<*const Value>,
}

impl<'a> Probe<'a> {
    /// `before` is the text that leads up to a value of `schema`.
    fn finds_copy(&mut self, schema: &'a Value, before: &str) -> bool {
        if !self.seen.insert(ptr::from_ref(schema)) {
            return false;
        }
        let options = readings(self.root, [schema]);
        options.iter().filter(|reading| reading.get("type").is_some()).any(|reading| {
            if reading.admits("object") {
                let named = reading.properties().map(|(key, member)| (key.as_str(), member));
                // A map takes this key whether its keys are strings or integers.
                let mut members = named.chain(reading.member("0").map(|member| ("0", member)));
                members.any(|(key, member)| {
                    self.finds_copy(member, &format!("{before}{{{}:", Value::from(key)))
                })
            } else if reading.admits("array") {
                // A tuple's later elements cannot be reached without valid earlier ones.
                reading.tuple_len() > 0
                    || reading.element(0).any(|first| self.finds_copy(first, &format!("{before}[")))
            } else {
                let is_scalar = ["string", "integer", "boolean"].map(|name| reading.admits(name));
                is_scalar.contains(&true) && (self.reads_on)(&format!("{before}["))
            }
        })
    }
}

fn mentions(schema: &Value, word: &str) -> bool {
    schema.to_string().contains(&format!("\"{word}\""))
}

fn colons(text: &[u8]) -> usize {
    memchr::memchr_iter(b':', text).count()
}

/// The colons in the members that the scan shows. It hides a repeated key, whose colon is then
/// missing. Those of an escaped key are left out too, which at worst mends a text needlessly.
fn visible_colons(node: Node<'_>) -> usize {
    if node.is_string() {
        return colons(&json::text(node));
    }
    let keys = json::members(node).map(|(key, _)| match key {
        Cow::Borrowed(key) => 1 + colons(key.as_bytes()),
        Cow::Owned(_) => 1,
    });
    keys.chain(json::children(node).map(visible_colons)).sum()
}

fn copies(node: Node<'_>, depth: usize) -> usize {
    let keys = json::members(node).map(|(key, _)| 1 + key.len() / COPY_BYTES).sum::<usize>();
    let text = if node.is_string() { json::text(node).len() / COPY_BYTES } else { 0 };
    let inner = json::children(node).map(|child| copies(child, depth + 1));
    depth * (1 + keys + text) + inner.sum::<usize>()
}
