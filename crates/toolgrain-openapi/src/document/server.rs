//! Where a document says that an operation is served.

use super::{Document, Span};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct ServerUrl {
    /// Empty if the URL is relative.
    pub(crate) host: String,
    /// Empty, or with a slash at its start and none at its end.
    pub(crate) base_path: String,
}

impl ServerUrl {
    /// The first of a list of `servers`, with its variables at their defaults.
    pub(crate) fn first_of(document: &Document, servers: Option<Span>) -> Option<Self> {
        let server = document.object(document.list(servers).first().copied());
        let mut url = server.text("url")?;
        for (name, variable) in server.object("variables").members() {
            let default = document.object(Some(variable)).text("default").unwrap_or_default();
            url = url.replace(&format!("{{{name}}}"), &default);
        }
        let (host, path) = match url.split_once("//") {
            Some((_, rest)) => rest.split_once('/').unwrap_or((rest, "")),
            None => ("", url.trim_start_matches('.')),
        };
        Some(Self { host: host.to_ascii_lowercase(), base_path: base_path(path) })
    }
}

pub(crate) fn base_path(path: &str) -> String {
    match path.trim().trim_matches('/') {
        "" => String::new(),
        path => format!("/{path}"),
    }
}
