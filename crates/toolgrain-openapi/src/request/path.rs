//! An operation's path, and filling in its variables.

use std::borrow::Cow;

use http::Method;
use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};
use toolgrain_core::ToolError;

use super::{
    Binding,
    pairs::Pairs,
    refuse,
    siblings::{Paths, Step},
};

/// What a document may write in a path, and a URL cannot hold.
const ESCAPED: &AsciiSet =
    &CONTROLS.add(b' ').add(b'"').add(b'<').add(b'>').add(b'`').add(b'\\').add(b'^').add(b'|');

pub(crate) struct Template {
    pub(super) segments: Vec<Vec<Piece>>,
    /// Some documents tell operations apart by a query in the path.
    pub(crate) query: Pairs,
    /// The name and the variable of each `name={variable}` in that query.
    pub(crate) query_variables: Vec<(String, String)>,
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
        let (mut fixed, mut query_variables) = (Pairs::default(), Vec::new());
        for pair in query.split('&').filter(|pair| !pair.is_empty()) {
            let (name, value) = pair.split_once('=').map_or((pair, None), |it| (it.0, Some(it.1)));
            let name = percent_decode_str(name).decode_utf8_lossy().into_owned();
            match value.and_then(|it| it.strip_prefix('{')?.strip_suffix('}')) {
                Some(variable) => query_variables.push((name, variable.to_owned())),
                None => fixed.push_escaped(
                    name,
                    value.map(|it| utf8_percent_encode(it, ESCAPED).to_string()),
                ),
            }
        }
        Ok(Self { segments, query: fixed, query_variables })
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
        values: &[(&Binding, String)],
        method: &Method,
        paths: Option<&Paths>,
    ) -> Result<String, ToolError> {
        let mut filled = Vec::with_capacity(self.segments.len());
        for segment in &self.segments {
            filled.push(fill_segment(segment, values)?);
        }
        let steps = self.segments.iter().zip(&filled).map(|(template, (text, blamed))| Step {
            template,
            text,
            is_models: blamed.is_some_and(Binding::is_models),
        });
        if let Some(binding) =
            paths.and_then(|it| filled[it.find_rival(method, &steps.collect::<Vec<_>>())?].1)
        {
            return Err(binding.refuse("has a value that makes the path another operation's"));
        }
        Ok(filled.iter().flat_map(|(text, _)| ["/", text]).collect())
    }
}

/// Gives its text, and the parameter to blame if that is wrong: the model's, if it has one.
fn fill_segment<'a>(
    segment: &'a [Piece],
    values: &'a [(&'a Binding, String)],
) -> Result<(Cow<'a, str>, Option<&'a Binding>), ToolError> {
    let (mut text, mut blamed) = (Cow::Borrowed(""), None::<&Binding>);
    for piece in segment {
        text += match piece {
            Piece::Text(text) => text.as_str(),
            Piece::Variable(name) => {
                let found = values.iter().find(|(binding, _)| binding.name == *name);
                let (binding, value) =
                    found.ok_or_else(|| refuse(name, "is in the path, so it needs a value"))?;
                blamed = blamed.filter(|it| it.is_models()).or(Some(binding));
                value
            }
        };
    }
    match blamed.filter(|_| matches!(&*text, "." | "..")) {
        Some(binding) => Err(binding.refuse("is in the path, so it cannot be `.` or `..`")),
        None => Ok((text, blamed)),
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
