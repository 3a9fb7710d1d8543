//! Compares two schemas, by finding for each alternative that may be sent one that takes it.

use std::collections::HashSet;

use serde_json::Value;

use super::{
    ChangeKind::{Addition, Breaking},
    Comparison,
    alternatives::{alternatives, includes},
    references::{are_all_pointers, lead_to_the_same, references},
};

/// Past these, what is left of two schemas counts as not understood.
const MAX_DEPTH: usize = 64;
const MAX_STEPS: usize = 100_000;

const NOT_UNDERSTOOD: &str =
    "The schema changed, and the comparison cannot tell whether that is safe.";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Direction {
    /// The new schema must admit all that the old one did, since clients go on sending it.
    Input,
    /// The old schema must admit all that the new one does, since clients go on expecting it.
    Output,
}

pub(super) fn compare(direction: Direction, place: &str, old: &Value, new: &Value) -> Comparison {
    let mut walk = Walk {
        direction,
        roots: (old, new),
        found: Comparison::default(),
        visited: HashSet::new(),
        depth: 0,
        steps: 0,
    };
    if are_all_pointers(old) && are_all_pointers(new) {
        walk.schemas(place, old, new);
    } else if old != new {
        walk.found.add(Breaking, place, NOT_UNDERSTOOD);
    }
    walk.found
}

pub(super) struct Walk<'s> {
    pub(super) direction: Direction,
    pub(super) found: Comparison,
    roots: (&'s Value, &'s Value),
    /// The pairs with references that were compared, or are being. This ends a recursion.
    visited: HashSet<(String, String)>,
    depth: usize,
    steps: usize,
}

impl Walk<'_> {
    pub(super) fn schemas(&mut self, place: &str, old: &Value, new: &Value) {
        if self.are_same(old, new) {
            return;
        }
        let has_references = !references(old).is_empty() || !references(new).is_empty();
        if has_references && !self.visited.insert((old.to_string(), new.to_string())) {
            return;
        }
        self.steps += 1;
        if self.depth < MAX_DEPTH
            && self.steps < MAX_STEPS
            && let Some(old) = alternatives(old, self.roots.0)
            && let Some(new) = alternatives(new, self.roots.1)
        {
            self.depth += 1;
            self.pair_up(place, &old, &new);
            self.depth -= 1;
        } else {
            self.found.add(Breaking, place, NOT_UNDERSTOOD);
        }
    }

    pub(super) fn are_same(&self, old: &Value, new: &Value) -> bool {
        old == new && lead_to_the_same(old, self.roots.0, self.roots.1)
    }

    /// Records that the new schema admits less than the old one.
    pub(super) fn narrowed(&mut self, place: &str, message: impl Into<String>) {
        let kind = if self.direction == Direction::Input { Breaking } else { Addition };
        self.found.add(kind, place, message);
    }

    /// Records that the new schema admits more than the old one.
    pub(super) fn widened(&mut self, place: &str, message: impl Into<String>) {
        let kind = if self.direction == Direction::Input { Addition } else { Breaking };
        self.found.add(kind, place, message);
    }

    /// Turns the old and the new into what is sent and what must take it, or back.
    pub(super) fn orient<T>(&self, old: T, new: T) -> (T, T) {
        if self.direction == Direction::Input { (old, new) } else { (new, old) }
    }

    fn pair_up(&mut self, place: &str, old: &[Value], new: &[Value]) {
        let (sent, taken) = self.orient(old, new);
        let (lost, gained) = match self.direction {
            Direction::Input => ("It no longer accepts", "It now accepts"),
            Direction::Output => ("It may now be", "It is no longer"),
        };
        let mut is_used = vec![false; taken.len()];
        for one in sent {
            let mut candidates: Vec<_> =
                (0..taken.len()).filter(|&at| may_overlap(one, &taken[at])).collect();
            candidates
                .sort_by_key(|&at| (taken[at] != *one, taken[at]["required"] != one["required"]));
            let place_of_one = match tag(one).filter(|_| sent.len() > 1) {
                Some((name, value)) => format!("{place}({name}={value})"),
                None => place.to_owned(),
            };
            match self.best_of(&place_of_one, one, taken, &candidates) {
                Some(at) => is_used[at] = true,
                None => self.found.add(Breaking, place, format!("{lost} {}.", name(one))),
            }
            // Fixed values that replace a whole type are not new.
            for at in candidates {
                is_used[at] |= one.get("const").is_none() && taken[at].get("const").is_some();
            }
        }
        for (other, _) in taken.iter().zip(is_used).filter(|(_, is_used)| !is_used) {
            self.found.add(Addition, place, format!("{gained} {}.", name(other)));
        }
    }

    /// Records the changes for the first candidate that takes all of `sent`, or else for the first.
    fn best_of(
        &mut self,
        place: &str,
        sent: &Value,
        taken: &[Value],
        candidates: &[usize],
    ) -> Option<usize> {
        let first = *candidates.first()?;
        let earlier = std::mem::take(&mut self.found);
        // What a failed attempt visited must not pass for compared in the next.
        let visited = if candidates.len() > 1 { self.visited.clone() } else { HashSet::new() };
        let mut best = None;
        for &at in candidates {
            let (old, new) = self.orient(sent, &taken[at]);
            self.keywords(place, old, new);
            let found = std::mem::take(&mut self.found);
            let is_compatible = found.is_compatible();
            if is_compatible || at == first {
                best = Some((at, found));
            }
            if is_compatible || candidates.len() == 1 {
                break;
            }
            self.visited.clone_from(&visited);
        }
        self.found = earlier;
        let (at, found) = best?;
        self.found.changes.extend(found.changes);
        Some(at)
    }
}

/// Whether two alternatives are alike enough to be compared.
fn may_overlap(one: &Value, other: &Value) -> bool {
    let differ = |one: Option<&Value>, other: Option<&Value>| {
        one.zip(other).is_some_and(|(one, other)| one != other)
    };
    (includes(&one["type"], &other["type"]) || includes(&other["type"], &one["type"]))
        && !differ(one.get("const"), other.get("const"))
        && !tag(one).is_some_and(|(name, value)| {
            differ(Some(value), only_value(&other["properties"][name]))
        })
}

/// The required field with one possible value, by which an enum's variants are told apart.
fn tag(alternative: &Value) -> Option<(&str, &Value)> {
    let mut required = alternative["required"].as_array()?.iter().filter_map(Value::as_str);
    required.find_map(|name| Some((name, only_value(&alternative["properties"][name])?)))
}

fn only_value(schema: &Value) -> Option<&Value> {
    match schema["enum"].as_array().map(Vec::as_slice) {
        Some([only]) => Some(only),
        _ => schema.get("const"),
    }
}

/// An alternative in a few words.
pub(super) fn name(alternative: &Value) -> String {
    if let Some(only) = alternative.get("const") {
        return only.to_string();
    }
    if let Some((name, value)) = tag(alternative) {
        return format!("an object whose `{name}` is {value}");
    }
    match (alternative["type"].as_str(), alternative["required"][0].as_str()) {
        (Some("object"), Some(field)) => format!("an object with `{field}`"),
        (Some("null"), _) => "null".into(),
        (Some(name @ ("array" | "integer" | "object")), _) => format!("an {name}"),
        (Some(name), _) => format!("a {name}"),
        (None, _) => "any value".into(),
    }
}
