//! Reads validated arguments into the handler's type, and makes sure that no value is lost.
//!
//! serde_json reads a plain type straight from the text, and fails if a value does not fit. With
//! `flatten`, `tag`, `untagged` or `alias`, serde may instead drop or misplace a value silently.
//! For the first three, it buffers the input and reads from that buffer, which these modules call
//! *serde's copy*. It swallows errors there, and no deserializer can see what it takes.
//!
//! - At `build()`, [`unions`], [`overlaps`] and [`shared_names`] refuse unsafe types, and
//!   [`probe`] finds those at risk.
//! - In a call, only those types go through our own [`reader`], which counts swallowed errors.
//! - The [`audit`] compares the count with what the schema predicts.
//! - Where doubt remains, [`experiments`] read the value again with one change.

mod access;
mod audit;
mod error;
mod experiments;
mod overlaps;
mod probe;
mod reader;
mod samples;
mod shared_names;
mod texts;
mod unions;
mod variants;
mod whereabouts;

use std::{
    any::{TypeId, type_name},
    collections::BTreeMap,
    sync::Arc,
};

use jsonschema::json::Node as _;
use parking_lot::RwLock;
use schemars::{JsonSchema, generate::Contract};
use serde::de::DeserializeOwned;
use serde_json::Value;

use self::{
    audit::Audit,
    error::{Tally, too_many_errors},
    experiments::{Budget, Rereader},
    probe::Findings,
    reader::{Edit, Log},
    whereabouts::{check_each, example_at},
};
pub(super) use self::{
    error::Error,
    reader::{Reader, attempt},
    texts::mark_texts,
};
use super::{
    checker::Checker,
    derive::Derived,
    explain::Problems,
    input::{WHOLE, unreadable},
    marks,
    paths::{Position, find},
    subschemas,
};
use crate::protocol::{
    json::{self, Node},
    scan::scan,
};

/// serde copies a recursive value again at each level of nesting. This limits the copies in a call.
const MAX_COPIES: usize = 5_000_000;
/// The size of serde's copy of one value.
const COPY_BYTES: usize = 32;

/// Which schema the arguments were validated against.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum SchemaKind {
    /// The type's own, with unknown keys refused.
    Closed,
    /// The type's own, with unknown keys ignored.
    Open,
    /// One that was given to `Tool::dynamic`, and may differ from the type's.
    RunTime,
}

/// Which checks one type needs when it is read. It is worked out once for the type.
#[derive(Clone, Copy)]
pub(super) struct ReadPlan {
    schema_kind: SchemaKind,
    pub(super) is_copied: bool,
    copies_at_each_level: bool,
    always_audits: bool,
}

/// Refuses untagged enums that no call could use safely. `schema` is the type's own, before it is
/// made to refuse unknown keys.
pub(super) fn check_unions(derived: Derived, schema: &Value) -> Result<(), String> {
    check_each(derived, schema, schema, unions::check)
}

impl ReadPlan {
    pub(super) fn new(
        derived: Derived,
        schema: &Value,
        schema_kind: SchemaKind,
    ) -> Result<(Self, Findings), String> {
        let findings = probe::probe(derived, schema);
        if let Some(path) = findings.unread.as_ref().filter(|_| schema_kind != SchemaKind::RunTime)
        {
            return Err(format!(
                "has the field `{path}`, which serde does not read: make its `schemars` and \
                 `serde` attributes agree"
            ));
        }
        if findings.is_copied || findings.can_fail_silently {
            let read = derived.unchanged(Contract::Deserialize);
            let written = derived.unchanged(Contract::Serialize);
            check_each(derived, &read, &read, overlaps::check)?;
            shared_names::check(&written, &written)?;
            shared_names::check_aliases(derived, schema)?;
        }
        if let Some(mistake) = findings.mistake {
            return Err(mistake);
        }
        let plan = Self {
            schema_kind,
            is_copied: findings.is_copied,
            copies_at_each_level: findings.is_copied
                && has_part(schema, &|it| it.get("$ref").is_some()),
            always_audits: findings.can_fail_silently,
        };
        Ok((plan, findings))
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

    /// Reads `text` as the type that the plan was made for, whose schema `checker` has.
    pub(super) fn read<T: DeserializeOwned>(
        &self,
        checker: &Checker,
        text: &[u8],
    ) -> Result<T, String> {
        if !self.is_copied && !self.always_audits {
            return read_unaudited(checker.schema(), text);
        }
        let scan = scan(text).map_err(unreadable)?;
        let (root, log) = (scan.root(), Log::default());
        if self.schema_kind == SchemaKind::RunTime {
            self.check_cost(root)?;
        }
        let value = read_logged(checker.schema(), root, &log)?;
        let raised = log.raised.into_inner();
        if raised.is_empty() && !self.always_audits {
            return Ok(value);
        }
        let problems = Audit::run(self, checker, root, attempt::<T>, raised);
        if problems.is_empty() { Ok(value) } else { Err(problems.to_string()) }
    }
}

/// The plan and the schema of a type that a run-time tool takes, made at its first call.
pub(super) fn for_run_time_tool<T>() -> Result<Arc<(ReadPlan, Checker)>, String>
where
    T: DeserializeOwned + JsonSchema + 'static,
{
    static KNOWN: RwLock<BTreeMap<TypeId, Arc<(ReadPlan, Checker)>>> = RwLock::new(BTreeMap::new());
    if let Some(known) = KNOWN.read().get(&TypeId::of::<T>()) {
        return Ok(known.clone());
    }
    let made = plan_for_own_schema(Derived::of_input::<T>())
        .map_err(|what| format!("the type `{}` {what}", type_name::<T>()))?;
    Ok(KNOWN.write().entry(TypeId::of::<T>()).or_insert(Arc::new(made)).clone())
}

fn plan_for_own_schema(derived: Derived) -> Result<(ReadPlan, Checker), String> {
    let checker = Checker::of_input_type(derived.any_input()?)?;
    let (mut plan, _) = ReadPlan::new(derived, checker.schema(), SchemaKind::RunTime)?;
    // Validation checked only that each number fits a `serde_json::Value`. If the type has narrower
    // numbers, such as an `f32`, the audit must check those.
    let is_narrow = |part: &Value| part[marks::KEYWORD].as_str().is_some_and(|it| it != "value");
    plan.always_audits |= has_part(checker.schema(), &is_narrow);
    Ok((plan, checker))
}

/// Reads `text` with no check of what the type keeps.
pub(super) fn read_unaudited<T: DeserializeOwned>(
    schema: &Value,
    text: &[u8],
) -> Result<T, String> {
    let string = simdutf8::basic::from_utf8(text).map_err(unreadable)?;
    // serde_json is faster. If it fails, our reader tries: it accepts a repeated key, and can name
    // the path of any other failure.
    serde_json::from_str(string)
        .or_else(|_| read_logged(schema, scan(text).map_err(unreadable)?.root(), &Log::default()))
}

fn read_logged<'de, T: DeserializeOwned>(
    schema: &Value,
    root: Node<'de>,
    log: &Log<'de>,
) -> Result<T, String> {
    let (result, _) = Tally::bounded(root, || Reader::new(root, log, &Edit::None).read())
        .ok_or_else(|| unreadable(too_many_errors()))?;
    result.map_err(|error| explain(schema, root, log, &error))
}

/// The text for arguments that fit the schema, but not the Rust type.
fn explain<'de>(schema: &Value, root: Node<'de>, log: &Log<'de>, error: &Error) -> String {
    let failed = find(root, &|node| error.at == Some(Position::of(node))).unwrap_or(root);
    let budget = Budget::for_arguments(root);
    let culprit = match log.raised.borrow().get(&Position::of(failed)) {
        Some((_, attempt)) => Rereader::new(failed, *attempt, &budget).culprit(error),
        None => failed,
    };
    let advice = match (error.repeated_field(), example_at(schema, root, Position::of(culprit))) {
        (Some(field), _) => format!("is sent under two names; send only `{field}`"),
        (None, Some(example)) => format!("is wrong: {error}; write it like {example:?}"),
        (None, None) => format!("is wrong: {error}"),
    };
    let mut problems = Problems::new(WHOLE);
    problems.push(&Position::of(culprit).path_from(root), &advice);
    problems.to_string()
}

pub(super) fn has_part(schema: &Value, is_wanted: &impl Fn(&Value) -> bool) -> bool {
    is_wanted(schema) || subschemas(schema).any(|(_, subschema)| has_part(subschema, is_wanted))
}

fn copies(node: Node<'_>, depth: usize) -> usize {
    let keys = json::members(node).map(|(key, _)| 1 + key.len() / COPY_BYTES).sum::<usize>();
    let text = if node.is_string() { json::text(node).len() / COPY_BYTES } else { 0 };
    let inner = json::children(node).map(|child| copies(child, depth + 1));
    depth * (1 + keys + text) + inner.sum::<usize>()
}
