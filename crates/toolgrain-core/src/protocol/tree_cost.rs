//! An estimate, made before parsing, of the memory that JSON takes as a tree.

use memchr::{memchr, memchr2};

use super::{message::Message, scan::is_mostly_text};

/// What a `serde_json::Value` takes for each of these characters in its text. A typed value
/// seldom takes more.
const TREE_BYTES: [(u8, usize); 3] = [(b'{', 704), (b'[', 144), (b',', 96)];

/// Below this cost, it is not worth a second pass to leave out the characters inside strings.
const ROUGH_BYTES: usize = 2 << 20;

/// The bytes that `json` can take once parsed, beyond those of its text.
pub(crate) fn tree_cost(json: &[u8]) -> usize {
    match cost_of_marks(json) {
        rough @ ..=ROUGH_BYTES => rough,
        _ => outside_strings(json).map(cost_of_marks).fold(0, usize::saturating_add),
    }
}

/// As [`tree_cost`], for text that is scanned already. A long text in a few strings needs no count.
pub(crate) fn tree_cost_of(message: &Message) -> usize {
    if is_mostly_text(message.root()) { 0 } else { tree_cost(message.text()) }
}

fn cost_of_marks(text: &[u8]) -> usize {
    let costs = TREE_BYTES.map(|(mark, bytes)| bytecount::count(text, mark).saturating_mul(bytes));
    costs.into_iter().fold(0, usize::saturating_add)
}

fn outside_strings(mut rest: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let (outside, string) = rest.split_at(memchr(b'"', rest).unwrap_or(rest.len()));
        rest = after_string(string).unwrap_or_default();
        (!outside.is_empty() || !string.is_empty()).then_some(outside)
    })
}

/// What follows the string at the start of `text`, if it ends.
fn after_string(text: &[u8]) -> Option<&[u8]> {
    let mut rest = text.get(1..)?;
    loop {
        let at = memchr2(b'"', b'\\', rest)?;
        if rest[at] == b'"' {
            return Some(&rest[at + 1..]);
        }
        rest = rest.get(at + 2..)?;
    }
}
