//! Compares the errors that serde swallowed in one value with those that the schema predicts.

use std::{
    borrow::Cow,
    collections::{HashMap, HashSet, hash_map::Entry},
};

use jsonschema::json::Node as _;
use serde_json::Value;

use super::{Audit, Object, alias_of};
use crate::{
    protocol::json::{self, Node},
    schema::{
        alternatives::Alternative,
        paths::Position,
        typed::{
            SchemaKind,
            error::Tally,
            experiments::{Rereader, Taker, TooCostly},
            variants::{Forecast, admits, flattens_enum, has_integer_keys, has_shape},
        },
    },
};

/// In a region with at most this many members, experiments are cheap. So after any refusal each
/// member is tested, even if the forecast explains the refusal.
const FEW_MEMBERS: usize = 16;

/// A part of the arguments that is audited as a unit: a value whose Rust type is known, so that it
/// can be read again alone, with the errors that were swallowed in it.
pub(super) struct Region<'a, 'de> {
    pub(super) rereader: Rereader<'de, 'a>,
    pub(super) forecast: Forecast<'a, 'de>,
    swallowed: Tally,
    candidates: Vec<Candidate<'de>>,
    /// Some value is valid, but serde cannot read it from its copy.
    has_unreadable: bool,
}

/// An object whose members may have been dropped.
struct Candidate<'de> {
    node: Node<'de>,
    schema_address: usize,
    /// The keys whose values the handler must get.
    keys: Vec<Cow<'de, str>>,
    /// Whether all of those are required, so that no flattened `Option` holds one.
    is_fixed: bool,
    /// Whether the schema shows a map or an enum that it may flatten.
    has_open_part: bool,
    /// Whether its keys alone, whatever their values, give a reason for doubt.
    is_suspect: bool,
}

impl<'a, 'de> Region<'a, 'de> {
    pub(super) fn new(rereader: Rereader<'de, 'a>, swallowed: Tally) -> Self {
        let forecast = Forecast::default();
        Self { rereader, swallowed, forecast, candidates: Vec::new(), has_unreadable: false }
    }

    pub(super) fn note_value(&mut self, alternative: &Alternative<'a>, node: Node<'de>) {
        self.has_unreadable |= self.swallowed.mismatches > 0
            && alternative.parts().any(|part| !admits(part, node) || has_integer_keys(part));
    }

    pub(super) fn note_object(&mut self, object: &Object<'_, 'a, 'de>, schema_kind: SchemaKind) {
        let Object { node, alternative, named, others, variants } = object;
        // A struct with no fields has the schema of any object, so nothing has refused its keys.
        let may_be_empty_struct = schema_kind == SchemaKind::Closed
            && !others.is_empty()
            && !object.is_map()
            && alternative.get("type").is_some()
            && alternative.get("properties").is_none();
        let is_untagged = alternative.get("anyOf").is_some();
        let of_other_variants: Vec<_> = (others.iter())
            .filter(|(key, _)| is_untagged && variants.iter().any(|it| it.declares(key)))
            .collect();
        // A flattened `Option` makes its required fields optional in the schema.
        let lacks_a_field = (self.swallowed.missing_fields())
            .any(|(key, _)| alternative.declares(key) && !json::has_member(*node, key));
        let is_suspect = lacks_a_field || may_be_empty_struct || !of_other_variants.is_empty();
        if !is_suspect && self.swallowed.total == 0 && self.forecast.passed_over == 0 {
            return;
        }
        // A map takes all of its members or none, so testing one is enough.
        let sample = others.first().filter(|_| object.is_map() || may_be_empty_struct);
        // A tag and a `null` carry nothing that could be lost.
        let is_tag = |key: &str| alternative.member(key).any(|it| it.get("const").is_some());
        let mut keys: Vec<_> = (named.iter().chain(sample).chain(of_other_variants))
            .filter(|(key, value)| !value.is_null() && !is_tag(key))
            .map(|(key, _)| key.clone())
            .collect();
        keys.sort_unstable();
        keys.dedup();
        let is_fixed = keys.iter().all(|key| alternative.required().any(|it| it == key));
        let schema_address = object.schema_address();
        let has_open_part = flattens_enum(alternative)
            || alternative
                .keywords()
                .any(|(name, it)| name.ends_with("Properties") && *it != false);
        self.candidates.push(Candidate {
            node: *node,
            schema_address,
            keys,
            is_fixed,
            has_open_part,
            is_suspect,
        });
    }
}

impl<'a, 'de> Audit<'a, 'de> {
    /// Reports what the region's errors prove wrong, and runs experiments on what they leave in
    /// doubt.
    pub(super) fn settle(&mut self, region: Region<'a, 'de>) -> Result<(), TooCostly> {
        let Region { rereader, swallowed, forecast, mut candidates, has_unreadable } = region;
        if swallowed.refusals < forecast.must_refuse.len() || forecast.unfit.is_some() {
            for (variant, node) in forecast.unfit.iter().chain(&forecast.must_refuse) {
                self.explain(variant, *node);
            }
            return Ok(());
        }
        let has_surprise = swallowed.refusals > forecast.must_refuse.len();
        let is_unexplained = has_surprise
            || (swallowed.mismatches > 0 && (has_unreadable || !forecast.has_untagged));
        let root = self.checker.schema();
        if swallowed.lists_for_structs < forecast.offered_lists.len() {
            forecast.offered_lists.iter().for_each(|(variant, list)| self.explain(variant, *list));
        }
        self.check_strings(&forecast, &rereader)?;
        if is_unexplained {
            self.check_lists(&forecast.lists_before_structs, &rereader)?;
        }
        let mut may_fall_back = HashSet::new();
        let mut within_fallback = HashSet::new();
        for (later, node) in forecast.fallbacks.iter().filter(|_| is_unexplained) {
            for variant in later.iter().filter(|variant| has_shape(root, variant, *node)) {
                self.check_fallback(variant, *node);
                may_fall_back.extend(node.as_object().map(|_| Position::of(*node)));
                add_positions(*node, &mut within_fallback);
            }
        }
        let members: usize = candidates.iter().map(|candidate| candidate.keys.len()).sum();
        let doubts_all = swallowed.total < forecast.passed_over
            || (members <= FEW_MEMBERS && (is_unexplained || swallowed.refusals > 0));
        // A struct that flattens nothing cannot drop a member. One experiment shows that for all
        // objects of its schema, unless another variant may have read them.
        let may_be_plain = |it: &Candidate<'de>| {
            !it.has_open_part && !within_fallback.contains(&Position::of(it.node))
        };
        let mut is_plain = HashMap::new();
        for it in candidates.iter().filter(|it| is_unexplained && !it.is_fixed && may_be_plain(it))
        {
            if let Entry::Vacant(unknown) = is_plain.entry(it.schema_address) {
                unknown.insert(rereader.is_plain_struct(it.node)?);
            }
        }
        candidates.retain(|it| {
            doubts_all
                || (is_unexplained
                    && !it.is_fixed
                    && !(may_be_plain(it) && is_plain[&it.schema_address]))
                || may_fall_back.contains(&Position::of(it.node))
                || (it.is_suspect && self.tried.insert((it.schema_address, it.keys.clone())))
        });
        rereader.afford(candidates.iter().map(|candidate| candidate.keys.len()).sum())?;
        for Candidate { node, keys, .. } in candidates {
            if self.problems.is_empty() {
                keys.iter()
                    .try_for_each(|key| self.try_member(node, key, &rereader, &swallowed))?;
            }
        }
        Ok(())
    }

    /// Refuses a value that `variant` may have read against its constraints.
    fn check_fallback(&mut self, variant: &'a Value, node: Node<'de>) {
        if node.as_object().is_none() {
            self.explain(variant, node);
        }
        // Keys that the variant lacks are skipped here: `try_member` reports them as dropped.
        for (key, value) in json::members(node) {
            let field = variant["properties"].get(&*key).or(variant.get("additionalProperties"));
            if let Some(field) = field.filter(|field| field.is_object()) {
                self.explain(field, value);
            }
        }
    }

    fn try_member(
        &mut self,
        object: Node<'de>,
        key: &str,
        rereader: &Rereader<'de, '_>,
        swallowed: &Tally,
    ) -> Result<(), TooCostly> {
        let advice = match rereader.taker(object, key)? {
            Taker::Field(field) if field != key && self.schema_kind != SchemaKind::RunTime => {
                alias_of(field)
            }
            Taker::Field(_) | Taker::Other => return Ok(()),
            Taker::StructWithout(field) => format!("would be dropped without `{field}`"),
            Taker::Nothing => match (&swallowed.first_refusal, swallowed.missing_fields().next()) {
                (Some(cause), _) => format!("would be dropped, since a value is wrong: {cause}"),
                (_, Some((field, _))) => {
                    format!("would be dropped: it is wrong, or `{field}` is missing")
                }
                _ => "would be dropped, since its name or its value does not fit here".to_owned(),
            },
        };
        self.report(Position::of(json::member(object, key).unwrap_or(object)), &advice);
        Ok(())
    }
}

fn add_positions(node: Node<'_>, all: &mut HashSet<Position>) {
    if all.insert(Position::of(node)) {
        json::children(node).for_each(|child| add_positions(child, all));
    }
}
