//! Untagged enums that no call could use safely, found from their schema alone.

use std::{collections::HashSet, ptr};

use serde_json::Value;

use crate::schema::{
    IN_PLACE,
    alternatives::{Alternative, alternatives, resolve},
    subschemas,
};

/// `root` is the type's own schema, before every struct is made to refuse unknown keys, so it still
/// shows which have `deny_unknown_fields`.
pub(super) fn check(root: &Value, schema: &Value) -> Result<(), String> {
    let variants = schema["anyOf"].as_array().map_or(&[][..], Vec::as_slice);
    let in_place = |keyword: &str| IN_PLACE.contains(&keyword);
    if variants
        .iter()
        .any(|variant| leads_to(root, variant, schema, &in_place, &mut HashSet::new()))
    {
        return Err(
            "has an untagged enum that is one of its own variants, which serde would read \
                    without end: give the enum a `#[serde(tag = \"...\")]`"
                .into(),
        );
    }
    if super::variants::is_untagged(variants) {
        let by_variant: Vec<_> =
            variants.iter().map(|variant| alternatives(root, [variant])).collect();
        for (at, earlier) in by_variant.iter().enumerate() {
            for later in by_variant[at + 1..].iter().flatten() {
                earlier.iter().try_for_each(|earlier| check_pair(root, schema, earlier, later))?;
            }
        }
    }
    Ok(())
}

fn check_pair(
    root: &Value,
    union: &Value,
    earlier: &Alternative<'_>,
    later: &Alternative<'_>,
) -> Result<(), String> {
    if let Some(part) = shared_recursion(root, union, earlier, later) {
        return Err(format!(
            "has an untagged enum that holds itself in {part} of two variants, so the time to read \
             it doubles at each level: give the enum a `#[serde(tag = \"...\")]`, or give each \
             variant a field of another name"
        ));
    }
    match swallowed_key(earlier, later) {
        Some(key) => Err(format!(
            "has an untagged enum in which an earlier variant takes the values of the one with \
             `{key}`, and drops that key: put the variant with more fields first, or give the enum \
             `#[serde(deny_unknown_fields)]` or a tag"
        )),
        None => Ok(()),
    }
}

/// A key of `later` that is lost because `earlier` reads each of its values.
fn swallowed_key<'s>(earlier: &Alternative<'s>, later: &Alternative<'s>) -> Option<&'s String> {
    let ignores_other_keys = earlier.get("type").is_some()
        && earlier.admits("object")
        && earlier.keywords().all(|(keyword, _)| !keyword.ends_with("Properties"));
    let is_alike = |one: &Value, other: &Value| {
        ["type", "format", "const", "enum", "items", "properties", "anyOf", "oneOf", "$ref"]
            .iter()
            .all(|keyword| one[keyword] == other[keyword])
    };
    let takes_all = ignores_other_keys
        && earlier.required().all(|key| later.required().any(|other| other == key))
        && (earlier.properties()).all(|(key, one)| {
            later.member(key).all(|other| *other == false || is_alike(one, other))
        });
    later.properties().map(|(key, _)| key).find(|key| takes_all && !earlier.declares(key))
}

/// The field or item in which both variants hold the union again, if there is one.
fn shared_recursion(
    root: &Value,
    union: &Value,
    one: &Alternative<'_>,
    other: &Alternative<'_>,
) -> Option<String> {
    let recurs = |schema| leads_to(root, schema, union, &|_| true, &mut HashSet::new());
    let named = one.properties().chain(other.properties()).map(|(key, _)| key.as_str());
    let key = (named.chain([""]))
        .find(|key| one.member(key).any(recurs) && other.member(key).any(recurs));
    let item = (0..=one.tuple_len().max(other.tuple_len()))
        .find(|&at| one.element(at).any(recurs) && other.element(at).any(recurs));
    match (key, item) {
        (Some(""), _) => Some("the members".into()),
        (Some(key), _) => Some(format!("the field `{key}`")),
        (None, item) => item.map(|_| "the items".into()),
    }
}

/// Whether references, and the keywords that `may_follow`, lead from `schema` to `goal`.
fn leads_to(
    root: &Value,
    schema: &Value,
    goal: &Value,
    may_follow: &dyn Fn(&str) -> bool,
    seen: &mut HashSet<*const Value>,
) -> bool {
    let target = schema["$ref"].as_str().map(|reference| resolve(root, reference));
    let inner =
        subschemas(schema).filter(|(keyword, _)| *keyword != "$defs" && may_follow(keyword));
    ptr::eq(schema, goal)
        || (seen.insert(ptr::from_ref(schema))
            && (inner.map(|(_, subschema)| subschema).chain(target))
                .any(|next| leads_to(root, next, goal, may_follow, seen)))
}
