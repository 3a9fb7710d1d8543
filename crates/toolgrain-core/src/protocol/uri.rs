//! The normal form of a URI, which all of its spellings share.

use std::{borrow::Cow, fmt::Write as _, ops::Range};

use percent_encoding::percent_decode_str;

const MAX_QUERY_PAIRS: usize = 256;

/// A URI in normal form. Each part is decoded once, but for what would then read as a separator.
pub(crate) struct Uri<'a> {
    sent: &'a str,
    /// All before the query, with no empty, `.` or `..` segment. The host keeps its case, since a
    /// variable may stand there.
    pub(crate) path: String,
    /// The query's `name=value` pairs, sorted.
    pub(crate) pairs: Vec<String>,
    pub(crate) fragment: String,
    pub(crate) had_dot_segments: bool,
}

impl<'a> Uri<'a> {
    pub(crate) fn parse(sent: &'a str) -> Result<Self, String> {
        let (rest, fragment) = sent.split_once('#').unwrap_or((sent, ""));
        let (path, query) = rest.split_once('?').unwrap_or((rest, ""));
        let pairs = query.split('&').filter(|pair| !pair.is_empty());
        let mut uri = Self {
            sent,
            path: String::with_capacity(path.len()),
            pairs: pairs.take(MAX_QUERY_PAIRS + 1).map(normal_pair).collect(),
            fragment: String::new(),
            had_dot_segments: false,
        };
        if uri.pairs.len() > MAX_QUERY_PAIRS {
            return Err(format!("A URI's query can have at most {MAX_QUERY_PAIRS} pairs."));
        }
        uri.pairs.sort_unstable();
        push_decoded(&mut uri.fragment, fragment, is_separator);

        let host = host_of(path);
        uri.path.push_str(&path[..host.start]);
        uri.path.make_ascii_lowercase();
        push_decoded(&mut uri.path, &path[host.clone()], is_separator);
        uri.push_segments(&path[host.end..]);
        Ok(uri)
    }

    fn push_segments(&mut self, segments: &str) {
        let path = &mut self.path;
        let root = path.len();
        for segment in segments.split('/') {
            let start = path.len();
            if start > root || segments.starts_with('/') {
                path.push('/');
            }
            push_decoded(path, segment, is_separator);
            let end = match path[start..].trim_start_matches('/') {
                "" => start,
                dots @ ("." | "..") => {
                    self.had_dot_segments = true;
                    let parent = || root + path[root..start].rfind('/').unwrap_or(0);
                    if dots == "." { start } else { parent() }
                }
                _ => continue,
            };
            path.truncate(end);
        }
    }

    /// The other ways to write a web address that reach the same site: with no user, no last dot
    /// and no default port, and with that port.
    pub(crate) fn same_site(&self) -> Vec<Uri<'static>> {
        let default_port = match self.path.split_once("://") {
            Some(("https" | "wss", _)) => 443,
            Some(("http" | "ws", _)) => 80,
            _ => return Vec::new(),
        };
        let place = host_of(&self.path);
        let host = self.path[place.clone()].rsplit('@').next().unwrap_or_default();
        let (name, port) = match host.rsplit_once(':') {
            Some((name, "")) => (name, default_port),
            Some((name, port)) => {
                port.parse::<u16>().map_or((host, default_port), |port| (name, port))
            }
            None => (host, default_port),
        };
        let name = name.trim_end_matches('.');
        let hosts =
            [Some(format!("{name}:{port}")), (port == default_port).then(|| name.to_owned())];
        let others = hosts.into_iter().flatten().filter(|other| *other != self.path[place.clone()]);
        let with_host = |host: String| Uri {
            sent: "",
            path: [&self.path[..place.start], &host, &self.path[place.end..]].concat(),
            pairs: self.pairs.clone(),
            fragment: self.fragment.clone(),
            had_dot_segments: self.had_dot_segments,
        };
        others.map(with_host).collect()
    }

    /// Whether it has neither a query nor a fragment.
    pub(crate) fn is_bare(&self) -> bool {
        self.pairs.is_empty() && self.fragment.is_empty()
    }

    /// The whole of the normal form.
    pub(crate) fn normal(&self) -> Cow<'_, str> {
        let mut whole = Cow::from(&self.path);
        for (at, pair) in self.pairs.iter().enumerate() {
            whole.to_mut().extend([if at == 0 { "?" } else { "&" }, pair]);
        }
        if !self.fragment.is_empty() {
            whole.to_mut().extend(["#", &self.fragment]);
        }
        whole
    }

    /// A form that keeps what can matter to a variable's value: empty segments, the order of the
    /// query, and whether a delimiter such as `:` was encoded.
    pub(crate) fn written(&self) -> Cow<'a, str> {
        if self.sent == self.path {
            return self.sent.into();
        }
        let (scheme, rest) = self.sent.split_at(host_of(self.sent).start);
        let mut written = scheme.to_ascii_lowercase();
        for piece in rest.split_inclusive(is_delimiter) {
            let text = piece.trim_end_matches(is_delimiter);
            push_decoded(&mut written, text, is_delimiter);
            written.push_str(&piece[text.len()..]);
        }
        written.into()
    }
}

/// Where the host is, with any user and port. With no host, it is the place after the scheme.
pub(crate) fn host_of(uri: &str) -> Range<usize> {
    let after_scheme = uri.find(':').map_or(0, |colon| colon + 1);
    let Some(rest) = uri[after_scheme..].strip_prefix("//") else {
        return after_scheme..after_scheme;
    };
    let start = uri.len() - rest.len();
    start..start + rest.find(['/', '?', '#']).unwrap_or(rest.len())
}

/// A normal form with its host in lower case, to look it up by.
pub(crate) fn key_of(normal: &str) -> Cow<'_, str> {
    let (host, mut key) = (host_of(normal), Cow::from(normal));
    if normal[host.clone()].bytes().any(|byte| byte.is_ascii_uppercase()) {
        key.to_mut()[host].make_ascii_lowercase();
    }
    key
}

/// What all the spellings of `uri` are looked up by, if it is valid.
pub(crate) fn normal_key(uri: &str) -> Option<String> {
    Uri::parse(uri).ok().map(|uri| key_of(&uri.normal()).into_owned())
}

fn normal_pair(pair: &str) -> String {
    let mut normal = String::new();
    push_decoded(&mut normal, pair, is_separator);
    // `tag=` and `tag` give a variable the same empty value.
    if normal.split_once('=').is_some_and(|(_, value)| value.is_empty()) {
        normal.pop();
    }
    normal
}

/// Appends `text` decoded, but with `%`, bytes that are not UTF-8 and what `needs_escape` encoded.
fn push_decoded(out: &mut String, text: &str, needs_escape: impl Fn(char) -> bool) {
    let push_escape = |out: &mut String, byte: u8| _ = write!(out, "%{byte:02X}");
    for chunk in Cow::<[u8]>::from(percent_decode_str(text)).utf8_chunks() {
        for letter in chunk.valid().chars() {
            if letter == '%' || needs_escape(letter) {
                push_escape(out, letter as u8);
            } else {
                out.push(letter);
            }
        }
        chunk.invalid().iter().for_each(|byte| push_escape(out, *byte));
    }
}

fn is_separator(letter: char) -> bool {
    matches!(letter, '/' | '?' | '#' | '&')
}

/// The reserved characters of RFC 3986, which a client encodes when it fills in a `{name}`.
fn is_delimiter(letter: char) -> bool {
    ":/?#[]@!$&'()*+,;=".contains(letter)
}
