//! Tells the schemas that are sure to compile.

use std::collections::BTreeSet;

use jsonschema::{Draft, JsonType};
use serde_json::Value;

use super::{marks, subschemas, typed::has_part};

/// Whether `schema` has only the commonest keywords, each with a value of the right kind. Any
/// other schema may be valid too, but only compiling it can tell.
pub(super) fn is_plain(schema: &Value) -> bool {
    let Value::Object(keywords) = schema else { return schema.is_boolean() };
    keywords.iter().all(|(keyword, value)| is_plain_keyword(keyword, value))
        && subschemas(schema).all(|(_, part)| is_plain(part))
}

/// The draft to compile a plain schema as. Its keywords mean the same in draft 7, whose meta-schema
/// takes a process a third of the time to compile. That draft lacks only two formats.
pub(super) fn draft_of_plain(schema: &Value) -> Draft {
    let has_later_format =
        |part: &Value| matches!(part["format"].as_str(), Some("duration" | "uuid"));
    if has_part(schema, &has_later_format) { Draft::Draft202012 } else { Draft::Draft7 }
}

fn is_plain_keyword(keyword: &str, value: &Value) -> bool {
    let is_type = |name: &Value| name.as_str().is_some_and(|name| name.parse::<JsonType>().is_ok());
    match (keyword, value) {
        ("type", Value::Array(names)) => !names.is_empty() && are_distinct(names, is_type),
        ("type", name) => is_type(name),
        ("required", Value::Array(names)) => are_distinct(names, Value::is_string),
        ("enum" | "allOf" | "anyOf" | "oneOf", Value::Array(listed)) => !listed.is_empty(),
        ("properties", _) => value.is_object(),
        ("items" | "additionalProperties", _) => !value.is_array(),
        ("title" | "description" | "format", _) => value.is_string(),
        ("minimum" | "maximum", _) => value.as_f64().is_some(),
        ("minLength" | "maxLength" | "minItems" | "maxItems", _) => value.is_u64(),
        ("const" | "default" | marks::KEYWORD, _) => true,
        _ => false,
    }
}

fn are_distinct(names: &[Value], is_name: impl Fn(&Value) -> bool) -> bool {
    let distinct: BTreeSet<_> = names.iter().map(Value::as_str).collect();
    distinct.len() == names.len() && names.iter().all(is_name)
}
