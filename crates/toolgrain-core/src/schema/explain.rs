//! Finds which parts of a value break a schema, and says what each must be.
//!
//! The validator's own errors are of no use here. It gathers those of every variant of a union,
//! which takes exponential time on a recursive type, and it cannot stop after the first few. So
//! this walks down the value, asks only whether a part fits, and follows one variant of a union.

use std::{cell::Cell, fmt};

use jsonschema::json::{Array as _, Node as _};
use serde_json::Value;

use super::{
    alternatives::{Alternative, alternatives, alternatives_of, alternatives_within, least},
    checker::Checker,
    describe::describe,
    marks::{Fault, Mark},
    paths::{Position, member_path},
    repair::may_group_thousands,
};
use crate::protocol::json::{self, Node, clip};

const MAX_PROBLEMS: usize = 20;
const MAX_PATH_BYTES: usize = 1000;
const MAX_ADVICE_BYTES: usize = 600;
const MAX_TOTAL_BYTES: usize = 4000;

/// Each step down checks a part again, so the search ends after this many passes over the value,
/// and this many bytes more.
const MAX_PASSES: usize = 16;
const SPARE_BYTES: usize = 16 << 20;

/// What is wrong with a value: a line for each path. It quotes keys, but never values.
pub(super) struct Problems {
    /// What to call the value as a whole.
    whole: &'static str,
    lines: Vec<String>,
    is_cut: bool,
}

impl Problems {
    pub(super) fn new(whole: &'static str) -> Self {
        Self { whole, lines: Vec::new(), is_cut: false }
    }

    /// The problems of `node`, which `checker` does not accept.
    pub(super) fn find(whole: &'static str, checker: &Checker, node: Node<'_>) -> Self {
        Self::find_at(whole, checker, checker.schema(), node, "")
    }

    /// The problems of the `node` at `path`, which does not fit this `part` of the schema.
    pub(super) fn find_at(
        whole: &'static str,
        checker: &Checker,
        part: &Value,
        node: Node<'_>,
        path: &str,
    ) -> Self {
        let budget = Cell::new(json::text(node).len() * MAX_PASSES + SPARE_BYTES);
        let mut search = Search { checker, budget, problems: Self::new(whole) };
        search.visit([part], node, path);
        search.problems
    }

    pub(super) fn is_empty(&self) -> bool {
        self.lines.is_empty()
    }

    pub(super) fn is_full(&self) -> bool {
        self.is_cut
    }

    pub(super) fn push(&mut self, path: &str, advice: &str) {
        let path = if path.is_empty() { self.whole } else { path };
        let line =
            format!("\n- `{}` {}", clip(path, MAX_PATH_BYTES), clip(advice, MAX_ADVICE_BYTES));
        let bytes = line.len() + self.lines.iter().map(String::len).sum::<usize>();
        self.is_cut |= self.lines.len() == MAX_PROBLEMS || bytes > MAX_TOTAL_BYTES;
        if !self.is_cut {
            self.lines.push(line);
        }
    }
}

impl fmt::Display for Problems {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let more = if self.is_cut { "\n- and more" } else { "" };
        write!(f, "Invalid {}:{}{more}", self.whole, self.lines.concat())
    }
}

struct Search<'s> {
    checker: &'s Checker,
    /// The bytes that may still be checked.
    budget: Cell<usize>,
    problems: Problems,
}

/// How far an object or an array is from one variant of a union. The first field weighs most.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Distance {
    wrong_tags: usize,
    missing_or_unknown: usize,
    wrong_values: usize,
}

impl<'s> Search<'s> {
    /// Adds at least one problem for `node`, which does not fit all of `schemas`.
    fn visit(&mut self, schemas: impl IntoIterator<Item = &'s Value>, node: Node<'_>, path: &str) {
        if self.budget.get() == 0 {
            return self.problems.push(path, "is wrong, or holds something that is");
        }
        let schemas: Vec<_> = schemas.into_iter().collect();
        let options = self.options(&schemas, node);
        let found = self.problems.lines.len();
        if node.as_object().is_some() {
            self.object(&options, node, path);
        } else if node.as_array().is_some() {
            self.array(&options, node, path);
        }
        if self.problems.lines.len() == found {
            self.push_wanted(&options, node, path);
        }
    }

    /// The variants that the value fits, unless others know more of its keys. Any object fits the
    /// `None` of a flattened `Option`, which has none of the keys of its `Some`.
    fn options(&self, schemas: &[&'s Value], node: Node<'_>) -> Vec<Alternative<'s>> {
        let (root, schemas) = (self.checker.root(), schemas.iter().copied());
        let has_choice = Cell::new(false);
        let fitting = alternatives_of(root, schemas.clone(), &|part| {
            has_choice.set(true);
            self.fits([part], node)
        });
        // With no union or condition, there are no other variants.
        if !has_choice.get() {
            return fitting;
        }
        let objects = fitting.iter().filter(|variant| variant.admits("object"));
        let unknown = objects.map(|variant| variant.unknown_keys(node)).min().unwrap_or(0);
        if unknown == 0 {
            return fitting;
        }
        let changes_tag = |variant: &Alternative<'s>| {
            json::members(node).any(|(key, value)| {
                is_tag(variant, &key)
                    && fitting.iter().any(|it| it.declares(&key))
                    && !self.fits(variant.member(&key), value)
            })
        };
        let mut better = alternatives(root, schemas);
        better.retain(|it| {
            it.admits("object") && it.unknown_keys(node) < unknown && !changes_tag(it)
        });
        if better.is_empty() { fitting } else { better }
    }

    fn object(&mut self, options: &[Alternative<'s>], node: Node<'_>, path: &str) {
        let closest = closest(options, "object", |variant| self.object_distance(variant, node));
        let Some(&variant) = closest.first() else { return };
        let wrong_tag = json::members(node).find(|(key, value)| {
            options.len() > 1 && is_tag(variant, key) && !self.fits(variant.member(key), *value)
        });
        if let Some((key, _)) = wrong_tag {
            let tagged = options.iter().filter(|variant| variant.declares(&key));
            let tags =
                alternatives_within(self.checker.root(), tagged, |tagged| tagged.member(&key));
            return self.problems.push(&member_path(path, &key), &must_be(&tags));
        }
        if closest.len() > 1 && missing(variant, node).next().is_some() {
            return;
        }
        for key in missing(variant, node) {
            let advice = match describe(&alternatives(self.checker.root(), variant.member(key))) {
                Some(wanted) => format!("is required, and must be {wanted}"),
                None => "is required".to_owned(),
            };
            self.problems.push(&member_path(path, key), &advice);
        }
        for (key, value) in json::members(node) {
            if self.problems.is_cut {
                break;
            } else if variant.refuses(&key) {
                self.problems.push(&member_path(path, &key), &unknown_field(variant, path));
            } else if !self.fits(variant.member(&key), value) {
                self.visit(variant.member(&key), value, &member_path(path, &key));
            }
        }
    }

    fn object_distance(&self, variant: &Alternative<'s>, node: Node<'_>) -> Distance {
        let mut distance =
            Distance { missing_or_unknown: missing(variant, node).count(), ..Distance::default() };
        let (tags, others): (Vec<_>, Vec<_>) =
            json::members(node).partition(|(key, _)| is_tag(variant, key));
        distance.wrong_tags =
            tags.iter().filter(|(key, value)| !self.fits(variant.member(key), *value)).count();
        for (key, value) in others.iter().filter(|_| distance.wrong_tags == 0) {
            if variant.refuses(key) {
                distance.missing_or_unknown += 1;
            } else if !self.fits(variant.member(key), *value) {
                distance.wrong_values += 1;
            }
        }
        distance
    }

    fn array(&mut self, options: &[Alternative<'s>], node: Node<'_>, path: &str) {
        let Some(array) = node.as_array() else { return };
        let closest = closest(options, "array", |variant| {
            let elements = array.elements().enumerate();
            let wrong = elements.filter(|(at, element)| !self.fits(variant.element(*at), *element));
            Distance { wrong_values: wrong.count(), ..Distance::default() }
        });
        let Some(&variant) = closest.first() else { return };
        let bounds = |keyword| variant.all(keyword).filter_map(Value::as_u64);
        if bounds("minItems").any(|least| (array.len() as u64) < least)
            || bounds("maxItems").any(|most| array.len() as u64 > most)
            || (variant.wants_unique_items() && !array.is_unique())
        {
            self.problems.push(path, &must_be(std::slice::from_ref(variant)));
        }
        for (at, element) in array.elements().enumerate() {
            if self.problems.is_cut {
                break;
            } else if !self.fits(variant.element(at), element) {
                self.visit(variant.element(at), element, &format!("{path}[{at}]"));
            }
        }
    }

    fn push_wanted(&mut self, options: &[Alternative<'s>], node: Node<'_>, path: &str) {
        let mut marks = options.iter().flat_map(Alternative::parts).filter_map(Mark::of);
        if let Some(Fault::At(wrong, advice)) = marks.find_map(|mark| mark.fault(node)) {
            return self.problems.push(&Position::of(wrong).path_within(node, path), advice);
        }
        let unions = options.iter().take(1).flat_map(|alternative| alternative.all("oneOf"));
        let is_ambiguous = unions
            .filter_map(Value::as_array)
            .any(|variants| variants.iter().filter(|part| self.fits([*part], node)).count() > 1);
        let advice = match is_ambiguous.then(|| describe(options)).flatten() {
            Some(wanted) => format!("must be only one of: {wanted}"),
            None => must_be(options),
        };
        self.problems.push(path, &(advice + hint(options, node)));
    }

    fn fits(&self, schemas: impl IntoIterator<Item = &'s Value>, node: Node<'_>) -> bool {
        schemas.into_iter().all(|schema| {
            self.budget.set(self.budget.get().saturating_sub(json::text(node).len()));
            self.checker.part_accepts(schema, node)
        })
    }
}

/// Of the options that admit this `kind` of value, those at the least distance.
fn closest<'o, 's>(
    options: &'o [Alternative<'s>],
    kind: &str,
    distance: impl Fn(&Alternative<'s>) -> Distance,
) -> Vec<&'o Alternative<'s>> {
    least(options.iter().filter(|alternative| alternative.admits(kind)).collect(), distance)
}

/// Whether the member has one allowed value, by which the variants of a union are told apart.
fn is_tag(variant: &Alternative<'_>, key: &str) -> bool {
    variant.member(key).any(|schema| {
        schema.get("const").is_some() || schema["enum"].as_array().is_some_and(|all| all.len() == 1)
    })
}

fn missing<'s>(variant: &Alternative<'s>, node: Node<'_>) -> impl Iterator<Item = &'s str> {
    variant.required().filter(move |key| !json::has_member(node, key))
}

fn must_be(options: &[Alternative<'_>]) -> String {
    describe(options).map_or_else(|| "is not allowed".into(), |wanted| format!("must be {wanted}"))
}

/// Why a string was not repaired, where its sender may expect that.
fn hint(options: &[Alternative<'_>], node: Node<'_>) -> &'static str {
    let Some(text) = node.as_string() else { return "" };
    if text.is_empty() && options.iter().any(Alternative::clears) {
        "; send `null` to clear it, or leave it out to keep it"
    } else if may_group_thousands(text.trim())
        && options.iter().any(|it| it.admits("integer") && !it.admits("string"))
    {
        "; its point may mark a fraction or group thousands, so send a bare number, such as 1.25 or 1250"
    } else {
        ""
    }
}

fn unknown_field(variant: &Alternative<'_>, path: &str) -> String {
    let mut known: Vec<_> = variant.properties().map(|(key, _)| key.as_str()).collect();
    known.retain(|key| !variant.refuses(key));
    known.sort_unstable();
    known.dedup();
    match known.as_slice() {
        [] if path.is_empty() && variant.refuses("") => {
            "is not a known field; this takes no arguments, so send `{}`".to_owned()
        }
        [] => "is not a known field".to_owned(),
        known => format!("is not a known field; the known fields are: {}", known.join(", ")),
    }
}
