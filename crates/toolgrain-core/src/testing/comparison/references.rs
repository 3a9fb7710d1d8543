//! Follows `$ref`s.

use std::collections::HashSet;

use percent_encoding::percent_decode_str;
use serde_json::Value;

/// What a reference such as `#/$defs/Node` points at. Anchors and URLs are not followed.
pub(super) fn resolve<'s>(root: &'s Value, reference: &str) -> Option<&'s Value> {
    root.pointer(&percent_decode_str(reference.strip_prefix('#')?).decode_utf8().ok()?)
}

/// Whether each reference in the schema is one that [`resolve`] reads correctly.
pub(super) fn are_all_pointers(root: &Value) -> bool {
    let mut inner = root.as_object().into_iter().flat_map(|root| root.values());
    // An inner `$id` changes what the references below it mean.
    inner.all(|part| texts_under(part, "$id").is_empty())
        && ["$dynamicRef", "$recursiveRef"].iter().all(|key| texts_under(root, key).is_empty())
        && references(root).iter().all(|reference| resolve(root, reference).is_some())
}

/// Whether all that `part` refers to, in any number of steps, is the same in both schemas.
pub(super) fn lead_to_the_same(part: &Value, old_root: &Value, new_root: &Value) -> bool {
    let (mut pending, mut seen) = (references(part), HashSet::new());
    while let Some(reference) = pending.pop() {
        if seen.insert(reference) {
            let target = resolve(old_root, reference);
            if target != resolve(new_root, reference) {
                return false;
            }
            pending.extend(target.into_iter().flat_map(references));
        }
    }
    true
}

pub(super) fn references(part: &Value) -> Vec<&str> {
    texts_under(part, "$ref")
}

/// The strings under `key`, at any depth. It looks inside unknown keywords too.
fn texts_under<'s>(part: &'s Value, key: &str) -> Vec<&'s str> {
    let members = part.as_object().into_iter().flat_map(|members| members.values());
    let inner = members.chain(part.as_array().into_iter().flatten());
    part[key].as_str().into_iter().chain(inner.flat_map(|it| texts_under(it, key))).collect()
}
