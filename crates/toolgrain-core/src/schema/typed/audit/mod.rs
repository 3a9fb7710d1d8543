//! Checks, after serde has read the arguments, that the handler gets all of them as validated.
//!
//! For `flatten`, `tag` and `untagged`, serde reads from its own copy of the input, and swallows
//! errors there: a flattened `Option` becomes `None`, and an untagged enum tries its next variant.
//! The audit walks the schema and the arguments together, and compares the errors that serde
//! swallowed with those that the schema predicts. Any doubt that remains is settled by an
//! experiment.

mod lookalikes;
mod names;
mod region;

use std::{
    borrow::Cow,
    collections::{HashMap, HashSet},
};

use jsonschema::json::Node as _;
use serde_json::Value;

use self::region::Region;
use super::{
    ReadPlan, SchemaKind,
    error::Tally,
    experiments::{Budget, Rereader, TooCostly},
    reader::Attempt,
    variants::flattens_enum,
};
use crate::{
    protocol::json::{self, Node},
    schema::{
        alternatives::{Alternative, alternatives},
        checker::Checker,
        explain::Problems,
        input::WHOLE,
        marks::{Fault, Mark},
        paths::Position,
    },
};

type Member<'de> = (Cow<'de, str>, Node<'de>);

pub(super) struct Audit<'a, 'de> {
    checker: &'a Checker,
    schema_kind: SchemaKind,
    root: Node<'de>,
    raised: HashMap<Position, (Tally, Attempt<'de>)>,
    budget: &'a Budget,
    /// Members that the schema does not name, and that might be a field's alias.
    unnamed: Vec<Position>,
    /// Objects that were tested already, by schema and keys, so that a list of like ones is tested
    /// once.
    tried: HashSet<(usize, Vec<Cow<'de, str>>)>,
    problems: Problems,
}

/// An object that was sent, with what the schema says of it.
struct Object<'r, 'a, 'de> {
    node: Node<'de>,
    alternative: &'r Alternative<'a>,
    /// The members that the schema names as fields. `others` are the rest.
    named: Vec<Member<'de>>,
    others: Vec<Member<'de>>,
    /// Every variant, if this is an enum. Only worked out when there are `others`.
    variants: Vec<Alternative<'a>>,
}

impl<'a, 'de> Audit<'a, 'de> {
    pub(super) fn run(
        plan: &ReadPlan,
        checker: &Checker,
        root: Node<'de>,
        attempt: Attempt<'de>,
        raised: HashMap<Position, (Tally, Attempt<'de>)>,
    ) -> Problems {
        let budget = &Budget::for_arguments(root);
        let mut audit = Audit {
            checker,
            schema_kind: plan.schema_kind,
            root,
            raised,
            budget,
            unnamed: Vec::new(),
            tried: HashSet::new(),
            problems: Problems::new(WHOLE),
        };
        let mut region = Region::new(Rereader::new(root, attempt, budget), Tally::default());
        let done = (audit.visit(&[checker.schema()], root, &mut region))
            .and_then(|()| audit.find_alias(&region.rereader))
            .and_then(|()| audit.settle(region));
        if done.is_err() && audit.problems.is_empty() {
            audit.problems.push("", &TooCostly::advice());
        }
        audit.problems
    }

    fn visit(
        &mut self,
        schemas: &[&'a Value],
        node: Node<'de>,
        region: &mut Region<'a, 'de>,
    ) -> Result<(), TooCostly> {
        if schemas.is_empty() {
            return Ok(());
        } else if !self.raised.is_empty()
            && let Some((swallowed, attempt)) = self.raised.remove(&Position::of(node))
        {
            let mut own = Region::new(Rereader::new(node, attempt, self.budget), swallowed);
            self.visit(schemas, node, &mut own)?;
            return self.settle(own);
        }
        let mut alternative = Alternative::default();
        for schema in schemas {
            region.forecast.follow(self.checker, schema, node, &mut alternative);
        }
        region.note_value(&alternative, node);
        if self.schema_kind == SchemaKind::RunTime {
            self.check_number(&alternative, node);
        }
        let mut inner = Vec::new();
        if node.as_object().is_some() {
            self.object(schemas, &alternative, node, region)?;
            for (key, value) in json::members(node) {
                inner.clear();
                inner.extend(member(&alternative, &key));
                self.visit(&inner, value, region)?;
            }
        } else {
            for (at, element) in json::children(node).enumerate() {
                inner.clear();
                inner.extend(alternative.element(at));
                self.visit(&inner, element, region)?;
            }
        }
        Ok(())
    }

    /// Checks that a number fits its Rust type. The validator did not, since a run-time tool's
    /// schema is not derived from the type.
    fn check_number(&mut self, alternative: &Alternative<'a>, node: Node<'de>) {
        let mut marks = alternative.parts().filter_map(Mark::of);
        if let Some(Fault::At(wrong, advice)) = marks.find_map(|mark| mark.fault(node)) {
            self.report(Position::of(wrong), advice);
        }
    }

    fn object(
        &mut self,
        schemas: &[&'a Value],
        alternative: &Alternative<'a>,
        node: Node<'de>,
        region: &mut Region<'a, 'de>,
    ) -> Result<(), TooCostly> {
        let (named, others): (Vec<_>, Vec<_>) =
            json::members(node).partition(|(key, _)| alternative.declares(key));
        let is_enum = alternative.get("anyOf").is_some() || flattens_enum(alternative);
        let variants = if is_enum && !others.is_empty() {
            alternatives(self.checker.schema(), schemas.iter().copied())
        } else {
            Vec::new()
        };
        let object = Object { node, alternative, named, others, variants };
        region.note_object(&object, self.schema_kind);
        self.check_names(&object, &region.rereader)
    }

    /// Says what `node` lacks to fit `schema`, if anything.
    fn explain(&mut self, schema: &'a Value, node: Node<'de>) {
        if self.problems.is_empty() && !self.checker.part_accepts(schema, node) {
            let path = Position::of(node).path_from(self.root);
            self.problems = Problems::find_at(WHOLE, self.checker, schema, node, &path);
        }
    }

    fn report(&mut self, wrong: Position, advice: &str) {
        if !self.problems.is_full() {
            self.problems.push(&wrong.path_from(self.root), advice);
        }
    }
}

impl Object<'_, '_, '_> {
    fn has_fields(&self) -> bool {
        self.alternative.properties().next().is_some()
    }

    /// Whether the members that are not fields go into a map.
    fn is_map(&self) -> bool {
        self.others.first().is_some_and(|(key, _)| member(self.alternative, key).next().is_some())
    }

    /// An id for the object's schema.
    fn schema_address(&self) -> usize {
        self.alternative.parts().last().map_or(0, |part| std::ptr::from_ref(part).addr())
    }
}

/// The schemas of a member, which may be one of a flattened map.
fn member<'s>(alternative: &Alternative<'s>, key: &str) -> impl Iterator<Item = &'s Value> {
    let rest = alternative.all("unevaluatedProperties").filter(move |_| !alternative.declares(key));
    alternative.member(key).chain(rest).filter(|schema| schema.is_object())
}

fn alias_of(field: &str) -> String {
    format!("is another name for `{field}`; send it as `{field}`")
}
