//! An estimate, made before parsing, of the memory that JSON takes as a tree.

use memchr::{memchr, memchr_iter, memchr2};

use super::{
    json::{self, Node},
    limits::SMALL_BYTES,
    message::Message,
};

/// What a `serde_json::Value` takes for each of these characters in its text. A typed value
/// seldom takes more.
const TREE_BYTES: [(u8, usize); 3] = [(b'{', 704), (b'[', 144), (b',', 96)];

/// Below this cost, it is not worth a second pass to leave out the characters inside strings.
const ROUGH_BYTES: usize = 2 << 20;

/// So few values take next to nothing as a tree.
const FEW_VALUES: usize = 32;

/// The bytes that `json` can take once parsed, beyond those of its text.
pub(crate) fn tree_cost(json: &[u8]) -> usize {
    match cost_of_marks(json) {
        rough @ ..=ROUGH_BYTES => rough,
        _ => outside_strings(json).map(cost_of_marks).fold(0, usize::saturating_add),
    }
}

/// As [`tree_cost`], for text that is scanned already. A long text in a few strings needs no count.
pub(crate) fn tree_cost_of(message: &Message) -> usize {
    let is_mostly_text =
        message.size() > SMALL_BYTES && room_left(message.root(), FEW_VALUES).is_some();
    if is_mostly_text { 0 } else { tree_cost(message.text()) }
}

/// What is left of `room` after one for each value in `node`.
fn room_left(node: Node<'_>, room: usize) -> Option<usize> {
    json::children(node).try_fold(room.checked_sub(1)?, |room, child| room_left(child, room))
}

fn cost_of_marks(text: &[u8]) -> usize {
    let costs =
        TREE_BYTES.map(|(mark, bytes)| memchr_iter(mark, text).count().saturating_mul(bytes));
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
