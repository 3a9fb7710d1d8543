//! A `readOnly` field that is `required` is required only in responses.

use serde_json::Value;

use super::{Schemas, view::Direction};

impl Schemas<'_> {
    pub(super) fn stop_requiring_read_only(&mut self) {
        for index in 0..self.converted.len() {
            let mut schema = self.converted[index].clone();
            self.release_within(&mut schema);
            self.converted[index] = schema;
        }
    }

    fn release_within(&self, schema: &mut Value) {
        if schema.get("required").or(schema.get("allOf")).is_some() {
            let view = self.view([&*schema]);
            let is_read_only = |name: &&str| !self.view(view.field(name)).goes(Direction::Request);
            let names: Vec<_> = view.required().filter(is_read_only).map(Value::from).collect();
            release(schema, &names);
        }
        for (keyword, value) in schema.as_object_mut().into_iter().flatten() {
            match (keyword.as_str(), value) {
                ("properties" | "patternProperties", Value::Object(named)) => {
                    named.values_mut().for_each(|part| self.release_within(part));
                }
                ("allOf" | "anyOf" | "prefixItems", Value::Array(listed)) => {
                    listed.iter_mut().for_each(|part| self.release_within(part));
                }
                ("items" | "additionalProperties", part) => self.release_within(part),
                _ => {}
            }
        }
    }
}

/// One part of an `allOf` may require what another declares.
fn release(schema: &mut Value, names: &[Value]) {
    if let Some(Value::Array(required)) = schema.get_mut("required") {
        required.retain(|name| !names.contains(name));
    }
    if let Some(Value::Array(parts)) = schema.get_mut("allOf") {
        parts.iter_mut().for_each(|part| release(part, names));
    }
}
