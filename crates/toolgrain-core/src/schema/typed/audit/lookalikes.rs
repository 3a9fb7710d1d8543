//! Strings and lists that an untagged variant may have taken against its schema.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    ptr,
};

use jsonschema::json::Node as _;
use serde_json::Value;

use super::{Audit, member};
use crate::{
    protocol::json::{self, Node},
    schema::{
        alternatives::Alternative,
        paths::Position,
        publish::formats::example,
        typed::{
            experiments::{Rereader, TooCostly},
            variants::Forecast,
        },
    },
};

/// The strings in a value that break a variant's formats or choices.
#[derive(Default)]
struct WrongStrings<'s> {
    replacements: HashMap<Position, &'s str>,
    schemas: BTreeSet<*const Value>,
}

impl<'a, 'de> Audit<'a, 'de> {
    /// A `String` with `#[schemars(url)]` has the schema of a `Url`, and an enum with
    /// `#[serde(other)]` that of any enum, but they refuse nothing. The refusals of other values
    /// could hide that in the count, so each such variant is tested once.
    pub(super) fn check_strings(
        &mut self,
        forecast: &Forecast<'a, 'de>,
        rereader: &Rereader<'de, '_>,
    ) -> Result<(), TooCostly> {
        // With one value, the count is exact.
        if forecast.fallbacks.len() < 2 {
            return Ok(());
        }
        let mut tested = HashSet::new();
        for &(variant, node) in &forecast.must_refuse {
            let mut wrong = WrongStrings::default();
            if self.find_wrong_strings(variant, node, &mut wrong).is_some()
                && !wrong.replacements.is_empty()
                && tested.insert(wrong.schemas)
                && !rereader.refused(&wrong.replacements)?
            {
                self.explain(variant, node);
            }
        }
        Ok(())
    }

    /// `None` if something other than a format or a choice is broken, which serde checks itself.
    fn find_wrong_strings(
        &self,
        schema: &'a Value,
        node: Node<'de>,
        wrong: &mut WrongStrings<'a>,
    ) -> Option<()> {
        if self.checker.part_accepts(schema, node) {
            return Some(());
        }
        let mut alternative = Alternative::default();
        Forecast::default().follow(self.checker, schema, node, &mut alternative);
        if node.is_string() {
            let choice = alternative.choices().and_then(|all| all.first()?.as_str());
            let good = choice.or_else(|| example(alternative.get("format")?))?;
            wrong.replacements.insert(Position::of(node), good);
            wrong.schemas.insert(ptr::from_ref(schema));
            Some(())
        } else if node.as_array().is_some() {
            json::children(node).enumerate().try_for_each(|(at, item)| {
                alternative.element(at).try_for_each(|it| self.find_wrong_strings(it, item, wrong))
            })
        } else {
            node.as_object()?;
            json::members(node).try_for_each(|(key, value)| {
                member(&alternative, &key)
                    .try_for_each(|it| self.find_wrong_strings(it, value, wrong))
            })
        }
    }

    /// If a list's own variant refuses an item, a later variant's struct may take the list.
    pub(super) fn check_lists(
        &mut self,
        mut lists: &[Node<'de>],
        rereader: &Rereader<'de, '_>,
    ) -> Result<(), TooCostly> {
        if lists.is_empty() || !rereader.reads_as_struct(lists)? {
            return Ok(());
        }
        while lists.len() > 1 {
            let (front, back) = lists.split_at(lists.len() / 2);
            lists = if rereader.reads_as_struct(front)? { front } else { back };
        }
        let advice = "has an item that is wrong; check each against its description";
        self.report(Position::of(lists[0]), advice);
        Ok(())
    }
}
