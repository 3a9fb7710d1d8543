//! A compiled schema, which can also tell whether a value fits any one part of it.

use std::{
    collections::BTreeMap,
    ptr,
    sync::{Arc, OnceLock},
};

use jsonschema::{PatternOptions, Retrieve, ValidationOptions, Validator, json::JsonText};
use serde_json::Value;

use super::{
    lenient_formats::{is_idn_email, is_idn_hostname, is_ip, is_link, may_be_time},
    marks::{self, Mark},
    plain::{draft_of_plain, is_plain},
    set::SchemaSet,
};
use crate::protocol::json::Node;

type Options = ValidationOptions<'static, Arc<dyn Retrieve>, JsonText>;

/// Reads no file or network, checks formats, and matches patterns in linear time. The schema of a
/// handler's type has marks, and takes a link as people paste it.
pub(super) fn options(is_of_input_type: bool) -> Options {
    let options = jsonschema::options_for::<JsonText>()
        .offline()
        .should_validate_formats(true)
        .with_format("idn-email", is_idn_email)
        .with_format("idn-hostname", is_idn_hostname)
        .with_pattern_options(PatternOptions::regex());
    if !is_of_input_type {
        return options;
    }
    options
        .with_format("uri", is_link)
        .with_format("ip", is_ip)
        .with_format("partial-date-time", may_be_time)
        .with_format("partial-time", may_be_time)
        .with_keyword(marks::KEYWORD, |schema, _, _| {
            Ok(Box::new(Mark::of(schema).unwrap_or(Mark::Value)))
        })
}

pub(super) enum Checker {
    Own(Box<OwnSchema>),
    InSet(SchemaSet, usize),
}

/// It is boxed, since `parts` knows `schema` by its address.
pub(super) struct OwnSchema {
    schema: Value,
    is_of_input_type: bool,
    /// Compiled when a value first reaches it, if that is sure to work.
    whole: OnceLock<Result<Validator<JsonText>, String>>,
    /// Compiled when a part is first asked about.
    parts: OnceLock<BTreeMap<usize, Validator<JsonText>>>,
}

impl Checker {
    pub(super) fn new(schema: Value) -> Result<Self, String> {
        Self::own(schema, false)
    }

    /// For the schema of a handler's type, whose [`marks`] are enforced too.
    pub(super) fn of_input_type(mut schema: Value) -> Result<Self, String> {
        marks::mark(&mut schema);
        Self::own(schema, true)
    }

    fn own(schema: Value, is_of_input_type: bool) -> Result<Self, String> {
        let (whole, parts) = (OnceLock::new(), OnceLock::new());
        let own = Box::new(OwnSchema { schema, is_of_input_type, whole, parts });
        if !is_plain(&own.schema) {
            own.whole()?;
        }
        Ok(Self::Own(own))
    }

    pub(super) fn schema(&self) -> &Value {
        match self {
            Self::Own(own) => &own.schema,
            Self::InSet(set, index) => set.get(*index),
        }
    }

    /// What the schema's references point into.
    pub(super) fn root(&self) -> &Value {
        match self {
            Self::Own(own) => &own.schema,
            Self::InSet(set, _) => set.root(),
        }
    }

    pub(super) fn accepts(&self, node: Node<'_>) -> bool {
        match self {
            Self::Own(own) => own
                .whole()
                .inspect_err(|cause| tracing::error!(cause, "a schema accepts nothing"))
                .is_ok_and(|whole| whole.is_valid(node)),
            Self::InSet(set, index) => set.accepts(*index, node),
        }
    }

    /// Whether `node` fits `part`, which is borrowed from [`root`](Self::root).
    pub(super) fn part_accepts(&self, part: &Value, node: Node<'_>) -> bool {
        match self {
            Self::Own(own) => {
                let parts = own.parts.get_or_init(|| own.compile_parts().unwrap_or_default());
                parts.get(&address(part)).is_none_or(|validator| validator.is_valid(node))
            }
            Self::InSet(set, _) => set.part_accepts(part, node),
        }
    }
}

impl OwnSchema {
    fn whole(&self) -> Result<&Validator<JsonText>, String> {
        self.whole.get_or_init(|| self.compile_whole()).as_ref().map_err(String::clone)
    }

    fn options(&self) -> Options {
        let options = options(self.is_of_input_type);
        if is_plain(&self.schema) {
            options.with_draft(draft_of_plain(&self.schema))
        } else {
            options
        }
    }

    fn compile_whole(&self) -> Result<Validator<JsonText>, String> {
        self.options().build(&self.schema).map_err(|error| {
            let place = error.instance_path().to_string();
            let hint = match place.rsplit('/').next() {
                Some("pattern") => {
                    "; a pattern runs in linear time, so it has no look-around or back-reference"
                }
                Some("type") => {
                    "; the types are string, number, integer, boolean, array, object and null"
                }
                _ => "",
            };
            format!("is invalid at `#{place}`: {error}{hint}")
        })
    }

    fn compile_parts(&self) -> Option<BTreeMap<usize, Validator<JsonText>>> {
        let by_pointer = self.options().build_map(&self.schema).ok()?;
        let locate = |pointer: &str| {
            let part = self.schema.pointer(pointer.strip_prefix('#')?)?;
            Some((address(part), by_pointer.get(pointer)?.clone()))
        };
        Some(by_pointer.keys().filter_map(locate).collect())
    }
}

fn address(part: &Value) -> usize {
    ptr::from_ref(part).addr()
}
