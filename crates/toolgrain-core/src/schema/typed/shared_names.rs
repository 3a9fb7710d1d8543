//! Fields that have the same name as a flattened one, so that only one of them gets the value.

use std::collections::HashSet;

use serde_json::Value;

use crate::schema::{alternatives::alternatives, properties, strings, subschemas};

/// `root` is the schema of what the type would write. schemars merges two fields of one name, but
/// there it lists each as required, even an `Option`.
pub(super) fn check(root: &Value, schema: &Value) -> Result<(), String> {
    let Value::Object(part) = schema else { return Ok(()) };
    let mut seen = HashSet::new();
    let twice = strings(part, "required").find(|key| !seen.insert(*key));
    let in_flattened_enum = || {
        let options = alternatives(root, [schema]);
        let variants = || {
            let parts = options.iter().flat_map(|option| option.parts().skip(1));
            parts.filter(|variant| variant.contains_key("type"))
        };
        let mut keys = properties(part).map(|(key, _)| key.as_str());
        keys.find(|key| variants().flat_map(properties).any(|(name, _)| name == key))
    };
    match twice.or_else(in_flattened_enum) {
        Some(key) => Err(mistake(key)),
        None => subschemas(schema).try_for_each(|(_, subschema)| check(root, subschema)),
    }
}

pub(super) fn mistake(key: &str) -> String {
    format!(
        "has two fields named `{key}` through `#[serde(flatten)]`, and only one would get the \
         value: rename or remove the other"
    )
}
