//! Finds out what serde did inside its copy, which cannot be watched. An experiment reads the value
//! again with one change, and compares the errors: if breaking a member causes no new error, then
//! nothing was reading that member.

use std::{
    cell::{Cell, OnceCell},
    collections::{BTreeMap, HashMap, HashSet},
};

use jsonschema::json::Node as _;

use super::{
    error::{Error, Tally},
    reader::{Attempt, Edit, Log, Reader},
};
use crate::{
    protocol::json::{self, Node},
    schema::paths::Position,
};

/// One call's experiments may read `MAX_PASSES` times the size of its arguments, plus
/// `SPARE_BYTES`.
const MAX_PASSES: usize = 32;
const SPARE_BYTES: usize = 4 << 20;

/// The bytes that experiments may still read.
pub(super) struct Budget(Cell<usize>);

/// The [`Budget`] is spent.
pub(super) struct TooCostly;

impl TooCostly {
    pub(super) fn advice() -> String {
        format!(
            "hold too many values that may not be read as they were sent: checking them may read \
             {MAX_PASSES} times their size, plus {} MiB. Check each against its description, and \
             send less at once",
            SPARE_BYTES >> 20
        )
    }
}

impl Budget {
    pub(super) fn for_arguments(root: Node<'_>) -> Self {
        Self(Cell::new(json::text(root).len() * MAX_PASSES + SPARE_BYTES))
    }
}

/// Runs experiments on one value, by reading it again as the same type.
pub(super) struct Rereader<'de, 'b> {
    node: Node<'de>,
    attempt: Attempt<'de>,
    budget: &'b Budget,
    /// The control: a read with no edit.
    usual: OnceCell<Trial>,
}

struct Trial {
    error: Option<Error>,
    errors: usize,
    refusals: usize,
    wanted_path: bool,
    spoiled_for: Vec<String>,
    missing_fields: BTreeMap<&'static str, usize>,
    repeated_field: Option<&'static str>,
}

impl Trial {
    /// Whether this trial has a failure that `other` lacks. A part that fails anyway raises one
    /// error, whatever the edit, so the count grows only if the edit broke a part that the handler
    /// would get.
    fn is_worse_than(&self, other: &Self) -> bool {
        other.error.is_none() && (self.error.is_some() || self.errors > other.errors)
    }
}

/// Which part of the Rust type reads an object's member.
pub(super) enum Taker {
    Nothing,
    /// A struct that serde then discards, because this field of it is missing.
    StructWithout(&'static str),
    Field(&'static str),
    Other,
}

impl<'de, 'b> Rereader<'de, 'b> {
    pub(super) fn new(node: Node<'de>, attempt: Attempt<'de>, budget: &'b Budget) -> Self {
        Self { node, attempt, budget, usual: OnceCell::new() }
    }

    fn run(&self, edit: &Edit<'_>) -> Result<Trial, TooCostly> {
        let left = self.budget.0.get().checked_sub(json::text(self.node).len());
        self.budget.0.set(left.ok_or(TooCostly)?);
        let log = Log::default();
        let read = || (self.attempt)(Reader::new(self.node, &log, edit));
        let Some((result, own)) = Tally::bounded(self.node, read) else {
            self.budget.0.set(0);
            return Err(TooCostly);
        };
        let raised = log.raised.into_inner();
        let tallies = || raised.values().map(|(tally, _)| tally).chain([&own]);
        let error = result.err();
        let mut missing_fields = BTreeMap::new();
        for (field, count) in tallies().flat_map(Tally::missing_fields) {
            *missing_fields.entry(field).or_default() += count;
        }
        let errors = tallies().map(|tally| tally.total).sum();
        // A read that raises more errors than it has bytes costs that much.
        let excess = usize::saturating_sub(errors, json::text(self.node).len());
        self.budget.0.set(self.budget.0.get().saturating_sub(excess));
        Ok(Trial {
            missing_fields,
            errors,
            refusals: tallies().map(|tally| tally.refusals).sum(),
            wanted_path: tallies().any(|tally| tally.wanted_path),
            spoiled_for: tallies().flat_map(|tally| tally.spoiled_for.iter().cloned()).collect(),
            repeated_field: (error.as_ref().and_then(Error::repeated_field))
                .or_else(|| tallies().find_map(|tally| tally.repeated_field)),
            error,
        })
    }

    fn usual(&self) -> Result<&Trial, TooCostly> {
        match self.usual.get() {
            Some(usual) => Ok(usual),
            None => self.run(&Edit::None).map(|usual| self.usual.get_or_init(|| usual)),
        }
    }

    /// The trial, if the edit broke something that had been read well.
    fn breaks(&self, edit: &Edit<'_>) -> Result<Option<Trial>, TooCostly> {
        let usual = self.usual()?;
        Ok(Some(self.run(edit)?).filter(|trial| trial.is_worse_than(usual)))
    }

    /// Fails at once if this many experiments would not fit the budget.
    pub(super) fn afford(&self, experiments: usize) -> Result<(), TooCostly> {
        let cost = experiments.saturating_mul(json::text(self.node).len());
        if cost <= self.budget.0.get() { Ok(()) } else { Err(TooCostly) }
    }

    /// Finds what reads `key`, by repeating it at the end of `object` with a spoiled value. A
    /// struct that has the field refuses the repeat, and a map refuses the value.
    pub(super) fn taker(&self, object: Node<'de>, key: &str) -> Result<Taker, TooCostly> {
        let after = Position::of(json::children(object).last().unwrap_or(object));
        let (usual, trial) = (self.usual()?, self.run(&Edit::Insert { after, key })?);
        // An object that fails sooner also raises none of the errors that it would have swallowed.
        if trial.is_worse_than(usual)
            || (trial.repeated_field.is_some() && self.is_vital(object, key)?)
        {
            return Ok(trial.repeated_field.map_or(Taker::Other, Taker::Field));
        }
        // A struct that fails at the repeated key never reports its missing field. So if such a
        // report has gone, that struct is the one that reads the key.
        let mut missed = usual.missing_fields.iter();
        let spared = missed.find(|(field, count)| trial.missing_fields.get(*field) < Some(count));
        Ok(spared.map_or(Taker::Nothing, |(field, _)| Taker::StructWithout(field)))
    }

    /// Whether all of `object` fails when `key` is repeated, so that no flattened `Option` holds
    /// that key. serde then never comes to a second copy of the object.
    fn is_vital(&self, object: Node<'de>, key: &str) -> Result<bool, TooCostly> {
        let Some(member) = json::member(object, key) else { return Ok(false) };
        let [object, member] = [object, member].map(Position::of);
        let errors = |repeated: &[Position]| {
            let trial = self.run(&Edit::Repeat(&repeated.iter().copied().collect()))?;
            Ok((trial.errors, trial.refusals))
        };
        let usual = self.usual()?;
        Ok(errors(&[object])? != (usual.errors, usual.refusals)
            && errors(&[object, member])? == errors(&[member])?)
    }

    /// The field that a struct says it got twice when `member` is repeated.
    pub(super) fn field_of(&self, member: Position) -> Result<Option<&'static str>, TooCostly> {
        Ok(self.run(&Edit::Repeat(&[member].into()))?.repeated_field)
    }

    /// What the types that read `place` expect; `None` if a wrong value stops serde before it.
    pub(super) fn expected_at(&self, place: Position) -> Result<Option<Vec<String>>, TooCostly> {
        let Trial { spoiled_for, refusals, .. } = self.run(&Edit::Spoil(place))?;
        Ok((!spoiled_for.is_empty() || refusals == 0).then_some(spoiled_for))
    }

    /// Whether one of `others` is read in place of the members `own` when those are left out, as an
    /// alias would be.
    pub(super) fn stand_in_for(
        &self,
        mut others: HashSet<Position>,
        own: &HashSet<Position>,
    ) -> Result<bool, TooCostly> {
        others.extend(own);
        Ok(self.run(&Edit::Omit(&others))?.is_worse_than(&self.run(&Edit::Omit(own))?))
    }

    /// The first of `members` that a struct's field takes, and the name of that field.
    pub(super) fn first_field_among(
        &self,
        members: &[Position],
    ) -> Result<Option<(Position, &'static str)>, TooCostly> {
        let field_among = |count: usize| {
            let repeated: HashSet<_> = members[..count].iter().copied().collect();
            Ok(self.breaks(&Edit::Repeat(&repeated))?.and_then(|trial| trial.repeated_field))
        };
        let Some(mut field) = field_among(members.len())? else { return Ok(None) };
        let (mut without, mut with) = (0, members.len());
        while without + 1 < with {
            let middle = without.midpoint(with);
            match field_among(middle)? {
                Some(found) => (with, field) = (middle, found),
                None => without = middle,
            }
        }
        Ok(Some((members[without], field)))
    }

    /// Whether the map that holds `member` parses its keys.
    pub(super) fn parses_key(&self, member: Position) -> Result<bool, TooCostly> {
        Ok(self.breaks(&Edit::Rename(member))?.is_some())
    }

    /// Whether the keys of the map that holds `member` are paths, which take any string.
    pub(super) fn has_path_key(&self, member: Position) -> Result<bool, TooCostly> {
        Ok(self.breaks(&Edit::NumberKey(member))?.is_some_and(|trial| trial.wanted_path))
    }

    /// Whether the struct that reads `object` flattens nothing. The schema must show no flattened
    /// map or enum, since those would refuse the added member too.
    pub(super) fn is_plain_struct(&self, object: Node<'de>) -> Result<bool, TooCostly> {
        let Some(member) = json::children(object).last() else { return Ok(false) };
        Ok(self.breaks(&Edit::NumberKey(Position::of(member)))?.is_some())
    }

    /// Whether a struct reads one of these lists, so that twice its items are too many.
    pub(super) fn reads_as_struct(&self, lists: &[Node<'de>]) -> Result<bool, TooCostly> {
        let items = lists.iter().flat_map(|list| json::children(*list)).map(Position::of);
        Ok(self.breaks(&Edit::Repeat(&items.collect()))?.is_some_and(|it| it.error.is_some()))
    }

    /// Whether serde refused one of the strings that `good` has replacements for.
    pub(super) fn refused(&self, good: &HashMap<Position, &str>) -> Result<bool, TooCostly> {
        Ok(self.run(&Edit::Replace(good))?.refusals < self.usual()?.refusals)
    }

    /// Narrows `error`, with which the read fails, down to the innermost value known to cause it.
    pub(super) fn culprit(&self, error: &Error) -> Node<'de> {
        let message = error.to_string();
        let changes = |edit: Edit<'_>| {
            self.run(&edit).is_ok_and(|it| it.error.is_none_or(|new| new.to_string() != message))
        };
        // serde stops at the culprit. So spoiling a value up to and including it changes the error,
        // and adding a spoiled value after it does not.
        let is_reached = |part: &Node<'de>| changes(Edit::Spoil(Position::of(*part)));
        let is_passed = |key: &str, part| changes(Edit::Insert { after: Position::of(part), key });
        let mut culprit = self.node;
        loop {
            let part = if culprit.as_array().is_some() {
                let elements: Vec<_> = json::children(culprit).collect();
                let reached = &elements[..elements.partition_point(is_reached)];
                reached.last().copied().filter(|last| !is_passed("", *last))
            } else {
                let mut members = json::members(culprit);
                let found =
                    members.find(|(key, value)| is_reached(value) && !is_passed(key, *value));
                found.map(|(_, value)| value)
            };
            match part.filter(|_| self.budget.0.get() >= json::text(self.node).len()) {
                Some(part) => culprit = part,
                None => return culprit,
            }
        }
    }
}
