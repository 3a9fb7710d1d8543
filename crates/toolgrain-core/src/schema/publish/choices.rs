//! Fixed values. Gemini has no `const`, and takes an `enum` only of strings.

use serde_json::Value;

use crate::schema::{Keywords, simplify::add_description};

/// Lists strings in an `enum`, and says any other choices in the description.
pub(super) fn keep_only_strings(schema: &mut Keywords) {
    let choices = match (schema.remove("const"), schema.remove("enum")) {
        (Some(only), _) => vec![only],
        (None, Some(Value::Array(listed))) => listed,
        (None, _) => return,
    };
    let values: Vec<_> = choices.iter().filter(|choice| !choice.is_null()).collect();
    if !schema.contains_key("type")
        && let Some(name) = common_type(&choices)
    {
        schema.insert("type".into(), name.into());
    }
    if !values.is_empty() && values.iter().all(|value| value.is_string()) {
        schema.insert("enum".into(), choices.into());
        return;
    }
    let integers: Vec<_> =
        values.iter().map(|value| value.as_i64()).collect::<Option<_>>().unwrap_or_default();
    if let (Some(&least), Some(&most)) = (integers.iter().min(), integers.iter().max()) {
        schema.insert("minimum".into(), least.into());
        schema.insert("maximum".into(), most.into());
    }
    let words: Vec<_> = choices.iter().map(Value::to_string).collect();
    let lead = if words.len() == 1 { "Must be" } else { "One of" };
    add_description(schema, &format!("{lead} {}.", words.join(", ")));
}

fn common_type(choices: &[Value]) -> Option<&'static str> {
    let all = |is_of_type: fn(&Value) -> bool| choices.iter().all(is_of_type);
    let candidates = [
        ("string", all(Value::is_string)),
        ("boolean", all(Value::is_boolean)),
        ("integer", all(Value::is_i64)),
        ("number", all(Value::is_number)),
        ("null", all(Value::is_null)),
    ];
    candidates.into_iter().find_map(|(name, fits)| fits.then_some(name))
}
