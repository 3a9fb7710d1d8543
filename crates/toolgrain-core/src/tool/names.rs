//! Names that the protocol allows, but that make a host refuse the server.

use crate::{call::entry::Entry, protocol::json::clip, schema::properties};

const MAX_LEN: usize = 64;

/// A sentence for the tool's name, and for each of its fields, that a host would refuse.
pub(super) fn warnings(tool: &Entry) -> impl Iterator<Item = String> {
    let name = (!is_plain(&tool.key, b"_-")).then(|| {
        format!("Claude and OpenAI refuse the name of {tool}: use up to {MAX_LEN} of A-Za-z0-9_-")
    });
    let fields = tool.input.iter().flat_map(|input| properties(input.root()));
    let fields = fields.filter(|(field, _)| !is_plain(field, b"_.-")).map(move |(field, _)| {
        let field = clip(field, 2 * MAX_LEN);
        format!("Claude refuses the field {field:?} of {tool}: use up to {MAX_LEN} of A-Za-z0-9_.-")
    });
    name.into_iter().chain(fields)
}

fn is_plain(name: &str, punctuation: &[u8]) -> bool {
    (1..=MAX_LEN).contains(&name.len())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || punctuation.contains(&byte))
}
