//! RFC 6570 URI templates, in their simple, reserved and query forms, read backwards. The URI of a
//! fixed resource is a template with no variables.

use std::{
    cmp::Reverse,
    path::{Component, Path},
};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use super::pattern::{MARK, Pattern};
use crate::protocol::{json::clip, uri::Uri};

/// Lower is tried sooner: more fixed text, then fewer variables that span segments.
type Rank = (Reverse<usize>, usize);

/// Variables by name, with their decoded values.
pub(super) type Values<'t> = Vec<(&'t str, String)>;

/// What [`Template::expand`] writes for a path variable that has no value.
pub(super) const STAND_IN: &str = "_";

#[derive(Default)]
pub(super) struct Template {
    /// All but a `{?..}`, in the two forms that a [`Uri`] has.
    pub(super) written: Pattern,
    pub(super) normal: Pattern,
    /// The parts of `normal`.
    pub(super) path: Pattern,
    pairs: Vec<Pattern>,
    fragment: Option<Pattern>,
    /// The variables of the `{?..}`.
    query: Vec<String>,
    pub(super) rank: Rank,
    /// The rank without the query and the fragment.
    pub(super) path_rank: Rank,
}

impl Template {
    pub(super) fn parse(text: &str) -> Result<Self, String> {
        check_syntax(text)?;
        let (head, query) = text.split_once("{?").unwrap_or((text, ""));
        let marked = head.replace(['{', '}'], MARK.encode_utf8(&mut [0; 4]));
        let uri = Uri::parse(&marked)?;
        let rank_of = |text: &str| {
            let fixed_bytes = text.split(MARK).step_by(2).map(str::len).sum();
            let expressions = text.split(MARK).skip(1).step_by(2);
            (Reverse(fixed_bytes), expressions.filter(|name| name.starts_with('+')).count())
        };
        Ok(Self {
            written: Pattern::new(&uri.written()),
            normal: Pattern::new(&uri.normal()),
            path: Pattern::new(&uri.path),
            pairs: uri.pairs.iter().map(|pair| Pattern::new(pair)).collect(),
            fragment: (!uri.fragment.is_empty()).then(|| Pattern::new(&uri.fragment)),
            query: query.split_terminator([',', '}']).map(str::to_owned).collect(),
            rank: rank_of(&uri.normal()),
            path_rank: rank_of(&uri.path),
        })
    }

    pub(super) fn variables(&self) -> impl Iterator<Item = &str> {
        self.written.names().chain(self.query.iter().map(String::as_str))
    }

    /// The default stands in for a template that did not parse, until `build()` has failed.
    pub(super) fn is_valid(&self) -> bool {
        !self.normal.source.is_empty()
    }

    pub(super) fn has_the_variables_of(&self, other: &Self) -> bool {
        self.written.names().eq(other.written.names())
            && self.query.len() == other.query.len()
            && self.query.iter().all(|name| other.query.contains(name))
    }

    /// Whether `uri`, whose path matches, has the template's own query pairs and fragment. It may
    /// have more.
    pub(super) fn covers(&self, uri: &Uri<'_>) -> bool {
        self.pairs.iter().all(|wanted| uri.pairs.iter().any(|pair| wanted.matches(pair)))
            && self.fragment.as_ref().is_none_or(|wanted| wanted.matches(&uri.fragment))
    }

    /// Whether `uri`, which the template [`covers`](Self::covers), has nothing more.
    pub(super) fn fits(&self, uri: &Uri<'_>) -> bool {
        if self.query.is_empty() {
            uri.is_bare() || self.normal.matches(&uri.normal())
        } else {
            uri.fragment.is_empty()
        }
    }

    /// The variables of a URI that [`fits`](Self::fits).
    pub(super) fn read(&self, uri: &Uri<'_>) -> Result<Values<'_>, String> {
        let (written, normal) = (uri.written(), uri.normal());
        let (written, normal, query) = if self.query.is_empty() {
            (&*written, &*normal, "")
        } else {
            let rest = written.trim_end_matches('#');
            let (path, query) = rest.split_once('?').unwrap_or((rest, ""));
            (path, &*uri.path, query)
        };
        // The written form comes first, so that a value keeps its own `//` or encoded `:`.
        let (subject, places) = [(&self.written, written), (&self.normal, normal)]
            .into_iter()
            .find_map(|(pattern, subject)| Some((subject, pattern.find(subject)?)))
            .ok_or("The URI does not fit its template.")?;
        let mut values = Values::new();
        for (name, place) in places {
            let value = path_value(&subject[place.clone()], &subject[place.end..]).ok_or_else(|| {
                format!("`{name}` must be UTF-8 and stay within its path: no `..`, no leading or encoded `/`, no backslash.")
            })?;
            values.push((name, value));
        }
        for pair in query.split('&').filter(|pair| !pair.is_empty()) {
            let (name, value) = pair.split_once('=').unwrap_or((pair, ""));
            let Some(name) = self.query.iter().find(|known| *known == name) else {
                return Err(format!(
                    "`{}` is not a known query variable; those are: {}.",
                    clip(name, 64),
                    self.query.join(", ")
                ));
            };
            if values.iter().any(|(known, _)| known == name) {
                return Err(format!("`{name}` appears twice in the query."));
            }
            values.push((name, decode(value).ok_or_else(|| format!("`{name}` must be UTF-8."))?));
        }
        Ok(values)
    }

    /// The URI for these values.
    pub(super) fn expand<'v>(&self, value_of: impl Fn(&str) -> Option<&'v str>) -> String {
        const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/');
        let value_of = |name| value_of(name).filter(|value| !value.is_empty());
        let mut uri = String::new();
        let mut names = self.written.names();
        for literal in self.written.literals() {
            uri.push_str(literal);
            if let Some(name) = names.next() {
                uri.extend(utf8_percent_encode(value_of(name).unwrap_or(STAND_IN), ESCAPED));
            }
        }
        let pairs = self.query.iter().filter_map(|name| Some((name, value_of(name)?)));
        for (at, (name, value)) in pairs.enumerate() {
            uri.extend([if at == 0 { "?" } else { "&" }, name, "="]);
            uri.extend(utf8_percent_encode(value, ESCAPED));
        }
        uri
    }
}

fn check_syntax(text: &str) -> Result<(), String> {
    let scheme = text.split_once(':').map_or("", |(scheme, _)| scheme);
    let is_scheme = scheme.starts_with(|first: char| first.is_ascii_alphabetic())
        && scheme.chars().all(|letter| letter.is_ascii_alphanumeric() || "+-.".contains(letter));
    if !is_scheme || text.contains(|letter: char| letter.is_whitespace() || letter.is_control()) {
        return Err(
            "a URI starts with a scheme, as in `notes://all`, and has no white space".into()
        );
    }
    if text.contains("%00") {
        return Err("a URI has no `%00`".into());
    }
    let mut names = Vec::new();
    for (index, piece) in text.split('{').enumerate() {
        let mut literal = piece;
        if index > 0 {
            let expression;
            (expression, literal) = piece.split_once('}').ok_or("a `{` is not closed")?;
            check_expression(expression, text, &mut names)?;
        }
        if literal.contains('}') {
            return Err("a `}` has no `{`".into());
        }
    }
    Ok(())
}

fn check_expression<'t>(
    expression: &'t str,
    template: &str,
    known: &mut Vec<&'t str>,
) -> Result<(), String> {
    let names = match expression.split_at_checked(1) {
        Some(("+", name)) => vec![name],
        Some(("?", names)) => {
            let head = template.strip_suffix(&format!("{{{expression}}}"));
            if head.is_none_or(|head| head.contains(['?', '#'])) {
                return Err("`{?..}` must end the template, and be its only query".into());
            }
            names.split(',').collect()
        }
        _ => vec![expression],
    };
    for name in names {
        if name.is_empty() || !name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
        {
            return Err(format!(
                "`{{{expression}}}` is not supported: use `{{name}}`, `{{+name}}` or `{{?a,b}}`"
            ));
        }
        if known.contains(&name) {
            return Err(format!("the variable `{name}` appears twice"));
        }
        known.push(name);
    }
    Ok(())
}

/// The value of a path variable, if it stays within its path. `after` is the rest of the URI.
fn path_value(encoded: &str, after: &str) -> Option<String> {
    // In `{+path}.md`, the value `key/` would be a second name for the file `key`.
    let ends_in_a_segment =
        encoded.ends_with('/') && after.starts_with(|next| !matches!(next, '/' | '?' | '#'));
    let value = decode(encoded)?;
    let is_inside = !(encoded.starts_with('/') || ends_in_a_segment || encoded.contains("%2F"))
        && value.split('/').all(is_plain);
    is_inside.then_some(value)
}

fn decode(encoded: &str) -> Option<String> {
    percent_decode_str(encoded).decode_utf8().ok().map(Into::into)
}

/// Whether joining `segment` to a directory gives a path inside it.
fn is_plain(segment: &str) -> bool {
    // The components catch `.` and `..`, and on Windows a drive.
    !segment.contains(|letter: char| letter == '\\' || letter.is_control())
        && Path::new(segment)
            .components()
            .all(|component| matches!(component, Component::Normal(_)))
}
