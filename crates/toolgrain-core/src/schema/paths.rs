//! Where a value is in the arguments, as a model would write it: `items[2].name`.

use crate::protocol::json::{self, Node, clip};

pub(super) const MAX_KEY_BYTES: usize = 80;

/// Tells a value from all others in the same text: the address of its first byte.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Position(usize);

impl Position {
    pub(super) fn of(node: Node<'_>) -> Self {
        Self(json::text(node).as_ptr().addr())
    }

    pub(super) fn is_within(self, node: Node<'_>) -> bool {
        let text = json::text(node).as_ptr_range();
        (text.start.addr()..text.end.addr()).contains(&self.0)
    }

    /// The path that leads here from `root`.
    pub(super) fn path_from(self, root: Node<'_>) -> String {
        self.path_within(root, "")
    }

    /// The path that leads here through `node`, which is at `path`.
    pub(super) fn path_within(self, mut node: Node<'_>, path: &str) -> String {
        let mut path = path.to_owned();
        while let Some((at, child)) =
            json::children(node).enumerate().find(|(_, child)| self.is_within(*child))
        {
            path = match json::members(node).nth(at) {
                Some((key, _)) => member_path(&path, &key),
                None => format!("{path}[{at}]"),
            };
            node = child;
        }
        path
    }
}

pub(super) fn member_path(path: &str, key: &str) -> String {
    let key = if key.is_empty() { r#""""#.into() } else { clip(key, MAX_KEY_BYTES) };
    if path.is_empty() { key.into_owned() } else { format!("{path}.{key}") }
}

/// The first value that `is_wanted`, at any depth of `node`.
pub(super) fn find<'a>(node: Node<'a>, is_wanted: &impl Fn(Node<'a>) -> bool) -> Option<Node<'a>> {
    if is_wanted(node) {
        return Some(node);
    }
    json::children(node).find_map(|child| find(child, is_wanted))
}
