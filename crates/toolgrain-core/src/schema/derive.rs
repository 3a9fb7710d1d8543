//! Schemas from Rust types, in the part of JSON Schema that hosts and model APIs accept.

use std::any::TypeId;

use schemars::{JsonSchema, SchemaGenerator, generate::SchemaSettings};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{Keywords, each_subschema, order::declared_fields, spell_out, strings, types};

/// Keywords whose subschemas describe the same value as the schema that holds them.
const IN_PLACE: [&str; 7] = ["allOf", "anyOf", "oneOf", "not", "if", "then", "else"];

/// A type's schema, not yet generated.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Derived {
    pub(crate) type_id: TypeId,
    generate: fn(SchemaGenerator) -> schemars::Schema,
    /// Whether the type reads to the end of a cut-off text, and finds nothing else wrong with it.
    pub(super) reads_on: fn(&str) -> bool,
    pub(super) fields: fn() -> &'static [&'static str],
}

impl Derived {
    pub(crate) fn of_output<T: JsonSchema + 'static>() -> Self {
        let generate = SchemaGenerator::into_root_schema_for::<T>;
        Self { type_id: TypeId::of::<T>(), generate, reads_on: |_| false, fields: || &[] }
    }

    pub(crate) fn of_input<T: DeserializeOwned + JsonSchema + 'static>() -> Self {
        let reads_on = |text: &str| serde_json::from_str::<T>(text).is_err_and(|why| why.is_eof());
        Self { reads_on, fields: declared_fields::<T>, ..Self::of_output::<T>() }
    }

    /// The schema of what the type reads. Its optional fields still admit `null`.
    pub(crate) fn input(self, refuse_unknown: bool) -> Result<Value, String> {
        let mut schema = self.portable(SchemaSettings::draft2020_12().for_deserialize());
        let root = schema.as_object_mut().expect("`portable` spells out boolean schemas");
        if ["oneOf", "anyOf", "allOf"].iter().any(|keyword| root.contains_key(*keyword)) {
            return Err("has an enum at its root, which hosts refuse: wrap the enum in a struct, \
                        as a field that is not flattened"
                .into());
        }
        if *root.entry("type").or_insert("object".into()) != "object" {
            return Err("is not an object: wrap the type in a struct with named fields".into());
        }
        if refuse_unknown {
            close(&mut schema, true);
        }
        schema["properties"] = schema.get("properties").cloned().unwrap_or_else(|| json!({}));
        Ok(schema)
    }

    /// The schema of what the type writes.
    pub(crate) fn output(self) -> Value {
        let mut schema = self.portable(SchemaSettings::draft2020_12().for_serialize());
        let variants = schema.get("oneOf").or(schema.get("anyOf")).and_then(Value::as_array);
        if variants
            .is_some_and(|variants| variants.iter().all(|variant| variant["type"] == "object"))
        {
            schema["type"] = "object".into();
        }
        schema
    }

    fn portable(self, mut settings: SchemaSettings) -> Value {
        settings.inline_subschemas = true;
        settings.meta_schema = None;
        let mut schema = (self.generate)(settings.into_generator()).to_value();
        simplify(&mut schema);
        // The root's title is only the Rust type's name.
        schema.as_object_mut().map(|root| root.remove("title"));
        schema
    }
}

fn simplify(schema: &mut Value) {
    spell_out(schema);
    let Value::Object(schema) = schema else { return };
    each_subschema(schema, &mut |keyword, subschema| {
        // Hosts read `false` here, and expect no other spelling of it.
        if !(keyword.ends_with("Properties") && *subschema == false) {
            simplify(subschema);
        }
    });
    replace_number_format(schema);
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
        Some("float") => (json!(-3.402_823_5e38), json!(3.402_823_5e38)),
        _ => return,
    };
    schema.entry("minimum").or_insert(minimum);
    schema.entry("maximum").or_insert(maximum);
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

fn absorb(schema: &mut Keywords, mut inner: Keywords) {
    if let Some(Value::String(description)) = inner.remove("description") {
        add_description(schema, &description);
    }
    for (keyword, value) in inner {
        schema.entry(keyword).or_insert(value);
    }
}

fn add_description(schema: &mut Keywords, more: &str) {
    match schema.get_mut("description") {
        _ if more.is_empty() => {}
        Some(Value::String(description)) => *description = format!("{description}\n{more}"),
        _ => _ = schema.insert("description".into(), more.into()),
    }
}

/// Makes each struct refuse unknown keys. A schema that is not `whole` is a flattened part of one.
fn close(schema: &mut Value, whole: bool) {
    let Value::Object(schema) = schema else { return };
    let has_parts = IN_PLACE.iter().any(|keyword| schema.contains_key(*keyword));
    let is_struct = schema.contains_key("properties")
        || (has_parts && types(schema).any(|name| name == "object"));
    let says_so_itself =
        schema.contains_key("additionalProperties") || schema.contains_key("unevaluatedProperties");
    if whole && is_struct && !says_so_itself {
        let keyword = if has_parts { "unevaluatedProperties" } else { "additionalProperties" };
        schema.insert(keyword.into(), false.into());
    }
    each_subschema(schema, &mut |keyword, subschema| {
        close(subschema, !IN_PLACE.contains(&keyword) || (whole && !is_struct));
    });
}

/// Gives each optional field its plain type, as hosts want it published.
pub(crate) fn without_optional_nulls(schema: &mut Value) {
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
