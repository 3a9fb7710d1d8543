//! What hosts are shown of a derived schema. Model APIs accept less than the server enforces.

use serde_json::Value;

use super::{Keywords, each_subschema, simplify::absorb, strings};

/// The input schema that is listed for a type whose arguments `enforced` checks.
pub(super) fn published_input(enforced: &Value) -> Value {
    let mut schema = enforced.clone();
    without_optional_nulls(&mut schema);
    schema
}

/// Gives each optional field its plain type, as hosts want it published.
pub(super) fn without_optional_nulls(schema: &mut Value) {
    let Value::Object(schema) = schema else { return };
    each_subschema(schema, &mut |_, subschema| without_optional_nulls(subschema));
    let required: Vec<String> = strings(schema, "required").map(str::to_owned).collect();
    let Some(Value::Object(properties)) = schema.get_mut("properties") else { return };
    for (name, property) in properties {
        if let Value::Object(property) = property
            && !required.contains(name)
        {
            remove_null(property);
        }
    }
}

fn remove_null(schema: &mut Keywords) {
    if schema.get("default").is_some_and(Value::is_null) {
        schema.remove("default");
    }
    if let Some(Value::Array(choices)) = schema.get_mut("enum") {
        choices.retain(|choice| !choice.is_null());
    }
    if let Some(Value::Array(names)) = schema.get_mut("type")
        && names.len() > 1
    {
        names.retain(|name| name != "null");
        if let [only] = names.as_slice() {
            schema["type"] = only.clone();
        }
    }
    if let Some(Value::Array(variants)) = schema.get_mut("anyOf") {
        variants.retain(|variant| variant["type"] != "null");
        if let [Value::Object(only)] = variants.as_mut_slice() {
            let mut only = std::mem::take(only);
            remove_null(&mut only);
            schema.remove("anyOf");
            absorb(schema, only);
        }
    }
}
