//! Rewrites what schemars generates in plainer keywords that accept what the type reads.

use serde_json::{Value, json};

use super::{IN_PLACE, Keywords, each_subschema, marks::is_decimal, spell_out, types};

/// The largest `f32`, as it is written.
const F32_LIMIT: f64 = 3.402_823_5e38;

pub(super) fn simplify(root: &mut Value) {
    simplify_part(root);
    // schemars gives a struct with no fields no `properties`, by which a struct is known.
    if let Value::Object(root) = root
        && root.get("type").is_some_and(|name| name == "object")
        && root.keys().all(|keyword| matches!(keyword.as_str(), "type" | "title" | "description"))
    {
        root.insert("properties".into(), json!({}));
    }
}

fn simplify_part(schema: &mut Value) {
    spell_out(schema);
    let Value::Object(schema) = schema else { return };
    each_subschema(schema, &mut |keyword, subschema| {
        // Hosts read `false` here, and expect no other spelling of it.
        if !(keyword.ends_with("Properties") && *subschema == false) {
            simplify_part(subschema);
        }
    });
    replace_number_format(schema);
    allow_signed_exponent(schema);
    merge_string_variants(schema);
    merge_null_variant(schema);
}

/// Turns a format such as `uint32` into the bounds that it stands for.
fn replace_number_format(schema: &mut Keywords) {
    if !types(schema).any(|name| matches!(name, "integer" | "number")) {
        return;
    }
    // 64-bit bounds are left to serde: JavaScript hosts would round them out of range.
    let (minimum, maximum) = match schema.remove("format").as_ref().and_then(Value::as_str) {
        Some("int32") => (json!(i32::MIN), json!(i32::MAX)),
        Some("uint32") => (json!(0), json!(u32::MAX)),
        // Past these, serde would hand the handler an infinity.
        Some("float") => (json!(-F32_LIMIT), json!(F32_LIMIT)),
        _ => return,
    };
    schema.entry("minimum").or_insert(minimum);
    schema.entry("maximum").or_insert(maximum);
}

/// A decimal reads `"1e-3"`, which schemars' pattern leaves out.
fn allow_signed_exponent(schema: &mut Keywords) {
    if is_decimal(schema)
        && let Some(Value::String(pattern)) = schema.get_mut("pattern")
    {
        *pattern = pattern.replace(r"[eE]\d", r"[eE][+-]?\d");
    }
}

/// Turns the `oneOf` of a field-less enum with documented variants into one `enum`.
fn merge_string_variants(schema: &mut Keywords) {
    let Some(Value::Array(variants)) = schema.get("oneOf") else { return };
    let mut choices = Vec::new();
    let mut notes = Vec::new();
    for variant in variants {
        match (variant["type"].as_str(), &variant["const"], &variant["enum"]) {
            (Some("string"), Value::String(name), _) => {
                choices.push(Value::from(name.as_str()));
                let texts = ["title", "description"].map(|keyword| variant[keyword].as_str());
                notes.extend(texts.into_iter().flatten().map(|text| format!("- {name}: {text}")));
            }
            (Some("string"), _, Value::Array(names)) => choices.extend(names.iter().cloned()),
            _ => return,
        }
    }
    schema.remove("oneOf");
    schema.insert("type".into(), "string".into());
    schema.insert("enum".into(), choices.into());
    add_description(schema, &notes.join("\n"));
}

/// Turns `anyOf: [T, null]` into `T` with `null` among its types, where `T` is that simple.
fn merge_null_variant(schema: &mut Keywords) {
    let Some([Value::Object(inner), null]) =
        schema.get("anyOf").and_then(Value::as_array).map(Vec::as_slice)
    else {
        return;
    };
    let is_simple = inner.get("type").is_some_and(Value::is_string)
        && !IN_PLACE.iter().chain(&["$ref", "const"]).any(|keyword| inner.contains_key(*keyword));
    if null["type"] != "null" || !is_simple {
        return;
    }
    let mut inner = inner.clone();
    inner["type"] = json!([inner["type"], "null"]);
    if let Some(Value::Array(choices)) = inner.get_mut("enum") {
        choices.push(Value::Null);
    }
    schema.remove("anyOf");
    absorb(schema, inner);
}

pub(super) fn absorb(schema: &mut Keywords, mut inner: Keywords) {
    if let Some(Value::String(description)) = inner.remove("description") {
        add_description(schema, &description);
    }
    for (keyword, value) in inner {
        schema.entry(keyword).or_insert(value);
    }
}

pub(crate) fn add_description(schema: &mut Keywords, more: &str) {
    match schema.get_mut("description") {
        _ if more.is_empty() => {}
        Some(Value::String(description)) => *description = format!("{description}\n{more}"),
        _ => _ = schema.insert("description".into(), more.into()),
    }
}
