//! JSON Schemas: deriving them, enforcing them, repairing arguments and explaining failures.

mod checker;
pub(crate) mod derive;
mod describe;
mod explain;
mod hazards;
pub(crate) mod input;
pub(crate) mod mirror;
pub(crate) mod no_arguments;
mod order;
pub(crate) mod output;
mod places;
mod publish;
pub(crate) mod readings;
mod repair;
mod simplify;

use serde_json::{Map, Value};

use crate::protocol::revision::Revision;

/// A schema that is an object, as opposed to `true` or `false`.
pub(crate) type Keywords = Map<String, Value>;

/// Keywords whose subschemas describe the same value as the schema that holds them.
const IN_PLACE: [&str; 7] = ["allOf", "anyOf", "oneOf", "not", "if", "then", "else"];

/// Visits the schemas directly inside `schema`, each with the keyword that holds it.
fn each_subschema(schema: &mut Keywords, visit: &mut impl FnMut(&str, &mut Value)) {
    for (keyword, value) in schema {
        match (keyword.as_str(), value) {
            (
                "properties" | "patternProperties" | "dependentSchemas" | "$defs" | "definitions",
                Value::Object(named),
            ) => named.values_mut().for_each(|subschema| visit(keyword, subschema)),
            ("allOf" | "anyOf" | "oneOf" | "prefixItems" | "items", Value::Array(listed)) => {
                listed.iter_mut().for_each(|subschema| visit(keyword, subschema));
            }
            (
                "items"
                | "additionalItems"
                | "unevaluatedItems"
                | "contains"
                | "not"
                | "if"
                | "then"
                | "else"
                | "additionalProperties"
                | "unevaluatedProperties"
                | "propertyNames",
                subschema,
            ) => visit(keyword, subschema),
            _ => {}
        }
    }
}

/// The names in a schema's `type`.
fn types(schema: &Keywords) -> impl Iterator<Item = &str> + Clone {
    let listed = match schema.get("type") {
        Some(Value::Array(names)) => names.as_slice(),
        Some(name) => std::slice::from_ref(name),
        None => &[],
    };
    listed.iter().filter_map(Value::as_str)
}

/// The strings in the array under `keyword`.
pub(crate) fn strings<'s>(
    schema: &'s Keywords,
    keyword: &str,
) -> impl Iterator<Item = &'s str> + use<'s> {
    schema.get(keyword).and_then(Value::as_array).into_iter().flatten().filter_map(Value::as_str)
}

/// The named properties of an object's schema.
pub(crate) fn properties(schema: &Keywords) -> impl Iterator<Item = (&String, &Value)> {
    schema.get("properties").and_then(Value::as_object).into_iter().flatten()
}

/// Spells a boolean schema as an object, which more hosts and the older revisions require.
fn spell_out(schema: &mut Value) {
    match schema {
        Value::Bool(true) => *schema = serde_json::json!({}),
        Value::Bool(false) => *schema = serde_json::json!({ "not": {} }),
        _ => {}
    }
}

/// A tool's schema as `revision` can list it.
fn listed(schema: &Value, revision: Revision) -> Value {
    let mut schema = schema.clone();
    if revision.has_handshake()
        && let Some(Value::Object(properties)) = schema.get_mut("properties")
    {
        properties.values_mut().for_each(spell_out);
    }
    schema
}
