//! Checks structured output before it leaves.

use jsonschema::json::JsonText;
use serde_json::{Value, json};

use super::{checker::Checker, each_subschema, explain::Problems, listed};
use crate::{BoxError, Revision, protocol::revision::Feature};

/// Before 2026-07-28, output that is not an object goes under this key of one.
pub(crate) const WRAPPER_KEY: &str = "result";

pub(crate) struct OutputSchema(Checker);

impl OutputSchema {
    pub(crate) fn new(schema: Value) -> Result<Self, String> {
        if !schema.is_object() {
            return Err("must be a JSON object".into());
        }
        Checker::new(schema).map(Self)
    }

    pub(crate) fn is_object(&self) -> bool {
        self.0.schema()["type"] == "object"
    }

    pub(crate) fn check(&self, output: &str) -> Result<(), BoxError> {
        let scan = JsonText::parse(output.as_bytes())?;
        if self.0.accepts(scan.root()) {
            return Ok(());
        }
        Err(Problems::find("output", &self.0, scan.root()).to_string().replace("\n-", "").into())
    }

    pub(crate) fn published(&self, revision: Revision) -> Value {
        if self.is_object() || revision.has(Feature::AnyStructuredOutput) {
            return listed(self.0.schema(), revision);
        }
        let mut inner = self.0.schema().clone();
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
