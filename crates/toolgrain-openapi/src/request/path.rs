//! An operation's path, and filling in its variables.

use http::Method;
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use toolgrain_core::ToolError;

use super::{
    Sent, Source,
    siblings::{Paths, Step},
    style::Pairs,
};

/// What a document may write in a path, and a URL cannot hold.
const ESCAPED: &AsciiSet =
    &CONTROLS.add(b' ').add(b'"').add(b'<').add(b'>').add(b'`').add(b'\\').add(b'^').add(b'|');

pub(crate) struct Template {
    pub(super) segments: Vec<Vec<Piece>>,
    /// Some documents tell operations apart by a query in the path.
    pub(super) query: Pairs,
}

pub(super) enum Piece {
    Text(String),
    Variable(String),
}

impl Template {
    pub(crate) fn parse(path: &str) -> Result<Self, String> {
        // Others do so by a fragment, which is never sent.
        let path = path.split('#').next().unwrap_or_default().trim();
        let (path, query) = path.split_once('?').unwrap_or((path, ""));
        let segments = path.strip_prefix('/').unwrap_or(path).split('/').map(pieces);
        let segments =
            segments.collect::<Option<_>>().ok_or("the braces in its path do not match")?;
        // A variable in the query is one of its parameters.
        let fixed: Vec<_> = query.split('&').filter(|pair| !pair.contains(['{', '}'])).collect();
        Ok(Self { segments, query: Pairs::parse(&fixed.join("&")) })
    }

    pub(crate) fn variables(&self) -> impl Iterator<Item = &str> {
        self.segments.iter().flatten().filter_map(|piece| match piece {
            Piece::Variable(name) => Some(name.as_str()),
            Piece::Text(_) => None,
        })
    }

    /// `values` are escaped already.
    pub(super) fn fill(
        &self,
        values: &[(&Sent, String)],
        method: &Method,
        paths: &Paths,
    ) -> Result<String, ToolError> {
        let (mut path, mut choosers) =
            (String::with_capacity(64), Vec::with_capacity(self.segments.len()));
        for segment in &self.segments {
            path.push('/');
            let (start, mut setter) = (path.len(), None);
            for piece in segment {
                match piece {
                    Piece::Text(text) => path.push_str(text),
                    Piece::Variable(name) => {
                        let (sent, value) = values
                            .iter()
                            .find(|(sent, _)| sent.name == *name)
                            .ok_or_else(|| {
                                ToolError::new(format!(
                                    "Nothing was sent: the path needs a value for `{name}`."
                                ))
                            })?;
                        path.push_str(value);
                        setter = setter
                            .filter(|it: &&Sent| matches!(it.source, Source::Argument(_)))
                            .or(Some(*sent));
                    }
                }
            }
            if let Some(sent) = setter.filter(|_| matches!(&path[start..], "." | "..")) {
                return Err(sent
                    .source
                    .refuse(&sent.name, "is in the path, so it cannot be `.` or `..`"));
            }
            choosers.push(setter);
        }
        let steps = path.split('/').skip(1).zip(&choosers).map(|(text, setter)| match setter {
            None => (text, Step::Text),
            Some(Sent { source: Source::Fixed(_), .. }) => (text, Step::Fixed),
            Some(_) => (text, Step::Chosen),
        });
        match paths.find_rival(method, &steps.collect::<Vec<_>>()).and_then(|at| choosers[at]) {
            Some(sent) => Err(sent
                .source
                .refuse(&sent.name, "has a value that makes the path another operation's")),
            None => Ok(path),
        }
    }
}

fn pieces(segment: &str) -> Option<Vec<Piece>> {
    let text = |text: &str| {
        (!text.contains('}')).then(|| Piece::Text(utf8_percent_encode(text, ESCAPED).to_string()))
    };
    let mut parts = segment.split('{');
    let mut pieces = vec![text(parts.next()?)?];
    for part in parts {
        let (name, after) = part.split_once('}')?;
        // Routers mark a variable that takes the rest of the path: `{*rest}`, `{rest+}`.
        pieces.push(Piece::Variable(name.trim_matches(['*', '+']).to_owned()));
        pieces.push(text(after)?);
    }
    pieces.retain(|piece| !matches!(piece, Piece::Text(text) if text.is_empty()));
    Some(pieces)
}
