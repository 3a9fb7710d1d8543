//! Checks structured output before it leaves.

use jsonschema::json::JsonText;
use serde_json::{Value, json};

use super::{
    alternatives::alternatives,
    checker::Checker,
    each_subschema,
    explain::Problems,
    listed,
    publish::output::{admit_every_value, published_output},
};
use crate::protocol::{
    BoxError,
    revision::{Feature, Revision},
};

/// Before 2026-07-28, output that is not an object goes under this key of one.
pub(crate) const WRAPPER_KEY: &str = "result";

pub(crate) struct OutputSchema {
    enforced: Checker,
    published: Value,
    is_object: bool,
}

impl OutputSchema {
    pub(crate) fn derived(mut schema: Value) -> Result<Self, String> {
        admit_every_value(&mut schema);
        Self::new(published_output(&schema), schema)
    }

    pub(crate) fn given(schema: Value) -> Result<Self, String> {
        if !schema.is_object() {
            return Err("must be a JSON object".into());
        }
        Self::new(schema.clone(), schema)
    }

    fn new(published: Value, enforced: Value) -> Result<Self, String> {
        let enforced = Checker::new(enforced)?;
        Ok(Self { is_object: admits_only_objects(&published), enforced, published })
    }

    pub(crate) fn is_object(&self) -> bool {
        self.is_object
    }

    pub(crate) fn check(&self, output: &str) -> Result<(), BoxError> {
        let scan = JsonText::parse(output.as_bytes())?;
        if self.enforced.accepts(scan.root()) {
            return Ok(());
        }
        Err(Problems::find("output", &self.enforced, scan.root())
            .to_string()
            .replace("\n-", "")
            .into())
    }

    pub(crate) fn published(&self, revision: Revision) -> Value {
        if revision.has(Feature::AnyStructuredOutput) {
            listed(&self.published, revision)
        } else if self.is_object {
            // These revisions require the word, even where an `allOf` or a `$ref` implies it.
            let mut schema = listed(&self.published, revision);
            schema["type"] = "object".into();
            schema
        } else {
            self.wrapped()
        }
    }

    fn wrapped(&self) -> Value {
        let mut inner = self.published.clone();
        let mut wrapper = json!({ "type": "object", "required": [WRAPPER_KEY] });
        // A schema with an `$id` is its own root wherever it stands.
        if inner.get("$id").is_none() {
            move_references(&mut inner);
            for keyword in ["$schema", "$defs", "definitions"] {
                if let Some(value) = inner.as_object_mut().and_then(|inner| inner.remove(keyword)) {
                    wrapper[keyword] = value;
                }
            }
        }
        wrapper["properties"] = json!({ WRAPPER_KEY: inner });
        wrapper
    }
}

fn admits_only_objects(schema: &Value) -> bool {
    let others = ["null", "boolean", "integer", "number", "string", "array"];
    alternatives(schema, [schema]).iter().all(|one| others.iter().all(|name| !one.admits(name)))
}

/// Points references to the root, or into it, at its place in the wrapper.
fn move_references(schema: &mut Value) {
    let Value::Object(schema) = schema else { return };
    if let Some(Value::String(reference)) = schema.get_mut("$ref")
        && (reference == "#" || reference.starts_with("#/"))
        && !reference.starts_with("#/$defs/")
        && !reference.starts_with("#/definitions/")
    {
        reference.insert_str(1, &format!("/properties/{WRAPPER_KEY}"));
    }
    each_subschema(schema, &mut |_, subschema| move_references(subschema));
}
