//! A `readOnly` field that is `required` is required only in responses.

use serde_json::Value;

use super::{Schemas, old_forms::push, referenced, view::Direction};

/// A part that is copied may refer to others that are copied too, down to this depth.
const MAX_COPIED_DEPTH: usize = 6;

impl Schemas<'_> {
    pub(super) fn stop_requiring_read_only(&mut self) {
        for index in 0..self.converted.len() {
            let mut schema = self.converted[index].clone();
            self.unrequire_within(&mut schema);
            self.converted[index] = schema;
        }
    }

    fn unrequire_within(&self, schema: &mut Value) {
        if schema.get("required").or(schema.get("allOf")).is_some() {
            let view = self.view([&*schema]);
            let is_read_only =
                |name: &&str| !self.view(view.field(name)).is_sent_in(Direction::Request);
            let names: Vec<_> = view.required().filter(is_read_only).map(Value::from).collect();
            if !names.is_empty() {
                self.unrequire(schema, &names, 0);
            }
        }
        for (keyword, value) in schema.as_object_mut().into_iter().flatten() {
            match (keyword.as_str(), value) {
                ("properties" | "patternProperties" | "dependentSchemas", Value::Object(named)) => {
                    named.values_mut().for_each(|part| self.unrequire_within(part));
                }
                ("allOf" | "anyOf" | "prefixItems", Value::Array(listed)) => {
                    listed.iter_mut().for_each(|part| self.unrequire_within(part));
                }
                ("items" | "contains" | "additionalProperties" | "then" | "else", part) => {
                    self.unrequire_within(part)
                }
                _ => {}
            }
        }
    }

    /// One part of an `allOf` may require what another marks `readOnly`.
    fn unrequire(&self, schema: &mut Value, names: &[Value], depth: usize) {
        let Value::Object(schema) = schema else { return };
        if let Some(Value::Array(required)) = schema.get_mut("required") {
            required.retain(|name| !names.contains(name));
        }
        // Others may need such a part as it is, so this one gets a copy.
        let target = referenced(schema).map(|index| self.get(index)).filter(|target| {
            let view = self.view([*target]);
            let stays_required = |name| self.view(view.field(name)).is_sent_in(Direction::Request);
            depth < MAX_COPIED_DEPTH
                && view
                    .required()
                    .any(|name| names.iter().any(|it| it == name) && stays_required(name))
        });
        if let Some(target) = target {
            schema.remove("$ref");
            push(schema, "allOf", target.clone());
        }
        if let Some(Value::Array(parts)) = schema.get_mut("allOf") {
            parts.iter_mut().for_each(|part| self.unrequire(part, names, depth + 1));
        }
    }
}
