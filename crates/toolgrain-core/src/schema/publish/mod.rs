//! What hosts are shown of a derived schema. Model APIs accept less than the server enforces, and
//! most refuse a whole request over one keyword. What a keyword cannot say goes in the description.

mod choices;
pub(super) mod formats;
mod nulls;
pub(super) mod output;
mod patterns;

use serde_json::{Value, json};

use super::{Keywords, each_subschema, types};
pub(super) use nulls::without_optional_nulls;

/// The input schema that is listed in place of the one that is enforced.
pub(super) fn published_input(mut schema: Value) -> Value {
    without_optional_nulls(&mut schema);
    loosen(&mut schema, &|part| {
        patterns::describe_unportable(part);
        formats::describe_nonstandard(part);
        choices::keep_only_strings(part);
        give_items(part);
    });
    schema
}

/// Applies `rewrite`, which may make a schema admit more, at every depth and innermost first.
fn loosen(schema: &mut Value, rewrite: &impl Fn(&mut Keywords)) {
    let Value::Object(schema) = schema else { return };
    each_subschema(schema, &mut |keyword, subschema| {
        // Under these two, a part that admits more can make the whole admit less.
        if !matches!(keyword, "not" | "if") {
            loosen(subschema, rewrite);
        }
    });
    // Loosened variants may overlap, which `oneOf` forbids. More model APIs know `anyOf`, too.
    if !schema.contains_key("anyOf")
        && let Some(variants) = schema.remove("oneOf")
    {
        schema.insert("anyOf".into(), variants);
    }
    rewrite(schema);
}

/// Copilot and Gemini refuse an array with no `items`, which is how a tuple is derived.
fn give_items(schema: &mut Keywords) {
    if !types(schema).any(|name| name == "array") || schema.contains_key("items") {
        return;
    }
    let tuple = schema
        .get("prefixItems")
        .and_then(Value::as_array)
        .filter(|tuple| schema.get("maxItems").is_some_and(|most| *most == tuple.len()));
    let mut kinds = Vec::new();
    for element in tuple.into_iter().flatten() {
        if !kinds.contains(element) {
            kinds.push(element.clone());
        }
    }
    let items = match kinds.as_slice() {
        [] => json!({}),
        [only] => {
            schema.remove("prefixItems");
            only.clone()
        }
        _ => json!({ "anyOf": kinds }),
    };
    schema.insert("items".into(), items);
}
