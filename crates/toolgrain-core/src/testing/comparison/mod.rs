//! What changed between two snapshots, and whether it breaks a client of the older one.

mod alternatives;
mod keywords;
mod listings;
mod members;
mod notes;
mod references;
mod schemas;

use std::{
    collections::{BTreeSet, HashSet},
    fmt,
};

use serde_json::Value;

use super::snapshot::Snapshot;

/// The changes from one [`Snapshot`] to a later one. It displays as a line for each.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct Comparison {
    changes: Vec<Change>,
}

/// One difference between two snapshots.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Change {
    /// What it means for a client.
    pub kind: ChangeKind,
    /// Where it is, such as ``tool `search` input.filter.tags[]``.
    pub place: String,
    /// What changed, as a sentence.
    pub message: String,
}

/// What a [`Change`] means for a client that was written for the older snapshot.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ChangeKind {
    /// It may stop working. Any difference that the comparison does not understand is of this kind.
    Breaking,
    /// The server offers, accepts or promises more.
    Addition,
    /// Only what people and models read has changed.
    Wording,
}

impl Snapshot {
    /// The changes from this snapshot to `newer`.
    pub fn compare(&self, newer: &Self) -> Comparison {
        let mut comparison = Comparison::default();
        comparison.servers(&self.0, &newer.0);
        // The alternatives of a schema share a place, and often a change.
        let mut seen = HashSet::new();
        comparison.changes.retain(|change| seen.insert(change.clone()));
        comparison
    }
}

impl Comparison {
    /// Every change.
    pub fn changes(&self) -> &[Change] {
        &self.changes
    }

    /// The changes that may break a client.
    pub fn breaking(&self) -> impl Iterator<Item = &Change> {
        self.changes.iter().filter(|change| change.kind == ChangeKind::Breaking)
    }

    /// Whether nothing breaks.
    pub fn is_compatible(&self) -> bool {
        self.breaking().next().is_none()
    }

    /// Fails a test if anything breaks.
    ///
    /// # Panics
    ///
    /// When there are breaking changes, with a line for each.
    #[track_caller]
    pub fn assert_compatible(&self) {
        let breaking = Self { changes: self.breaking().cloned().collect() };
        assert!(
            self.is_compatible(),
            "the server breaks clients of its older snapshot:\n{breaking}"
        );
    }

    fn add(&mut self, kind: ChangeKind, place: &str, message: impl Into<String>) {
        self.changes.push(Change { kind, place: place.to_owned(), message: message.into() });
    }
}

impl fmt::Display for Comparison {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.changes.iter().try_for_each(|change| writeln!(f, "{change}"))
    }
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = match self.kind {
            ChangeKind::Breaking => "breaking",
            ChangeKind::Addition => "addition",
            ChangeKind::Wording => "wording",
        };
        write!(f, "{kind}: {}: {}", self.place, self.message)
    }
}

/// The keys of two objects, sorted. What is not an object has none.
fn keys_of_both<'v>(old: &'v Value, new: &'v Value) -> BTreeSet<&'v str> {
    let objects = [old, new].into_iter().filter_map(Value::as_object);
    objects.flat_map(|object| object.keys().map(String::as_str)).collect()
}

/// Says how a member's value changed.
fn how_it_changed(name: &str, old: Option<&Value>, new: Option<&Value>) -> String {
    match (old, new) {
        (Some(old), Some(new)) => format!("`{name}` changed from {old} to {new}."),
        (None, Some(new)) => format!("`{name}` is now {new}."),
        (_, None) => format!("`{name}` was removed."),
    }
}

fn not_understood(name: &str) -> String {
    format!("`{name}` changed, and the comparison cannot tell whether that is safe.")
}
