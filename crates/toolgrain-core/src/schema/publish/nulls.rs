//! Optional fields, which hosts want to see with their plain type.

use serde_json::Value;

use crate::schema::{Keywords, each_subschema, simplify::absorb, strings};

/// Takes `null` out of the type of each optional field, at every depth.
pub(in crate::schema) fn without_optional_nulls(schema: &mut Value) {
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
