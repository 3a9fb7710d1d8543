//! Says in words what a schema asks of a value.

use serde_json::Value;

use super::{alternatives::Alternative, marks::is_decimal, publish::formats::example};

const KINDS: [(&str, &str); 6] = [
    ("string", "a string"),
    ("number", "a number"),
    ("integer", "an integer"),
    ("boolean", "true or false"),
    ("array", "an array"),
    ("object", "an object"),
];

/// Each keyword, with the words that go before and after its value.
const CONSTRAINTS: [(&str, &str, &str); 23] = [
    ("minimum", "at least", ""),
    ("exclusiveMinimum", "above", ""),
    ("maximum", "at most", ""),
    ("exclusiveMaximum", "below", ""),
    ("multipleOf", "a multiple of", ""),
    ("minLength", "at least", " character(s) long"),
    ("maxLength", "at most", " character(s) long"),
    ("format", "in the format", ""),
    ("pattern", "matching", ""),
    ("minItems", "with at least", " item(s)"),
    ("maxItems", "with at most", " item(s)"),
    ("contains", "with an item that fits", ""),
    ("minContains", "with at least", " such item(s)"),
    ("maxContains", "with at most", " such item(s)"),
    ("unevaluatedItems", "with `unevaluatedItems`", ""),
    ("minProperties", "with at least", " field(s)"),
    ("maxProperties", "with at most", " field(s)"),
    ("propertyNames", "with keys that fit", ""),
    ("patternProperties", "with fields by the patterns", ""),
    ("dependentRequired", "where fields need others as in", ""),
    ("dependencies", "where fields need others as in", ""),
    ("dependentSchemas", "where fields bring the rules", ""),
    ("not", "that does not fit", ""),
];

/// What a value must be, such as `an integer, at least 1, at most 100`.
pub(super) fn describe(options: &[Alternative<'_>]) -> Option<String> {
    // `null` goes unmentioned: where it is admitted, it stands for leaving the field out.
    let choices = options.iter().filter_map(Alternative::choices).flatten();
    let mut choices: Vec<_> =
        choices.filter(|choice| !choice.is_null()).map(Value::to_string).collect();
    choices.dedup();
    let mut kinds = match choices.len() {
        0 | 1 => choices,
        _ => vec![format!("one of {}", choices.join(", "))],
    };
    let open = options.iter().filter(|alternative| alternative.choices().is_none());
    kinds.extend(open.filter_map(describe_alternative));
    kinds.dedup();
    (!kinds.is_empty()).then(|| kinds.join("; or "))
}

fn describe_alternative(alternative: &Alternative<'_>) -> Option<String> {
    let is_stated =
        |name| alternative.admits(name) && !(name == "integer" && alternative.admits("number"));
    let kinds: Vec<_> =
        KINDS.iter().filter(|(name, _)| is_stated(name)).map(|(_, words)| *words).collect();
    if kinds.is_empty() {
        return None;
    }
    let mut phrases = vec![match alternative.get("type") {
        Some(_) => kinds.join(" or "),
        None => "a value".to_owned(),
    }];
    let mut stated = Vec::new();
    for (name, value) in alternative.keywords() {
        if let Some(rank) = CONSTRAINTS.iter().position(|(keyword, ..)| keyword == name) {
            stated.insert(stated.partition_point(|(earlier, _)| *earlier <= rank), (rank, value));
        }
    }
    for (rank, value) in stated {
        let (keyword, before, after) = CONSTRAINTS[rank];
        if keyword == "pattern" && alternative.parts().any(is_decimal) {
            phrases.push(r#"in plain digits such as "-1234.5""#.to_owned());
            continue;
        }
        let mut phrase = format!("{before} {value}");
        if !after.is_empty() {
            phrase += &after.replace("(s)", if *value == 1 { "" } else { "s" });
        }
        phrases.push(phrase);
        if let Some(example) = (keyword == "format").then(|| example(value)).flatten() {
            phrases.push(format!("such as {example:?}"));
        }
    }
    if alternative.wants_unique_items() {
        phrases.push("with no item twice".to_owned());
    }
    let tag = |key| alternative.member(key).find_map(only_value);
    let keys: Vec<_> = alternative
        .required()
        .map(|key| tag(key).map_or_else(|| format!("`{key}`"), |tag| format!("`{key}`: {tag}")))
        .collect();
    if !keys.is_empty() {
        phrases.push(format!("with {}", keys.join(" and ")));
    }
    (phrases != ["a value"]).then(|| phrases.join(", "))
}

fn only_value(schema: &Value) -> Option<&Value> {
    match schema["enum"].as_array().map(Vec::as_slice) {
        Some([only]) => Some(only),
        _ => schema.get("const"),
    }
}
