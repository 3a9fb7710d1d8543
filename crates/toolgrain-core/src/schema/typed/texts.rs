//! Paths and socket addresses. Their schema is that of any string, but one value has several
//! spellings.

use std::{collections::HashMap, ptr};

use serde_json::Value;

use super::samples::sites;
use crate::schema::{Keywords, alternatives::alternatives, derive::Derived, each_subschema, marks};

/// Each mark, and how serde's error names its types.
const KINDS: [(&str, &str); 2] = [(marks::PATH, "path string"), (marks::SOCKET, "socket address")];

/// Marks each such string in `root`, the schema of `derived`.
pub(in crate::schema) fn mark_texts(derived: Derived, root: &mut Value, only_in_sets: bool) {
    let mut found = HashMap::new();
    for site in sites(root).iter().filter(|site| site.is_in_set || !only_in_sets) {
        let options = alternatives(root, [site.schema]);
        let plain = options.iter().filter(|it| {
            it.admits("string") && it.choices().is_none() && it.get("format").is_none()
        });
        for part in plain.filter_map(|it| it.parts().last()) {
            let expected = site.ask(derived, root, |rereader, at| rereader.expected_at(at).ok()?);
            // A string that no sample reaches may be of either kind.
            let expects = |words| {
                expected.as_ref().is_none_or(|all| all.iter().any(|it| it.ends_with(words)))
            };
            let kinds = KINDS.iter().filter(|(_, words)| expects(*words)).map(|(mark, _)| *mark);
            found.insert(ptr::from_ref(part), kinds.collect());
        }
    }
    mark(root, &found);
}

fn mark(schema: &mut Value, found: &HashMap<*const Keywords, Vec<&str>>) {
    let Value::Object(part) = schema else { return };
    // Inner parts come first, since a new keyword may move them.
    each_subschema(part, &mut |_, subschema| mark(subschema, found));
    if let Some(kinds) = found.get(&ptr::from_ref(part)).filter(|kinds| !kinds.is_empty()) {
        part.entry(marks::KEYWORD).or_insert(kinds.join(" ").into());
    }
}
