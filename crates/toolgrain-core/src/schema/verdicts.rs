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
    /// By the value's position and the schema's index. A scalar may be a key, which has no lasting
    /// position, so it has `None`, and its verdicts are dropped when its check ends.
    known: BTreeMap<(Option<Position>, usize), Verdict>,
    /// How many of the open visits check a scalar. Nothing is inside one, so it is always the same.
    scalar_depth: usize,
}

#[derive(Clone, Copy, PartialEq)]
enum Verdict {
    Open,
    /// It is open, and a schema that came back to it took it to fit.
    Assumed,
    Settled(bool),
}

/// The check of one value against one schema, while it lasts.
pub(super) struct Visit((Option<Position>, usize));

impl Visit {
    /// The error is the verdict, if that needs no check.
    pub(super) fn begin(index: usize, node: Node<'_>) -> Result<Self, bool> {
        let is_scalar = node.as_object().is_none() && node.as_array().is_none();
        let key = ((!is_scalar).then(|| Position::of(node)), index);
        VERDICTS.with_borrow_mut(|verdicts| match verdicts.known.get_mut(&key) {
            Some(Verdict::Settled(known)) => Err(*known),
            // A schema that comes back to itself adds nothing the second time.
            Some(open) => {
                *open = Verdict::Assumed;
                Err(true)
            }
            None if verdicts.depth == MAX_NESTED_REFERENCES => Err(false),
            None => {
                verdicts.known.insert(key, Verdict::Open);
                verdicts.depth += 1;
                verdicts.scalar_depth += usize::from(is_scalar);
                Ok(Self(key))
            }
        })
    }

    pub(super) fn end(self, verdict: bool) -> bool {
        let (position, _) = self.0;
        VERDICTS.with_borrow_mut(|Verdicts { known, .. }| {
            let was_assumed =
                known.insert(self.0, Verdict::Settled(verdict)) == Some(Verdict::Assumed);
            // What fitted this value in the meantime may have rested on that assumption.
            if was_assumed && !verdict {
                let of_value = known.range((position, 0)..=(position, usize::MAX));
                let fitted: Vec<_> =
                    of_value.filter(|it| *it.1 == Verdict::Settled(true)).map(|it| *it.0).collect();
                fitted.iter().for_each(|key| _ = known.remove(key));
            }
        });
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
