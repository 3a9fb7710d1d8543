//! Fields that have the name of a flattened one or of an alias, so that only one gets the value.

use std::collections::HashSet;

use serde_json::Value;

use super::samples::sites;
use crate::schema::{alternatives::alternatives, derive::Derived, properties, strings, subschemas};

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

/// Refuses a field whose key serde gives to another field of the same object.
pub(super) fn check_aliases(derived: Derived, root: &Value) -> Result<(), String> {
    for site in sites(root) {
        if let Some((key, object)) = &site.field
            && let Some(taker) =
                site.ask(derived, root, |rereader, at| rereader.field_of(at).ok()?)
            && taker != *key
            && object.declares(taker)
        {
            return Err(alias_mistake(&site.path));
        }
    }
    Ok(())
}

pub(super) fn alias_mistake(path: &str) -> String {
    format!(
        "has the field `{path}`, whose name another field has as an `alias` or a `rename`, and only \
         one would get the value: remove the alias, or rename one of them"
    )
}

pub(super) fn mistake(key: &str) -> String {
    format!(
        "has two fields named `{key}` through `#[serde(flatten)]`, and only one would get the \
         value: rename or remove the other"
    )
}
