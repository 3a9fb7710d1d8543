//! Checks arguments against their schema, and reads them into the handler's type.

use std::fmt;

use bytes::Bytes;
use jsonschema::json::{Node as _, Object as _};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{
    Keywords,
    checker::Checker,
    derive::Derived,
    explain::Problems,
    hazards::Hazards,
    listed,
    mirror::Mirrors,
    properties,
    publish::{published_input, without_optional_nulls},
    repair::{Repaired, repair},
    strings,
};
use crate::protocol::{
    json::{self, Node, Writer},
    panic::catch,
    revision::Revision,
    scan::scan,
};

/// What a model is told that the whole of its input is called.
const WHOLE: &str = "arguments";

pub(crate) const NO_ARGUMENTS: Bytes = Bytes::from_static(b"{}");

/// How a derived schema is made and enforced.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct InputRules {
    pub(crate) repair: bool,
    pub(crate) refuse_unknown: bool,
    /// The whole of the arguments may be left out.
    pub(crate) optional: bool,
}

pub(crate) struct InputSchema {
    pub(crate) published: Value,
    /// Differs from `published` in admitting `null` where the Rust type takes it, and in what
    /// `optional` arguments require once there are any.
    enforced: Checker,
    pub(crate) mirrors: Mirrors,
    repair: bool,
    optional: bool,
    hazards: Hazards,
    /// The root's fields, as its struct declares them.
    order: &'static [&'static str],
}

impl InputSchema {
    pub(crate) fn derived(derived: Derived, rules: InputRules) -> Result<Self, String> {
        let mut enforced = derived.input(rules.refuse_unknown)?;
        let reads_on = |text: &str| catch(|| (derived.reads_on)(text)).unwrap_or(true);
        let hazards = Hazards::of_type(&enforced, &reads_on);
        let mut published = published_input(&enforced);
        if !rules.repair {
            without_optional_nulls(&mut enforced);
        }
        if rules.optional {
            published.as_object_mut().map(|root| root.remove("required"));
        }
        Ok(Self {
            optional: rules.optional,
            order: catch(derived.fields).unwrap_or_default(),
            hazards,
            ..Self::new(published, enforced, rules.repair)?
        })
    }

    pub(crate) fn given(schema: Value, repair: bool) -> Result<Self, String> {
        if schema["type"] != "object" {
            return Err(r#"must have "type": "object" at its root"#.into());
        }
        let hazards = if repair { Hazards::of_untyped(&schema) } else { Hazards::default() };
        Ok(Self { hazards, ..Self::new(schema.clone(), schema, repair)? })
    }

    fn new(published: Value, enforced: Value, repair: bool) -> Result<Self, String> {
        Ok(Self {
            enforced: Checker::new(enforced)?,
            mirrors: Mirrors::find(&published)?,
            published,
            repair,
            optional: false,
            hazards: Hazards::default(),
            order: &[],
        })
    }

    pub(crate) fn root(&self) -> &Keywords {
        self.published.as_object().expect("both constructors require an object")
    }

    /// The schema with every constraint, some of which `published` has only in words.
    pub(crate) fn exact(&self) -> Value {
        let mut schema = self.enforced.schema().clone();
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
            match self.repair.then(|| repair(Some(&self.enforced), node)) {
                Some(Repaired { text, is_changed: true }) => self.check_mended(node, text),
                _ => Err(self.explain(node)),
            }
        } else if self.hazards.are_misleading(node) {
            self.mend(node, true)
        } else {
            self.hazards.check_cost(node).map(|()| text)
        }
    }

    /// As [`check`](Self::check), for text that has not been scanned.
    pub(crate) fn check_text(&self, text: impl Into<Bytes>) -> Result<Bytes, String> {
        let text = text.into();
        self.check(scan(&text).map_err(unreadable)?.root(), text.clone())
    }

    /// Reads text that passed [`check`](Self::check).
    pub(crate) fn read<T: DeserializeOwned>(&self, text: &[u8]) -> Result<T, String> {
        let string = simdutf8::basic::from_utf8(text).map_err(unreadable)?;
        serde_json::from_str(string).or_else(|_| {
            // Valid text can still trip serde, with `5.0` or a repeated key.
            let mended = self.mend(scan(text).map_err(unreadable)?.root(), self.repair)?;
            serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_slice(&mended))
                .map_err(|error| explain_serde(&error))
        })
    }

    fn accepts(&self, node: Node<'_>) -> bool {
        let is_left_out = || node.as_object().is_some_and(|members| members.len() == 0);
        self.enforced.accepts(node) || (self.optional && is_left_out())
    }

    /// Valid text for what was `sent`, with the last of two equal keys, as the validator took it.
    fn mend(&self, sent: Node<'_>, may_repair: bool) -> Result<Bytes, String> {
        let guide = may_repair.then_some(&self.enforced);
        self.check_mended(sent, repair(guide, sent).text)
    }

    fn check_mended(&self, sent: Node<'_>, text: Bytes) -> Result<Bytes, String> {
        let scan = scan(&text).map_err(unreadable)?;
        // A proxy may have acted on a mirrored value already.
        let is_allowed = self.mirrors.are_equal(sent, scan.root());
        if is_allowed && self.accepts(scan.root()) {
            return self.hazards.check_cost(scan.root()).map(|()| text.clone());
        }
        Err(self.explain(if is_allowed { scan.root() } else { sent }))
    }

    fn explain(&self, wrong: Node<'_>) -> String {
        Problems::find(WHOLE, &self.enforced, wrong).to_string()
    }
}

fn unreadable(cause: impl fmt::Display) -> String {
    format!("Invalid {WHOLE}: {cause}")
}

/// The text for arguments that fit the schema, but not the Rust type.
fn explain_serde(error: &serde_path_to_error::Error<serde_json::Error>) -> String {
    let path =
        if error.path().iter().len() == 0 { String::new() } else { error.path().to_string() };
    // The position is one in the mended text, which the model never saw.
    let cause = error.inner().to_string();
    let position = format!(" at line {} column {}", error.inner().line(), error.inner().column());
    let mut problems = Problems::new(WHOLE);
    problems.push(&path, &format!("is wrong: {}", cause.trim_end_matches(&position)));
    problems.to_string()
}

impl fmt::Debug for InputSchema {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.published.fmt(f)
    }
}
