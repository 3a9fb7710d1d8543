//! Tells the programmer which enum `build()` refuses, and a model what a value should look like.

use std::ptr;

use jsonschema::json::Node as _;
use schemars::generate::Contract;
use serde_json::Value;

use super::{samples::sites, variants::is_untagged};
use crate::{
    protocol::json::{self, Node},
    schema::{
        Keywords,
        alternatives::{alternatives, alternatives_within},
        derive::Derived,
        paths::Position,
        publish::formats::example,
        subschemas,
    },
};

/// Runs `check` on `part` of `root` and on each schema in it, and says where a mistake is.
pub(super) fn check_each(
    derived: Derived,
    root: &Value,
    part: &Value,
    check: fn(&Value, &Value) -> Result<(), String>,
) -> Result<(), String> {
    check(root, part)
        .map_err(|mistake| mistake + &locate(derived, root, part).unwrap_or_default())?;
    subschemas(part).try_for_each(|(_, inner)| check_each(derived, root, inner, check))
}

fn locate(derived: Derived, root: &Value, union: &Value) -> Option<String> {
    let union = union.as_object()?;
    let holds_it = |schema| {
        alternatives(root, [schema]).iter().any(|it| it.parts().any(|part| ptr::eq(part, union)))
    };
    let path = sites(root).into_iter().find(|site| holds_it(site.schema))?.path;
    let name = name_at(derived, &path).map(|name| format!(" `{name}`")).unwrap_or_default();
    let place = if path.is_empty() { "the root".to_owned() } else { format!("`{path}`") };
    Some(format!(". It is the enum{name} at {place}"))
}

/// The name of the untagged enum at `path`. Only a schema that is not inlined has it.
fn name_at(derived: Derived, path: &str) -> Option<String> {
    let root = derived.unchanged(Contract::Deserialize);
    let is_union = |part: &Keywords| {
        part.get("anyOf").and_then(Value::as_array).is_some_and(|variants| is_untagged(variants))
    };
    let sites = sites(&root).into_iter().filter(|site| site.path == path);
    sites.flat_map(|site| alternatives(&root, [site.schema])).find_map(|option| {
        let (outer, _) = option.parts().zip(option.parts().skip(1)).find(|(_, it)| is_union(it))?;
        Some(outer.get("$ref")?.as_str()?.strip_prefix("#/$defs/")?.to_owned())
    })
}

/// An example of the format that `schema` asks of the value at `place` within `node`.
pub(super) fn example_at(
    schema: &Value,
    mut node: Node<'_>,
    place: Position,
) -> Option<&'static str> {
    let mut options = alternatives(schema, [schema]);
    while let Some((at, child)) =
        json::children(node).enumerate().find(|(_, it)| place.is_within(*it))
    {
        options = match json::members(node).nth(at) {
            Some((key, _)) => alternatives_within(schema, options.iter(), |it| it.member(&key)),
            None => alternatives_within(schema, options.iter(), |it| it.element(at)),
        };
        node = child;
    }
    options.iter().find_map(|it| example(it.get("format")?)).filter(|_| node.is_string())
}
