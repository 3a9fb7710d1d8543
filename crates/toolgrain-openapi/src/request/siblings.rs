//! Whether a value turns one operation's path into another's, as `export` does to `/users/{id}` where
//! there is a `/users/export`. The other one may not be selected, or may need other scopes.

use std::collections::{BTreeMap, HashMap};

use http::Method;
use percent_encoding::percent_decode_str;

use super::path::{Piece, Template};
use crate::Operation;

/// The paths of all of a document's operations, by method.
pub(crate) struct Paths(HashMap<Method, Node>);

#[derive(Default)]
struct Node {
    by_text: BTreeMap<String, Node>,
    variable: Option<Box<Node>>,
    is_end: bool,
}

/// Where a segment of a request's path comes from.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Step {
    Text,
    /// The program's value.
    Fixed,
    /// The model's value.
    Chosen,
}

impl Paths {
    pub(crate) fn of(operations: &[Operation]) -> Self {
        let mut roots = HashMap::<_, Node>::new();
        for operation in operations {
            let Ok(template) = Template::parse(&operation.path) else { continue };
            let root = roots.entry(operation.method.clone()).or_default();
            let end = template.segments.iter().fold(root, |node, segment| match &segment[..] {
                [] => node.by_text.entry(String::new()).or_default(),
                [Piece::Text(text)] => node
                    .by_text
                    .entry(percent_decode_str(text).decode_utf8_lossy().into())
                    .or_default(),
                _ => node.variable.get_or_insert_default(),
            });
            end.is_end = true;
        }
        Self(roots)
    }

    /// The index of a chosen segment that a router would take as part of another operation's path.
    pub(super) fn find_rival(&self, method: &Method, steps: &[(&str, Step)]) -> Option<usize> {
        let mut node = self.0.get(method)?;
        for (at, (text, step)) in steps.iter().enumerate() {
            let by_text = node.child(text);
            if *step == Step::Chosen && by_text.is_some_and(|rival| rival.matches(&steps[at + 1..]))
            {
                return Some(at);
            }
            node = if *step == Step::Text { by_text? } else { node.variable.as_deref()? };
        }
        None
    }
}

impl Node {
    fn child(&self, escaped: &str) -> Option<&Self> {
        self.by_text.get(&*percent_decode_str(escaped).decode_utf8_lossy())
    }

    fn matches(&self, steps: &[(&str, Step)]) -> bool {
        let Some(((text, _), rest)) = steps.split_first() else { return self.is_end };
        self.child(text).into_iter().chain(self.variable.as_deref()).any(|next| next.matches(rest))
    }
}
