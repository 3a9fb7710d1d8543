//! Checks arguments against their schema, and reads them into the handler's type.

use std::{any::TypeId, fmt, ptr};

use bytes::Bytes;
use jsonschema::json::{Node as _, Object as _};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{
    Keywords,
    alternatives::NULL_CLEARS,
    checker::Checker,
    derive::Derived,
    each_subschema,
    explain::Problems,
    listed,
    marks::{ROUNDED, unmark},
    mirror::Mirrors,
    numbers::is_rounded_in_value,
    paths::{Position, find},
    properties,
    publish::{published_input, without_optional_nulls},
    repair::{Repaired, has_whole_float, repair},
    set::SchemaSet,
    simplify::add_description,
    strings,
    typed::{self, ReadPlan, SchemaKind, has_part},
    types,
};
use crate::protocol::{
    json::{self, Node, Writer},
    revision::Revision,
    scan::scan,
};

/// What an error message calls the arguments as a whole.
pub(super) const WHOLE: &str = "arguments";

pub(crate) const NO_ARGUMENTS: Bytes = Bytes::from_static(b"{}");

/// How a derived schema is made and enforced.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct InputRules {
    pub(crate) repair: bool,
    pub(crate) refuse_unknown: bool,
    /// The whole of the arguments may be left out.
    pub(crate) optional: bool,
}

/// Why the arguments could not be read, by whose mistake it is.
pub(crate) enum ReadError {
    /// The client's mistake. The client is told this text.
    Arguments(String),
    /// The program's mistake: its type cannot be read safely.
    Type(String),
}

pub(crate) struct InputSchema {
    pub(crate) published: Value,
    /// What is listed in place of `published`, for a schema of a set.
    listed_text: Option<Box<str>>,
    /// What arguments are validated against. Unlike `published`, it admits `null` where the Rust
    /// type takes it, and keeps the required fields of `optional` arguments.
    enforced: Checker,
    pub(crate) mirrors: Mirrors,
    repair: bool,
    optional: bool,
    /// The type that the schema is derived from, and how to read it. None for a run-time tool.
    plan: Option<(TypeId, ReadPlan)>,
    /// Whether a `5.0` for an integer could reach the handler with no error from serde.
    hides_whole_floats: bool,
    /// The root's fields, as its struct declares them.
    order: &'static [&'static str],
}

impl InputSchema {
    pub(crate) fn derived(derived: Derived, rules: InputRules) -> Result<Self, String> {
        let mut enforced = derived.input(rules.refuse_unknown)?;
        let schema_kind = if rules.refuse_unknown { SchemaKind::Closed } else { SchemaKind::Open };
        let (plan, findings) = ReadPlan::new(derived, &enforced, schema_kind)?;
        // With no repair, `null` is refused for an optional field.
        if rules.repair && !findings.clearable.is_empty() {
            say_that_null_clears(&mut enforced, &findings.clearable);
        }
        let mut unmarked = enforced.clone();
        unmark(&mut unmarked);
        let mut published = published_input(unmarked);
        if !rules.repair {
            without_optional_nulls(&mut enforced);
        }
        if rules.optional {
            published.as_object_mut().map(|root| root.remove("required"));
        }
        Ok(Self {
            optional: rules.optional,
            order: findings.order,
            plan: Some((derived.type_id, plan)),
            hides_whole_floats: plan.is_copied && has_integers(&enforced),
            ..Self::new(published, Checker::of_input_type(enforced)?, rules.repair)?
        })
    }

    pub(crate) fn given(schema: Value, repair: bool) -> Result<Self, String> {
        check_root(&schema)?;
        Ok(Self {
            hides_whole_floats: has_integers(&schema),
            ..Self::new(schema.clone(), Checker::new(schema)?, repair)?
        })
    }

    pub(crate) fn in_set(
        listed: &str,
        set: SchemaSet,
        index: usize,
        repair: bool,
    ) -> Result<Self, String> {
        let scan = scan(listed.as_bytes()).map_err(|cause| format!("is no JSON: {cause}"))?;
        let outline = outline(scan.root());
        check_root(&outline).and(check_root(set.get(index)))?;
        let mut schema = Self::new(outline, Checker::InSet(set, index), repair)?;
        if Mirrors::may_be_in(scan.root()) {
            schema.mirrors = Mirrors::find(&scan.root().to_value())?;
        }
        // In valid JSON, a bare line break can only be white space.
        Ok(Self { listed_text: Some(listed.replace(['\n', '\r'], " ").into()), ..schema })
    }

    fn new(published: Value, enforced: Checker, repair: bool) -> Result<Self, String> {
        Ok(Self {
            enforced,
            mirrors: Mirrors::find(&published)?,
            published,
            listed_text: None,
            repair,
            optional: false,
            plan: None,
            hides_whole_floats: false,
            order: &[],
        })
    }

    pub(crate) fn root(&self) -> &Keywords {
        self.published.as_object().expect("each constructor requires an object")
    }

    /// The schema with every constraint, some of which `published` has only in words.
    pub(crate) fn exact(&self) -> Value {
        let mut schema = self.enforced.schema().clone();
        unmark(&mut schema);
        without_optional_nulls(&mut schema);
        schema
    }

    pub(crate) fn requires(&self, field: &str) -> bool {
        strings(self.root(), "required").any(|required| required == field)
    }

    /// The root's properties, in the order of its struct where serde tells it.
    pub(crate) fn fields(&self) -> Vec<(&String, &Value)> {
        self.fields_of(self.root())
    }

    fn fields_of<'s>(&self, root: &'s Keywords) -> Vec<(&'s String, &'s Value)> {
        let mut fields: Vec<_> = properties(root).collect();
        fields.sort_by_key(|(name, _)| self.order.iter().position(|declared| declared == name));
        fields
    }

    /// Writes the schema as `revision` can list it. Hosts show, and models fill, fields in order.
    pub(crate) fn write(&self, out: &mut Writer, revision: Revision) {
        if let Some(text) = &self.listed_text {
            out.raw(text.as_bytes());
            return;
        }
        let root = json::object(listed(&self.published, revision));
        out.raw("{");
        for (keyword, value) in &root {
            out.element().string(keyword).raw(":");
            if keyword == "properties" {
                out.raw("{").fields(self.fields_of(&root)).raw("}");
            } else {
                out.value(value);
            }
        }
        out.raw("}");
    }

    /// Gives the text that the handler may read: `text` itself, or its repair. `node` is its scan.
    pub(crate) fn check(&self, node: Node<'_>, text: Bytes) -> Result<Bytes, String> {
        if !self.accepts(node) {
            match self.repair.then(|| repair(&self.enforced, node)) {
                Some(repaired) if repaired.is_changed => self.check_mended(node, repaired),
                _ => Err(self.explain(node)),
            }
        } else if self.hides_whole_floats && has_whole_float(node) {
            let mut repaired = repair(&self.enforced, node);
            // With no repair, a run-time tool gets the text as it was sent.
            if !self.repair && self.plan.is_none() {
                repaired.text = text;
            }
            self.check_mended(node, repaired)
        } else {
            self.check_valid(node).map(|()| text)
        }
    }

    /// As [`check`](Self::check), for text that has not been scanned.
    pub(crate) fn check_text(&self, text: impl Into<Bytes>) -> Result<Bytes, String> {
        let text = text.into();
        self.check(scan(&text).map_err(unreadable)?.root(), text.clone())
    }

    /// Reads text that passed [`check`](Self::check), as any type that middleware asks for.
    pub(crate) fn read<T: DeserializeOwned>(&self, text: &[u8]) -> Result<T, String> {
        self.read_or_mend(text, |text| typed::read_unaudited(self.enforced.schema(), text))
    }

    /// As [`read`](Self::read), for the handler: it gets every value, or the call fails.
    pub(crate) fn read_all<T>(&self, text: &[u8]) -> Result<T, ReadError>
    where
        T: DeserializeOwned + JsonSchema + 'static,
    {
        let read = match &self.plan {
            Some((own, plan)) if *own == TypeId::of::<T>() => {
                self.read_or_mend(text, |text| plan.read(&self.enforced, text))
            }
            _ if TypeId::of::<T>() == TypeId::of::<Value>() => self.read(text),
            _ => {
                let (plan, checker) = &*typed::for_run_time_tool::<T>().map_err(ReadError::Type)?;
                self.read_or_mend(text, |text| plan.read(checker, text))
            }
        };
        read.map_err(ReadError::Arguments)
    }

    /// Some valid values fail only in serde: `5.0` for an integer, or a blank for a format that only
    /// the Rust type knows. Only then are they worth mending.
    fn read_or_mend<T>(
        &self,
        text: &[u8],
        read: impl Fn(&[u8]) -> Result<T, String>,
    ) -> Result<T, String> {
        read(text).or_else(|error| {
            let scan = scan(text).map_err(unreadable)?;
            match self.repair.then(|| repair(&self.enforced, scan.root())) {
                Some(repaired) if repaired.is_changed => {
                    read(&self.check_mended(scan.root(), repaired)?)
                }
                _ => Err(error),
            }
        })
    }

    fn accepts(&self, node: Node<'_>) -> bool {
        let is_left_out = || node.as_object().is_some_and(|members| members.len() == 0);
        self.enforced.accepts(node) || (self.optional && is_left_out())
    }

    /// Checks what the validator does not, in arguments that it accepts.
    fn check_valid(&self, node: Node<'_>) -> Result<(), String> {
        match &self.plan {
            Some((_, plan)) => plan.check_cost(node),
            // The schema has no marks, and the handler most likely takes a `Value`.
            None => refuse_rounded(node, find(node, &is_rounded_in_value).map(Position::of)),
        }
    }

    fn check_mended(&self, sent: Node<'_>, repaired: Repaired) -> Result<Bytes, String> {
        let Repaired { text, rounded, .. } = repaired;
        let scan = scan(&text).map_err(unreadable)?;
        // A proxy may have acted on a mirrored value already.
        let is_allowed = self.mirrors.are_equal(sent, scan.root());
        if is_allowed && self.accepts(scan.root()) {
            refuse_rounded(sent, rounded)?;
            return self.check_valid(scan.root()).map(|()| text.clone());
        }
        Err(self.explain(if is_allowed { scan.root() } else { sent }))
    }

    fn explain(&self, wrong: Node<'_>) -> String {
        Problems::find(WHOLE, &self.enforced, wrong).to_string()
    }
}

/// All that is read of a listed schema: its type, and its fields' names. As a whole tree, it would
/// take ten times the memory of its text.
fn outline(schema: Node<'_>) -> Value {
    let fields = json::member(schema, "properties").into_iter().flat_map(json::members);
    let names: Keywords = fields.map(|(name, _)| (name.into(), true.into())).collect();
    let kind = json::member(schema, "type").and_then(|kind| kind.as_string());
    serde_json::json!({ "type": kind, "properties": names })
}

fn check_root(schema: &Value) -> Result<(), String> {
    let is_object = schema["type"] == "object";
    is_object.then_some(()).ok_or_else(|| r#"must have "type": "object" at its root"#.into())
}

pub(super) fn unreadable(cause: impl fmt::Display) -> String {
    format!("Invalid {WHOLE}: {cause}")
}

fn refuse_rounded(root: Node<'_>, rounded: Option<Position>) -> Result<(), String> {
    let Some(number) = rounded else { return Ok(()) };
    let mut problems = Problems::new(WHOLE);
    problems.push(&number.path_from(root), ROUNDED);
    Err(problems.to_string())
}

fn has_integers(schema: &Value) -> bool {
    has_part(schema, &|part| part.as_object().into_iter().flat_map(types).any(|it| it == "integer"))
}

/// An optional field is published with its plain type, so only its description can say this.
fn say_that_null_clears(schema: &mut Value, fields: &[*const Value]) {
    let is_field = fields.contains(&ptr::from_ref(schema));
    let Value::Object(schema) = schema else { return };
    each_subschema(schema, &mut |_, subschema| say_that_null_clears(subschema, fields));
    let description = schema.get("description").and_then(Value::as_str);
    if is_field && description.is_none_or(|it| !it.contains(NULL_CLEARS)) {
        add_description(schema, NULL_CLEARS);
    }
}

impl fmt::Debug for InputSchema {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.published.fmt(f)
    }
}
