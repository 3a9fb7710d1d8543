//! What a listed schema says of the value itself, apart from what is inside it.

use serde_json::{Value, json};

use super::{Keywords, UNCHECKED_FORMAT, add_sentence, type_value, view::View};
use crate::text::{json_size, shortened};

/// `text_bytes` and `choice_bytes` are the most that its description and its choices may take.
pub(super) fn own_keywords(view: &View<'_>, text_bytes: usize, choice_bytes: usize) -> Keywords {
    let mut schema = Keywords::new();
    let mut set = |keyword: &str, value: Option<Value>| {
        schema.extend(value.map(|value| (keyword.to_owned(), value)));
    };
    let types = view.types();
    set("type", (!types.is_empty()).then(|| type_value(&types)));
    let description = view.text("description").filter(|_| text_bytes > 0);
    set("description", description.map(|text| shortened(text.trim(), text_bytes).into()));
    // Innermost first, so that the outermost part has the last word.
    for (keyword, value) in view.keywords().rev().filter(|_| choice_bytes > 0) {
        let keyword = if keyword == UNCHECKED_FORMAT { "format" } else { keyword };
        let earlier = || schema.get(keyword).and_then(Value::as_f64);
        let is_kept = match keyword {
            "format" | "pattern" | "multipleOf" | "uniqueItems" | "contentEncoding" | "default"
            | "contentMediaType" => true,
            "minimum" | "exclusiveMinimum" | "minLength" | "minItems" | "minProperties" => {
                earlier() < value.as_f64()
            }
            "maximum" | "exclusiveMaximum" | "maxLength" | "maxItems" | "maxProperties" => {
                earlier().is_none_or(|it| Some(it) > value.as_f64())
            }
            _ => false,
        };
        if is_kept {
            schema.insert(keyword.into(), value.clone());
        }
    }
    if let Some((all, allowed)) = view.choices() {
        // A choice takes two bytes at least, with its comma.
        match (all.len() <= choice_bytes / 2).then(|| all_within(allowed, choice_bytes)).flatten() {
            Some(choices) => _ = schema.insert("enum".into(), json!(choices)),
            None if text_bytes > 0 => {
                let some = json!(all[..all.len().min(5)]);
                add_sentence(&mut schema, &format!("One of {} values, such as {some}.", all.len()));
            }
            None => {}
        }
    }
    if view.get("deprecated").is_some() {
        add_sentence(&mut schema, "Deprecated.");
    }
    schema
}

/// All of `choices`, or `None` as soon as they take more than `room` bytes.
fn all_within<'v>(
    choices: impl Iterator<Item = &'v Value>,
    mut room: usize,
) -> Option<Vec<&'v Value>> {
    let take = |choice| {
        room = room.checked_sub(json_size(choice) + 1)?;
        Some(choice)
    };
    choices.map(take).collect()
}
