//! From a schema as real documents write it to one that every validator and host can read.
//!
//! A keyword that is unknown or malformed is dropped, which leaves its check to the API.

use serde_json::{Number, Value, json};

use toolgrain_core::plugin::SchemaSet;

use super::{
    Keywords, Schemas, UNCHECKED_FORMAT,
    old_forms::{
        add_tags, fit_values_to_type, push, rewrite_old_forms, says_only_nullable, take_nullable,
        with_null,
    },
    type_value,
};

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
        // Under these two, a part that admits more would make the whole admit less.
        for keyword in ["not", "if"] {
            if !written.get(keyword).is_none_or(converts_exactly) {
                written.remove(keyword);
            }
        }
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
                SchemaSet::reference(self.follow(&target, owner)?).into()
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

/// Whether a schema has only keywords that conversion never loosens.
fn converts_exactly(schema: &Value) -> bool {
    schema.as_object().into_iter().flatten().all(|(keyword, value)| {
        match (keyword.as_str(), value) {
            ("properties", Value::Object(fields)) => fields.values().all(converts_exactly),
            ("allOf" | "anyOf", Value::Array(parts)) => parts.iter().all(converts_exactly),
            (
                "type" | "const" | "enum" | "required" | "description" | "minimum" | "maximum"
                | "minLength" | "maxLength",
                _,
            ) => plain_keyword(keyword, value.clone()).is_some(),
            _ => false,
        }
    })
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
            let known: Vec<_> = names.map(known).collect::<Option<_>>()?;
            let names: Vec<_> = TYPES.into_iter().filter(|name| known.contains(name)).collect();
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
            "description" | "title" | "format" | "pattern" | "contentEncoding" | "contentMediaType"
            | UNCHECKED_FORMAT,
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
