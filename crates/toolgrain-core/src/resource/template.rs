//! RFC 6570 URI templates, in their simple, reserved and query forms, read backwards.

use std::{
    cmp::Reverse,
    path::{Component, Path},
    sync::OnceLock,
};

use percent_encoding::percent_decode_str;
use regex::Regex;
use serde_json::{Map, Value};

use crate::protocol::json::clip;

pub(crate) struct Template {
    /// Matches the URIs that fit, with a group for each path variable and one for the query.
    pub(super) pattern: String,
    literal_bytes: usize,
    reserved_variables: usize,
    path: Vec<String>,
    query: Vec<String>,
    regex: OnceLock<Option<Regex>>,
}

impl Template {
    pub(super) fn parse(text: &str) -> Result<Self, String> {
        let scheme = text.split_once(':').map_or("", |(scheme, _)| scheme);
        let is_scheme = scheme.starts_with(|first: char| first.is_ascii_alphabetic())
            && scheme
                .chars()
                .all(|letter| letter.is_ascii_alphanumeric() || "+-.".contains(letter));
        if !is_scheme || text.contains(|letter: char| letter.is_whitespace() || letter.is_control())
        {
            return Err(
                "a URI starts with a scheme, as in `notes://all`, and has no white space".into()
            );
        }
        let mut template = Self {
            pattern: "^".into(),
            literal_bytes: 0,
            reserved_variables: text.matches("{+").count(),
            path: Vec::new(),
            query: Vec::new(),
            regex: OnceLock::new(),
        };
        let mut pieces = text.split('{');
        template.add_literal(pieces.next().unwrap_or_default())?;
        for piece in pieces {
            let (expression, literal) = piece.split_once('}').ok_or("a `{` is not closed")?;
            template.add_expression(expression, text)?;
            template.add_literal(literal)?;
        }
        template.pattern.push('$');
        Ok(template)
    }

    fn add_literal(&mut self, literal: &str) -> Result<(), String> {
        if literal.contains('}') {
            return Err("a `}` has no `{`".into());
        }
        self.pattern.push_str(&regex::escape(literal));
        self.literal_bytes += literal.len();
        Ok(())
    }

    fn add_expression(&mut self, expression: &str, text: &str) -> Result<(), String> {
        let (names, pattern, is_query) = match expression.split_at_checked(1) {
            Some(("+", name)) => (vec![name], "([^?#]+)", false),
            Some(("?", names)) => (names.split(',').collect(), r"(?:\?([^#]*))?", true),
            _ => (vec![expression], "([^/?#]+)", false),
        };
        if is_query
            && (text.matches('?').count() > 1 || !text.ends_with(&format!("{{{expression}}}")))
        {
            return Err("`{?..}` must end the template, and be its only query".into());
        }
        for name in names {
            if name.is_empty()
                || !name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
            {
                return Err(format!(
                    "`{{{expression}}}` is not supported: use `{{name}}`, `{{+name}}` or `{{?a,b}}`"
                ));
            }
            if self.variables().any(|known| known == name) {
                return Err(format!("the variable `{name}` appears twice"));
            }
            if is_query { &mut self.query } else { &mut self.path }.push(name.to_owned());
        }
        self.pattern.push_str(pattern);
        Ok(())
    }

    /// Lower is tried sooner: more fixed text, then fewer variables that span segments.
    pub(super) fn rank(&self) -> (Reverse<usize>, usize) {
        (Reverse(self.literal_bytes), self.reserved_variables)
    }

    pub(super) fn variables(&self) -> impl Iterator<Item = &String> {
        self.path.iter().chain(&self.query)
    }

    /// The decoded variables of a URI that matches [`pattern`](Self::pattern).
    pub(super) fn read(&self, uri: &str) -> Result<Map<String, Value>, String> {
        let regex = self.regex.get_or_init(|| Regex::new(&self.pattern).ok());
        let captures = regex
            .as_ref()
            .and_then(|regex| regex.captures(uri))
            .ok_or("The URI does not fit its template.")?;
        let mut groups =
            captures.iter().skip(1).map(|group| group.map_or("", |group| group.as_str()));
        let mut variables = Map::new();
        for (name, encoded) in self.path.iter().zip(&mut groups) {
            let segments: Option<Vec<_>> = encoded
                .split('/')
                .map(|segment| decode(segment).filter(|segment| is_plain(segment)))
                .collect();
            let value = segments.filter(|_| !encoded.starts_with('/')).ok_or_else(|| {
                format!("`{name}` must be UTF-8 and stay within its path: no `..`, no leading or encoded `/`, no backslash.")
            })?;
            variables.insert(name.clone(), value.join("/").into());
        }
        for pair in groups.flat_map(|query| query.split('&')).filter(|pair| !pair.is_empty()) {
            let (name, value) = pair.split_once('=').unwrap_or((pair, ""));
            let Some(name) = decode(name).filter(|name| self.query.contains(name)) else {
                return Err(format!(
                    "`{}` is not a known query variable; those are: {}.",
                    clip(name, 64),
                    self.query.join(", ")
                ));
            };
            let value = decode(value).ok_or_else(|| format!("`{name}` must be UTF-8."))?;
            if variables.insert(name.clone(), value.into()).is_some() {
                return Err(format!("`{name}` appears twice in the query."));
            }
        }
        Ok(variables)
    }
}

fn decode(encoded: &str) -> Option<String> {
    percent_decode_str(encoded).decode_utf8().ok().map(Into::into)
}

/// Whether joining `segment` to a directory gives a path inside it.
fn is_plain(segment: &str) -> bool {
    // The components catch `.` and `..`, and on Windows a drive.
    !segment.contains(|letter: char| letter == '/' || letter == '\\' || letter.is_control())
        && Path::new(segment)
            .components()
            .all(|component| matches!(component, Component::Normal(_)))
}
