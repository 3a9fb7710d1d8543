//! From a schema as real documents write it to one that every validator and host can read.
//!
//! A keyword that is unknown or malformed is dropped, which leaves its check to the API.

use std::mem;

use serde_json::{Number, Value, json};

use super::{Keywords, REFERENCE_PREFIX, Schemas, add_sentence, type_value, types};

const TYPES: [&str; 7] = ["string", "number", "integer", "boolean", "array", "object", "null"];

impl Schemas<'_> {
    /// `owner` is the index of the schema that this one is, or is inside.
    pub(super) fn convert(&mut self, schema: Value, owner: usize) -> Result<Value, String> {
        let mut written = match schema {
            Value::Object(keywords) => keywords,
            Value::Bool(false) => return Ok(json!({ "not": {} })),
            _ => return Ok(json!({})),
        };
        let is_nullable = take_nullable(&mut written);
        rewrite_old_forms(&mut written);
        add_tags(&mut written);
        let mut schema = Keywords::new();
        for (keyword, value) in written {
            if let Some(value) = self.convert_keyword(&keyword, value, owner)? {
                schema.insert(keyword, value);
            }
        }
        self.patterns.describe_unusable(&mut schema);
        fit_values_to_type(&mut schema);
        // Real variants often overlap, and the API tells them apart in ways of its own.
        if let Some(variants) = schema.remove("oneOf") {
            match schema.contains_key("anyOf") {
                true => push(&mut schema, "allOf", json!({ "anyOf": variants })),
                false => _ = schema.insert("anyOf".into(), variants),
            }
        }
        Ok(if is_nullable { with_null(schema) } else { schema.into() })
    }

    fn convert_keyword(
        &mut self,
        keyword: &str,
        value: Value,
        owner: usize,
    ) -> Result<Option<Value>, String> {
        Ok(Some(match (keyword, value) {
            ("$ref", Value::String(target)) => {
                format!("{REFERENCE_PREFIX}{}", self.follow(&target, owner)?).into()
            }
            ("additionalProperties", flag @ Value::Bool(_)) => flag,
            (
                "items"
                | "additionalProperties"
                | "propertyNames"
                | "contains"
                | "not"
                | "if"
                | "then"
                | "else",
                schema @ (Value::Object(_) | Value::Bool(_)),
            ) => self.convert(schema, owner)?,
            ("allOf" | "anyOf" | "oneOf" | "prefixItems", Value::Array(schemas))
                if !schemas.is_empty() =>
            {
                let is_union = matches!(keyword, "anyOf" | "oneOf");
                let convert = |schema| match is_union && says_only_nullable(&schema) {
                    true => Ok(json!({ "type": "null" })),
                    false => self.convert(schema, owner),
                };
                schemas.into_iter().map(convert).collect::<Result<_, _>>()?
            }
            ("properties" | "patternProperties" | "dependentSchemas", Value::Object(schemas)) => {
                let convert = |(name, schema)| Ok((name, self.convert(schema, owner)?));
                schemas.into_iter().map(convert).collect::<Result<Keywords, String>>()?.into()
            }
            ("readOnly", flag @ Value::Bool(true)) => {
                self.has_read_only = true;
                flag
            }
            (_, value) => return Ok(plain_keyword(keyword, value)),
        }))
    }
}

/// The value of a keyword that holds no schema.
fn plain_keyword(keyword: &str, value: Value) -> Option<Value> {
    let number = |value: Value| match value {
        Value::Number(number) => Some(number),
        other => other.as_str()?.parse::<Number>().ok(),
    };
    match (keyword, value) {
        ("type", value) => {
            let written = value.as_array().map_or(std::slice::from_ref(&value), Vec::as_slice);
            // YAML reads an unquoted `null` as no text.
            let names =
                written.iter().map(|it| if it.is_null() { Some("null") } else { it.as_str() });
            let known = |name: Option<&str>| {
                TYPES.into_iter().find(|it| name.is_some_and(|name| it.eq_ignore_ascii_case(name)))
            };
            let names = distinct(names.map(known).collect::<Option<Vec<_>>>()?);
            (!names.is_empty() && !value.is_null()).then(|| type_value(&names))
        }
        ("required", Value::Array(names)) => Some(strings(names).into()),
        ("dependentRequired", Value::Object(by_name)) => Some(
            (by_name.into_iter())
                .filter_map(|(name, others)| Some((name, plain_keyword("required", others)?)))
                .collect(),
        ),
        ("enum", Value::Array(choices)) if !choices.is_empty() => Some(choices.into()),
        ("const" | "default", value) => Some(value),
        (
            "description" | "title" | "format" | "pattern" | "contentEncoding" | "contentMediaType",
            Value::String(text),
        ) if !text.trim().is_empty() => Some(text.into()),
        ("uniqueItems" | "writeOnly" | "deprecated", flag @ Value::Bool(true)) => Some(flag),
        ("minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum", value) => {
            number(value).map(Into::into)
        }
        ("multipleOf", value) => number(value).filter(|it| it.as_f64() > Some(0.0)).map(Into::into),
        (
            "minLength" | "maxLength" | "minItems" | "maxItems" | "minProperties" | "maxProperties"
            | "minContains" | "maxContains",
            value,
        ) => {
            let count = number(value)?.as_f64()?;
            (0.0..f64::from(u32::MAX)).contains(&count).then(|| json!(count as u32))
        }
        _ => None,
    }
}

fn strings(values: Vec<Value>) -> Vec<String> {
    let mut names: Vec<_> = values.iter().filter_map(Value::as_str).map(str::to_owned).collect();
    names.sort_unstable();
    names.dedup();
    names
}

fn distinct(names: Vec<&str>) -> Vec<&str> {
    TYPES.into_iter().filter(|name| names.contains(name)).collect()
}

fn push(schema: &mut Keywords, keyword: &str, item: Value) {
    match schema.get_mut(keyword) {
        Some(Value::Array(items)) => items.push(item),
        _ => _ = schema.insert(keyword.into(), json!([item])),
    }
}

/// Generators write `{"nullable": true}` as a part of its own, since nothing may stand beside a 3.0 `$ref`.
fn says_only_nullable(schema: &Value) -> bool {
    let is_remark = |keyword: &String| ["nullable", "description", "title"].contains(&&**keyword);
    schema["nullable"] == true && schema.as_object().is_some_and(|it| it.keys().all(is_remark))
}

fn take_nullable(schema: &mut Keywords) -> bool {
    let parts = schema.get("allOf").and_then(Value::as_array);
    parts.is_some_and(|parts| parts.iter().any(says_only_nullable))
        | (schema.remove("nullable") == Some(true.into()))
}

fn with_null(mut schema: Keywords) -> Value {
    if ["$ref", "allOf", "anyOf", "not", "const"].iter().any(|it| schema.contains_key(*it)) {
        let mut outer = json!({});
        for keyword in ["description", "default", "readOnly", "writeOnly", "deprecated"] {
            schema.remove(keyword).into_iter().for_each(|value| outer[keyword] = value);
        }
        outer["anyOf"] = json!([schema, { "type": "null" }]);
        return outer;
    }
    if let Some(mut names) = types(&schema) {
        names.push("null");
        let names = type_value(&distinct(names));
        schema.insert("type".into(), names);
    }
    if schema.get("enum").and_then(Value::as_array).is_some_and(|it| !it.contains(&Value::Null)) {
        push(&mut schema, "enum", Value::Null);
    }
    schema.into()
}

/// Those of OpenAPI 3.0, and of the drafts and Swagger before it.
fn rewrite_old_forms(schema: &mut Keywords) {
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
        Some("password") => _ = schema.remove("format"),
        Some("byte") => {
            schema.insert("format".into(), "base64".into());
            schema.insert("contentEncoding".into(), "base64".into());
        }
        _ => {}
    }
}

/// A discriminator's mapping is often the only place that says which tag each variant has.
fn add_tags(schema: &mut Keywords) {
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
fn fit_values_to_type(schema: &mut Keywords) {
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
    let default = schema.get("default").and_then(fitted);
    let choices = schema.get("enum").and_then(Value::as_array);
    let choices = choices.map(|all| all.iter().filter_map(fitted).collect::<Vec<_>>());
    schema.remove("default");
    schema.extend(default.map(|default| ("default".to_owned(), default)));
    match (choices, schema.remove("enum")) {
        (Some(choices), _) if !choices.is_empty() => {
            _ = schema.insert("enum".into(), choices.into())
        }
        (_, Some(unfit)) => add_sentence(schema, &format!("Its values are among {unfit}.")),
        _ => {}
    }
}
