//! What comes before an operation's path.

use http::Uri;

use crate::{
    Api, ApiError, Operation,
    document::server::{ServerUrl, base_path},
};

pub(crate) struct BaseUrl {
    /// The scheme and the host. It is empty in process.
    origin: String,
    path: String,
    /// The server in the document whose place this takes.
    pub(crate) replaced: ServerUrl,
    /// Whether it has that server's very host. A proxy or a test host may serve every operation.
    is_replaced_host: bool,
}

impl BaseUrl {
    pub(crate) fn in_process(api: &Api) -> Self {
        let replaced = default_server(api).clone();
        let path = api.base_path.clone().unwrap_or_else(|| replaced.base_path.clone());
        Self { origin: String::new(), path, replaced, is_replaced_host: false }
    }

    // No error quotes the URL, which may hold a key.
    pub(crate) fn remote(api: &Api, url: &str) -> Result<Self, ApiError> {
        let wrong = |why| ApiError::new(format!("the API's base URL {why}"));
        let uri: Uri = url.trim().parse().map_err(|_| wrong("is no URL"))?;
        let (Some(scheme @ ("http" | "https")), Some(authority)) =
            (uri.scheme_str(), uri.authority())
        else {
            return Err(wrong("must begin with http:// or https://"));
        };
        if authority.as_str().contains('@') || url.contains(['?', '#']) {
            return Err(wrong(
                "cannot have a user name, a query or a fragment: send a key in a header",
            ));
        }
        let mut servers = [&api.server]
            .into_iter()
            .chain(api.operations.iter().filter_map(|it| it.server.as_ref()));
        let same_host = servers.find(|server| authority == server.host.as_str());
        Ok(Self {
            origin: format!("{scheme}://{authority}"),
            path: base_path(uri.path()),
            replaced: same_host.unwrap_or_else(|| default_server(api)).clone(),
            is_replaced_host: same_host.is_some(),
        })
    }

    pub(super) fn is_in_process(&self) -> bool {
        self.origin.is_empty()
    }

    /// All of an operation's URL before its path. The error is why it is not served here.
    pub(crate) fn prefix(&self, api: &Api, operation: &Operation) -> Result<String, String> {
        let ServerUrl { host, base_path } = operation.server.as_ref().unwrap_or(&api.server);
        if self.is_replaced_host && !host.is_empty() && *host != self.replaced.host {
            return Err(format!("it is served at another host, {host}, so it needs that base URL"));
        }
        if *base_path == self.replaced.base_path {
            return Ok([&*self.origin, &self.path].concat());
        }
        // A base path of its own replaces the document's, and nothing that the user put before that.
        let outer = self.path.strip_suffix(&self.replaced.base_path).unwrap_or(&self.path);
        Ok([&self.origin, outer, base_path].concat())
    }
}

/// The document's own server. If it has none, and every operation has one, the first of those.
fn default_server(api: &Api) -> &ServerUrl {
    let own: Option<Vec<_>> = api.operations.iter().map(|it| it.server.as_ref()).collect();
    let first =
        own.filter(|_| api.server == ServerUrl::default()).and_then(|own| own.first().copied());
    first.unwrap_or(&api.server)
}
