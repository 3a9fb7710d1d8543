//! Random JSON, and random ways to spell or spoil it.

use fastrand::Rng;
use serde_json::{Map, Value, json};

const STRINGS: [&str; 12] =
    ["", "a", "5", "-1", "2.0", "true", "null", "[1]", "{}", "é\"\\/\n😀", "kind", "$ref"];

pub(super) fn pick<'a, T>(rng: &mut Rng, choices: &'a [T]) -> &'a T {
    &choices[rng.usize(..choices.len())]
}

pub(super) fn any_value(rng: &mut Rng, depth: usize) -> Value {
    match rng.u8(..if depth == 0 { 6 } else { 8 }) {
        0 => Value::Null,
        1 => rng.bool().into(),
        2 => rng.i16(-2..300).into(),
        3 => pick(rng, &[json!(0.5), json!(3.0), json!(u64::MAX), json!(i64::MIN), json!(1e40)])
            .clone(),
        4 | 5 => (*pick(rng, &STRINGS)).into(),
        6 => (0..rng.u8(..3)).map(|_| any_value(rng, depth - 1)).collect(),
        _ => (0..rng.u8(..3)).map(|_| (*pick(rng, &STRINGS), any_value(rng, depth - 1))).collect(),
    }
}

/// A value that is likely to fit `schema`, a derived one inside `root`.
pub(super) fn instance(rng: &mut Rng, root: &Value, schema: &Value, depth: usize) -> Value {
    if let Some(reference) = schema["$ref"].as_str() {
        return instance(rng, root, root.pointer(&reference[1..]).unwrap(), depth);
    }
    let choices = schema.get("const").map(std::slice::from_ref);
    if let Some(choices) = choices.or(schema["enum"].as_array().map(Vec::as_slice)) {
        return pick(rng, choices).clone();
    }
    let variants = schema["oneOf"].as_array().or(schema["anyOf"].as_array());
    // The first variant of a recursive enum is the one that ends it.
    let variant = variants.map(|all| if depth == 0 { &all[0] } else { pick(rng, all) });
    let variant = variant.map(|variant| instance(rng, root, variant, depth));
    let inner = |rng: &mut Rng, schema| instance(rng, root, schema, depth.saturating_sub(1));
    let kind = schema["type"].as_array().map_or(&schema["type"], |kinds| pick(rng, kinds));
    match kind.as_str() {
        None => variant.unwrap_or_else(|| any_value(rng, 2)),
        Some("null") => Value::Null,
        Some("boolean") => rng.bool().into(),
        Some("string") => (*pick(rng, &STRINGS)).into(),
        Some("integer" | "number") => {
            let bound = schema.get(*pick(rng, &["minimum", "maximum", "neither"]));
            bound.cloned().unwrap_or_else(|| rng.u8(1..10).into())
        }
        Some("array") => match schema["prefixItems"].as_array() {
            Some(tuple) => tuple.iter().map(|item| inner(rng, item)).collect(),
            None => (0..rng.usize(..=depth.min(2))).map(|_| inner(rng, &schema["items"])).collect(),
        },
        Some(_) => {
            let mut members = variant.and_then(|it| it.as_object().cloned()).unwrap_or_default();
            for (key, property) in schema["properties"].as_object().into_iter().flatten() {
                let is_required =
                    schema["required"].as_array().is_some_and(|all| all.contains(&json!(key)));
                if is_required || (depth > 0 && rng.bool()) {
                    members.insert(key.clone(), inner(rng, property));
                }
            }
            let patterns =
                schema["patternProperties"].as_object().into_iter().flat_map(Map::values);
            for other in
                patterns.chain([&schema["additionalProperties"]]).filter(|it| it.is_object())
            {
                members.insert(rng.u8(..).to_string(), inner(rng, other));
            }
            members.into()
        }
    }
}

/// Makes the mistakes that models make, and worse, at about one place in `rarity`.
pub(super) fn spoil(rng: &mut Rng, value: &mut Value, rarity: u8) {
    let children: Vec<_> = match value {
        Value::Array(elements) => elements.iter_mut().collect(),
        Value::Object(members) => members.values_mut().collect(),
        _ => Vec::new(),
    };
    for child in children {
        spoil(rng, child, rarity);
        if rng.u8(..rarity) == 0 {
            *child = match rng.u8(..5) {
                0 => any_value(rng, 1),
                1 => Value::Null,
                2 => child.as_f64().map_or(child.take(), Value::from),
                _ => child.to_string().into(),
            };
        }
    }
    if let Value::Object(members) = value {
        members.retain(|_, _| rng.u16(..u16::from(rarity) * 8) != 0);
    }
}

/// JSON text for `value` with any white space, escapes and order of keys, and keys that a later
/// one replaces.
pub(super) fn spell(rng: &mut Rng, value: &Value) -> String {
    let text = match value {
        Value::String(text) => {
            let spell_letter = |letter: char| match rng.u8(..6) {
                0 => letter
                    .encode_utf16(&mut [0; 2])
                    .iter()
                    .map(|unit| format!("\\u{unit:04X}"))
                    .collect(),
                1 if letter == '/' => r"\/".to_owned(),
                _ => {
                    let quoted = json!(letter).to_string();
                    quoted[1..quoted.len() - 1].to_owned()
                }
            };
            format!("\"{}\"", text.chars().map(spell_letter).collect::<String>())
        }
        Value::Array(elements) => {
            format!("[{}]", elements.iter().map(|it| spell(rng, it)).collect::<Vec<_>>().join(","))
        }
        Value::Object(members) => {
            let mut members: Vec<_> =
                members.iter().map(|(key, it)| (json!(key), it.clone())).collect();
            rng.shuffle(&mut members);
            if !members.is_empty() && rng.u8(..4) == 0 {
                members.insert(0, (pick(rng, &members).0.clone(), any_value(rng, 1)));
            }
            let spelled =
                members.iter().map(|(key, it)| format!("{}:{}", spell(rng, key), spell(rng, it)));
            format!("{{{}}}", spelled.collect::<Vec<_>>().join(","))
        }
        other => other.to_string(),
    };
    let spaces = ["", "", "", " ", "\t", "\r\n"];
    format!("{}{text}{}", pick(rng, &spaces), pick(rng, &spaces))
}
