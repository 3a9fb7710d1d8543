//! Caches the alternatives for each place in a value, such as `items[].name`, so that the elements
//! of an array do not each expand the same schema.

use std::{
    borrow::Cow,
    cell::{Cell, RefCell},
    ptr,
    rc::Rc,
};

use serde_json::Value;

use super::alternatives::{Alternative, alternatives, alternatives_within};

/// The cache's limits, in all and below one place. A client can make any number of places in a map
/// or a recursive type, so past these they are computed each time.
const MAX_KEPT: usize = 1024;
const MAX_KEPT_WITHIN: usize = 64;

/// The places of one schema.
pub(super) struct Places<'s> {
    pub(super) schema: &'s Value,
    kept: Cell<usize>,
}

pub(super) struct Place<'s> {
    pub(super) options: Vec<Alternative<'s>>,
    pub(super) is_root: bool,
    within: RefCell<Vec<Within<'s>>>,
}

/// The way from an object or an array to a value in it.
#[derive(PartialEq)]
pub(super) enum Step<'k> {
    Member(Cow<'k, str>),
    Element(usize),
}

struct Within<'s> {
    variants: Vec<*const Alternative<'s>>,
    step: Step<'static>,
    place: Rc<Place<'s>>,
}

impl<'s> Places<'s> {
    pub(super) fn of(schema: &'s Value) -> Self {
        Self { schema, kept: Cell::new(0) }
    }

    /// The place of a whole value, which `schema` describes.
    pub(super) fn start(&self, schema: &'s Value) -> Place<'s> {
        let options = alternatives(self.schema, [schema]);
        Place { options, is_root: true, within: RefCell::default() }
    }

    /// The place that `step` leads to from `variants`, which are among the options of `outer`.
    pub(super) fn within(
        &self,
        outer: &Place<'s>,
        variants: &[&Alternative<'s>],
        step: Step<'_>,
    ) -> Rc<Place<'s>> {
        let addresses = || variants.iter().map(|variant| ptr::from_ref(*variant));
        let mut kept = outer.within.borrow_mut();
        let is_same =
            |one: &&Within<'s>| one.step == step && one.variants.iter().copied().eq(addresses());
        if let Some(known) = kept.iter().find(is_same) {
            return known.place.clone();
        }
        let from = variants.iter().copied();
        let (options, step) = match step {
            Step::Member(key) => (
                alternatives_within(self.schema, from, |variant| variant.member(&key)),
                Step::Member(key.into_owned().into()),
            ),
            Step::Element(at) => {
                (alternatives_within(self.schema, from, |one| one.element(at)), Step::Element(at))
            }
        };
        let place = Rc::new(Place { options, is_root: false, within: RefCell::default() });
        if kept.len() < MAX_KEPT_WITHIN && self.kept.get() < MAX_KEPT {
            self.kept.set(self.kept.get() + 1);
            kept.push(Within { variants: addresses().collect(), step, place: place.clone() });
        }
        place
    }
}

impl<'s> Place<'s> {
    /// The options that a value of this type can satisfy.
    pub(super) fn admitting(&self, name: &str) -> impl Iterator<Item = &Alternative<'s>> {
        self.options.iter().filter(move |alternative| alternative.admits(name))
    }

    /// Whether the schema allows a value here, but not one of this type.
    pub(super) fn rules_out(&self, name: &str) -> bool {
        !self.options.is_empty() && !self.admits(name)
    }

    pub(super) fn is_clearable(&self) -> bool {
        self.options.iter().any(Alternative::clears)
    }

    pub(super) fn admits(&self, name: &str) -> bool {
        self.admitting(name).next().is_some()
    }
}
