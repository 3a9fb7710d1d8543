//! The object that a tool's arguments are, or its `body`.

use serde_json::{Value, json};

use super::names::ArgumentNames;
use crate::schema::{Keywords, reference};

#[derive(Default)]
pub(super) struct Arguments {
    pub(super) names: ArgumentNames,
    properties: Keywords,
    required: Vec<String>,
    /// The schema of any key that is not named. With none, such a key is refused.
    pub(super) others: Option<Value>,
}

impl Arguments {
    /// `schema` is an index, and `description` takes the place of its own.
    pub(super) fn add(
        &mut self,
        name: &str,
        schema: usize,
        description: Option<String>,
        is_required: bool,
    ) {
        let mut schema = reference(schema);
        // A parameter often shares its schema with a field that only responses have.
        schema["readOnly"] = false.into();
        description.into_iter().for_each(|text| schema["description"] = text.into());
        self.properties.insert(name.to_owned(), schema);
        self.required.extend(is_required.then(|| name.to_owned()));
    }

    pub(super) fn into_schema(self) -> Value {
        let mut schema = json!({ "type": "object" });
        schema["properties"] = self.properties.into();
        if !self.required.is_empty() {
            schema["required"] = self.required.into();
        }
        schema["additionalProperties"] = self.others.unwrap_or(false.into());
        schema
    }
}
