//! Patterns that other engines cannot compile. OpenAI refuses every tool over one `\p{L}`.

use serde_json::{Value, json};

use crate::schema::{Keywords, simplify::add_description};

/// Moves such a pattern, for a string or for the keys of a map, to the description.
pub(super) fn describe_unportable(schema: &mut Keywords) {
    if let Some(pattern) = schema.get("pattern").and_then(Value::as_str)
        && !is_portable(pattern)
    {
        add_description(schema, &format!("Must match the regular expression {pattern}"));
        schema.remove("pattern");
    }
    if let Some(Value::Object(by_pattern)) = schema.get("patternProperties")
        && !by_pattern.keys().all(|pattern| is_portable(pattern))
    {
        let patterns: Vec<_> = by_pattern.keys().map(String::as_str).collect();
        let note = format!("Keys must match the regular expression {}", patterns.join(" or "));
        let others = schema.get("additionalProperties").unwrap_or(&Value::Bool(true));
        let mut kinds: Vec<_> = by_pattern.values().collect();
        kinds.extend(Some(others).filter(|others| **others != false));
        kinds.dedup();
        let values = if let [only] = kinds[..] { only.clone() } else { json!({ "anyOf": kinds }) };
        if *others == false {
            add_description(schema, &note);
        }
        schema.remove("patternProperties");
        schema.insert("additionalProperties".into(), values);
    }
}

/// Whether the pattern keeps to the syntax that JavaScript and Python share: no Unicode class,
/// code point in braces, `\A`, `\z`, flag or named group.
fn is_portable(pattern: &str) -> bool {
    let mut rest = pattern.as_bytes();
    loop {
        rest = match rest {
            [] => return true,
            [b'(', b'?', b':', after @ ..] => after,
            [b'\\', b'p' | b'P' | b'A' | b'z', ..]
            | [b'\\', b'u' | b'x', b'{', ..]
            | [b'(', b'?', ..] => return false,
            [b'\\', _, after @ ..] | [_, after @ ..] => after,
        };
    }
}
