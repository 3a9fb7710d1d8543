//! What one check against a [`SchemaSet`](super::set::SchemaSet) has found so far. Without it, unions
//! that refer to each other would take exponential time, and a schema that includes itself would never end.

use std::{cell::RefCell, collections::BTreeMap};

use jsonschema::json::Node as _;

use super::paths::Position;
use crate::protocol::json::Node;

/// Two references for each level of the deepest message, and some more. The stack has room for so many.
const MAX_NESTED_REFERENCES: usize = 320;

thread_local! {
    static VERDICTS: RefCell<Verdicts> = RefCell::default();
}

#[derive(Default)]
struct Verdicts {
    depth: usize,
    /// By the schema and the value. A value that is neither object nor array has no position here.
    known: BTreeMap<(Option<Position>, usize), bool>,
    /// How many of the open visits are to such a value. They are all to the same one.
    scalar_depth: usize,
}

/// The check of one value against one schema, while it lasts.
pub(super) struct Visit((Option<Position>, usize));

impl Visit {
    /// The error is the verdict, if that needs no check.
    pub(super) fn begin(index: usize, node: Node<'_>) -> Result<Self, bool> {
        let is_scalar = node.as_object().is_none() && node.as_array().is_none();
        let key = ((!is_scalar).then(|| Position::of(node)), index);
        VERDICTS.with_borrow_mut(|verdicts| match verdicts.known.get(&key) {
            Some(known) => Err(*known),
            None if verdicts.depth == MAX_NESTED_REFERENCES => Err(false),
            None => {
                // A schema that comes back to itself adds nothing the second time.
                verdicts.known.insert(key, true);
                verdicts.depth += 1;
                verdicts.scalar_depth += usize::from(is_scalar);
                Ok(Self(key))
            }
        })
    }

    pub(super) fn end(self, verdict: bool) -> bool {
        VERDICTS.with_borrow_mut(|verdicts| verdicts.known.insert(self.0, verdict));
        verdict
    }
}

impl Drop for Visit {
    fn drop(&mut self) {
        VERDICTS.with_borrow_mut(|verdicts| {
            verdicts.depth -= 1;
            verdicts.scalar_depth -= usize::from(self.0.0.is_none());
            if verdicts.depth == 0 {
                verdicts.known.clear();
            }
            while verdicts.scalar_depth == 0
                && let Some(scalar) = verdicts.known.first_entry().filter(|it| it.key().0.is_none())
            {
                scalar.remove();
            }
        });
    }
}
