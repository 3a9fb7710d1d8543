//! Turns the enums that schemars describes into a form's choices.

use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::variant_order::VariantOrder;
use crate::schema::{Keywords, simplify::add_description};

/// Rewrites the enums in the schema of `T`, before it is simplified. That would otherwise move the
/// titles of their variants into a description.
pub(super) fn prepare<T: DeserializeOwned>(root: &mut Value) {
    let Some(Value::Object(fields)) = root.get_mut("properties") else { return };
    for (name, field) in fields {
        let order = VariantOrder::of_field::<T>(name);
        sort_default_of_set(field, order);
        prepare_enum(field, order, false);
    }
}

/// A `HashSet` has another order in each process, and replicas must word a question alike.
fn sort_default_of_set(field: &mut Value, order: VariantOrder) {
    if field["uniqueItems"] == true
        && let Some(Value::Array(chosen)) = field.get_mut("default")
    {
        chosen.sort_by_cached_key(|name| (order.position(name), name.to_string()));
    }
}

fn prepare_enum(schema: &mut Value, order: VariantOrder, field_has_names: bool) {
    let Value::Object(schema) = schema else { return };
    let has_names = field_has_names || schema.contains_key("enumNames");
    // The enum may be in a list, or in an `Option`.
    if let Some(items) = schema.get_mut("items") {
        prepare_enum(items, order, false);
    }
    if let Some(Value::Array(branches)) = schema.get_mut("anyOf") {
        branches.iter_mut().for_each(|branch| prepare_enum(branch, order, has_names));
    }

    let Some(mut variants) = unit_variants(schema) else { return };
    variants.sort_by_key(|variant| order.position(&variant["const"]));
    if has_names {
        // `enumNames` is matched with the variants by position.
        schema.insert("oneOf".into(), variants.into());
    } else if variants.iter().any(|variant| variant["title"].is_string()) {
        give_titles(schema, &variants);
    }
}

/// One schema for each variant of a field-less enum. schemars puts the bare ones in one `enum`.
fn unit_variants(schema: &Keywords) -> Option<Vec<Value>> {
    let mut variants = Vec::new();
    for variant in schema.get("oneOf")?.as_array()? {
        match (variant["type"].as_str()?, &variant["const"], &variant["enum"]) {
            ("string", Value::String(_), _) => variants.push(variant.clone()),
            ("string", _, Value::Array(names)) => {
                variants
                    .extend(names.iter().map(|name| json!({ "type": "string", "const": name })));
            }
            _ => return None,
        }
    }
    Some(variants)
}

/// An option has only a value and a title, so its doc comment goes in the field's description.
fn give_titles(schema: &mut Keywords, variants: &[Value]) {
    let mut options = Vec::new();
    for variant in variants {
        let title = variant.get("title").unwrap_or(&variant["const"]);
        options.push(json!({ "const": variant["const"], "title": title }));
        if let (Some(title), Some(text)) = (title.as_str(), variant["description"].as_str()) {
            add_description(schema, &format!("- {title}: {text}"));
        }
    }
    schema.insert("type".into(), "string".into());
    schema.insert("oneOf".into(), options.into());
}
