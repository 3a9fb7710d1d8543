//! Whether a value turns one operation's path into another's, as `export` does to `/users/{id}` where
//! there is a `/users/export`. The other one may not be selected, or may need other scopes.

use std::collections::{BTreeMap, HashMap};

use http::Method;
use percent_encoding::percent_decode_str;

use super::{
    Route,
    path::{Piece, Template},
};
use crate::{Operation, document::Document};

/// The paths of all of a document's operations, by method.
#[derive(Default)]
pub(crate) struct Paths(HashMap<Method, Node>);

#[derive(Default)]
struct Node {
    by_text: BTreeMap<String, Node>,
    /// Segments with a variable, by the text before and after it: `{id}.csv` is `("", ".csv")`.
    by_ends: BTreeMap<(String, String), Node>,
    is_end: bool,
}

/// One segment of a request's path.
pub(super) struct Step<'a> {
    pub(super) template: &'a [Piece],
    pub(super) text: &'a str,
    pub(super) is_models: bool,
}

impl Paths {
    pub(crate) fn add_route(&mut self, route: &Route) {
        self.add(&route.method, &route.path);
    }

    /// An operation that is no tool is still a route of the API.
    pub(crate) fn add_unserved(&mut self, operation: &Operation, document: &Document) {
        if let Ok(path) = Template::parse(&operation.path_with_braces(document)) {
            self.add(&operation.method, &path);
        }
    }

    fn add(&mut self, method: &Method, path: &Template) {
        let root = self.0.entry(method.clone()).or_default();
        let end = path.segments.iter().fold(root, |node, segment| match ends(segment) {
            Some(ends) => node.by_ends.entry(ends).or_default(),
            None => node.by_text.entry(text_of(segment.first())).or_default(),
        });
        end.is_end = true;
    }

    /// Whether another path goes on differently where this one has a variable.
    pub(super) fn has_rivals(&self, method: &Method, path: &Template) -> bool {
        let end = path.segments.iter().try_fold(self.0.get(method), |node, segment| {
            match (node?, ends(segment)) {
                (node, None) => Some(node.by_text.get(&text_of(segment.first()))),
                (node, Some(ends)) => {
                    (node.by_text.len() + node.by_ends.len() == 1).then(|| node.by_ends.get(&ends))
                }
            }
        });
        end.is_none()
    }

    /// The index of a segment of the model's that a router would take as part of another operation's path.
    pub(super) fn find_rival(&self, method: &Method, steps: &[Step<'_>]) -> Option<usize> {
        let mut node = self.0.get(method)?;
        for (at, step) in steps.iter().enumerate() {
            let text = as_routers_read(step.text);
            let Some(own) = ends(step.template) else {
                node = node.by_text.get(&text)?;
                continue;
            };
            // A router prefers the route that has more text.
            let mut rivals = node.children(&text, own.0.len() + own.1.len() + 1);
            if step.is_models && rivals.any(|rival| rival.matches(&steps[at + 1..])) {
                return Some(at);
            }
            node = node.by_ends.get(&own)?;
        }
        None
    }
}

impl Node {
    /// Those that match `text`, with at least `min_text` bytes around any variable.
    fn children<'n>(&'n self, text: &str, min_text: usize) -> impl Iterator<Item = &'n Self> {
        let fits = move |(before, after): &(String, String)| {
            (min_text..text.len()).contains(&(before.len() + after.len()))
                && text.starts_with(before)
                && text.ends_with(after)
        };
        let with_variable = self.by_ends.iter().filter(move |(ends, _)| fits(ends));
        self.by_text.get(text).into_iter().chain(with_variable.map(|(_, node)| node))
    }

    fn matches(&self, steps: &[Step<'_>]) -> bool {
        let Some((step, rest)) = steps.split_first() else { return self.is_end };
        self.children(&as_routers_read(step.text), 0).any(|next| next.matches(rest))
    }
}

/// `None` if the segment has no variable.
fn ends(segment: &[Piece]) -> Option<(String, String)> {
    let has_variable = segment.iter().any(|piece| matches!(piece, Piece::Variable(_)));
    has_variable.then(|| (text_of(segment.first()), text_of(segment.last())))
}

fn text_of(piece: Option<&Piece>) -> String {
    if let Some(Piece::Text(text)) = piece { as_routers_read(text) } else { String::new() }
}

/// Some routers decode a path before they match it, and some ignore its case.
fn as_routers_read(escaped: &str) -> String {
    percent_decode_str(escaped).decode_utf8_lossy().to_ascii_lowercase()
}
