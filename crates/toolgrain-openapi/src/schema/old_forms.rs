//! What OpenAPI 3.0, older drafts and careless documents write in place of JSON Schema 2020-12.

use std::mem;

use serde_json::{Value, json};

use super::{Keywords, UNCHECKED_FORMAT, add_sentence, type_value, types};

pub(super) fn push(schema: &mut Keywords, keyword: &str, item: Value) {
    match schema.get_mut(keyword) {
        Some(Value::Array(items)) => items.push(item),
        _ => _ = schema.insert(keyword.into(), json!([item])),
    }
}

/// Generators write `{"nullable": true}` as a part of its own, since nothing may stand beside a 3.0 `$ref`.
pub(super) fn says_only_nullable(schema: &Value) -> bool {
    let is_remark = |keyword: &String| ["nullable", "description", "title"].contains(&&**keyword);
    schema["nullable"] == true && schema.as_object().is_some_and(|it| it.keys().all(is_remark))
}

pub(super) fn take_nullable(schema: &mut Keywords) -> bool {
    let parts = schema.get("allOf").and_then(Value::as_array);
    parts.is_some_and(|parts| parts.iter().any(says_only_nullable))
        | (schema.remove("nullable") == Some(true.into()))
}

pub(super) fn with_null(mut schema: Keywords) -> Value {
    if ["$ref", "allOf", "anyOf", "not", "const"].iter().any(|it| schema.contains_key(*it)) {
        let mut outer = json!({});
        for keyword in ["description", "default", "readOnly", "writeOnly", "deprecated"] {
            schema.remove(keyword).into_iter().for_each(|value| outer[keyword] = value);
        }
        outer["anyOf"] = json!([schema, { "type": "null" }]);
        return outer;
    }
    if let Some(mut names) = types(&schema) {
        names.retain(|name| *name != "null");
        names.push("null");
        let names = type_value(&names);
        schema.insert("type".into(), names);
    }
    if schema.get("enum").and_then(Value::as_array).is_some_and(|it| !it.contains(&Value::Null)) {
        push(&mut schema, "enum", Value::Null);
    }
    schema.into()
}

/// Those of OpenAPI 3.0, and of the drafts and Swagger before it.
pub(super) fn rewrite_old_forms(schema: &mut Keywords) {
    for (exclusive, bound) in [("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")] {
        if schema.get(exclusive) == Some(&true.into()) {
            let bound = schema.remove(bound).unwrap_or_default();
            schema.insert(exclusive.into(), bound);
        }
    }
    if let Some(tuple @ Value::Array(_)) = schema.get_mut("items") {
        let tuple = mem::take(tuple);
        schema.insert("prefixItems".into(), tuple);
    }
    if schema.get("type").is_some_and(|name| name == "file") {
        schema.insert("type".into(), "string".into());
        schema.insert("format".into(), "binary".into());
    }
    match schema.get("format").and_then(Value::as_str) {
        // APIs use these loosely: `30s` for a duration, and a path for a URI.
        Some("duration" | "hostname" | "iri" | "regex" | "time" | "uri" | "uri-reference") => {
            let format = schema.remove("format").unwrap_or_default();
            schema.insert(UNCHECKED_FORMAT.into(), format);
        }
        Some("password") => _ = schema.remove("format"),
        Some("byte") => {
            schema.insert("format".into(), "base64".into());
            schema.insert("contentEncoding".into(), "base64".into());
        }
        _ => {}
    }
}

/// A discriminator's mapping is often the only place that says which tag each variant has.
pub(super) fn add_tags(schema: &mut Keywords) {
    let discriminator = schema.remove("discriminator").unwrap_or_default();
    let (Some(tag), Some(mapping)) =
        (discriminator["propertyName"].as_str(), discriminator["mapping"].as_object())
    else {
        return;
    };
    let unions = schema.iter_mut().filter(|(keyword, _)| matches!(&***keyword, "oneOf" | "anyOf"));
    for variant in unions.filter_map(|(_, variants)| variants.as_array_mut()).flatten() {
        let Some(target) = variant["$ref"].as_str() else { continue };
        let is_target = |to: &str| to == target || Some(to) == target.rsplit('/').next();
        let mapped = mapping.iter().filter(|(_, to)| to.as_str().is_some_and(is_target));
        let names: Vec<_> = mapped.map(|(name, _)| name).collect();
        // A mapping's keys are strings even where the tags are numbers or booleans.
        let is_text = |name: &&String| serde_json::from_str::<Value>(name).is_err();
        if !names.is_empty() && names.iter().all(is_text) {
            let tag_schema = json!({ "enum": names });
            *variant =
                json!({ "$ref": target, "properties": { tag: tag_schema }, "required": [tag] });
        }
    }
}

/// Documents list `1` for a string, `"1"` for an integer, and an array's choices on the array itself.
/// Taken at their word, they would accept nothing.
pub(super) fn fit_values_to_type(schema: &mut Keywords) {
    let Some(names) = types(schema) else { return };
    let fits = |value: &Value| {
        let name = match value {
            Value::Null => "null",
            Value::Bool(_) => "boolean",
            Value::Number(_) if names.contains(&"integer") => "integer",
            Value::Number(_) => "number",
            Value::String(_) => "string",
            Value::Array(_) => "array",
            Value::Object(_) => "object",
        };
        names.contains(&name)
    };
    let fitted = |value: &Value| match value {
        _ if fits(value) => Some(value.clone()),
        Value::Bool(_) | Value::Number(_) => Some(value.to_string().into()).filter(fits),
        Value::String(text) => serde_json::from_str(text).ok().filter(fits),
        _ => None,
    };
    // YAML reads `1.10` as 1.1, so the string that was meant is lost.
    let is_lost = |value: &Value| value.is_f64() && !fits(value);
    let default = schema.get("default").filter(|it| !is_lost(it)).and_then(fitted);
    let choices = schema.get("enum").and_then(Value::as_array);
    let are_lost = choices.is_some_and(|all| all.iter().any(is_lost));
    let choices = choices.map(|all| all.iter().filter_map(fitted).collect::<Vec<_>>());
    schema.remove("default");
    schema.extend(default.map(|default| ("default".to_owned(), default)));
    match (choices, schema.remove("enum")) {
        _ if are_lost => {}
        (Some(choices), _) if !choices.is_empty() => {
            _ = schema.insert("enum".into(), choices.into())
        }
        (_, Some(unfit)) => add_sentence(schema, &format!("Its values are among {unfit}.")),
        _ => {}
    }
}
