//! A derived output schema. Clients check results against it, so it must admit every value that
//! its Rust type writes.

use serde_json::{Value, json};

use super::{formats, loosen, patterns};
use crate::schema::Keywords;

/// Correct values break these: a `Url` with `[]` in its query, a year past 9999, an offset with
/// seconds, a negative duration.
const TOO_STRICT_FORMATS: [&str; 4] = ["uri", "date", "date-time", "duration"];

/// schemars' pattern for a decimal in the output.
const PLAIN_DECIMAL: &str = r"^-?\d+(\.\d+)?$";
const ANY_DECIMAL: &str = r"^-?\d+(\.\d+)?([eE][+-]?\d+)?$";

/// Widens what schemars derived to all that the type writes. The result is what is enforced.
pub(in crate::schema) fn admit_every_value(schema: &mut Value) {
    loosen(schema, &|part| {
        formats::describe_if(part, |format| TOO_STRICT_FORMATS.contains(&format));
        admit_any_decimal(part);
    });
}

/// The output schema that is listed for a type whose values `enforced` checks.
pub(in crate::schema) fn published_output(enforced: &Value) -> Value {
    let mut schema = enforced.clone();
    loosen(&mut schema, &|part| {
        patterns::describe_unportable(part);
        formats::describe_nonstandard(part);
    });
    schema
}

/// bigdecimal writes exponents, and rust_decimal writes numbers if any crate turns on `serde-float`.
fn admit_any_decimal(schema: &mut Keywords) {
    if schema.get("pattern").is_some_and(|pattern| pattern == PLAIN_DECIMAL) {
        schema.insert("pattern".into(), ANY_DECIMAL.into());
        add_type(schema, "number");
    }
}

fn add_type(schema: &mut Keywords, name: &str) {
    match schema.get_mut("type") {
        Some(Value::Array(names)) if names.iter().all(|known| known != name) => {
            names.push(name.into());
        }
        Some(only @ Value::String(_)) if only != name => *only = json!([only.take(), name]),
        _ => {}
    }
}
