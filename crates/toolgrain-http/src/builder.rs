//! The options of an [`HttpHandler`].

use std::{fmt, sync::Arc, time::Duration};

use http::uri::PathAndQuery;
use toolgrain_transport::Endpoint;

use crate::{
    HttpHandler,
    check::{
        host::{AllowedHosts, Host, Predicate},
        origin::{AllowedOrigins, as_browsers_send},
    },
    handler::Settings,
    metadata::Metadata,
};

/// Builds an [`HttpHandler`].
#[must_use]
pub struct HttpHandlerBuilder {
    endpoint: Arc<dyn Endpoint>,
    path: String,
    hosts: Option<Vec<String>>,
    host_predicate: Option<Predicate>,
    origins: Vec<String>,
    body_timeout: Duration,
    write_timeout: Duration,
    is_json_only: bool,
    has_sessions: bool,
    is_metadata_only: bool,
}

impl HttpHandlerBuilder {
    pub(crate) fn new(endpoint: Arc<dyn Endpoint>) -> Self {
        Self {
            endpoint,
            path: "/mcp".into(),
            hosts: None,
            host_predicate: None,
            origins: Vec::new(),
            body_timeout: Duration::from_secs(30),
            write_timeout: Duration::from_secs(30),
            is_json_only: false,
            has_sessions: false,
            is_metadata_only: false,
        }
    }

    /// Sets the endpoint's path. The default is `/mcp`. A nested router ignores it, and serves
    /// wherever it is nested.
    pub fn path(mut self, path: impl Into<String>) -> Self {
        self.path = path.into();
        self
    }

    /// Sets the hosts by which clients may reach the server, such as `mcp.example.com` or
    /// `10.0.0.5:3000`. An entry with no port matches only the default port.
    ///
    /// The list replaces the default: `localhost`, `127.0.0.1` and `[::1]`, on any port.
    pub fn allowed_hosts(mut self, hosts: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.hosts = Some(hosts.into_iter().map(Into::into).collect());
        self
    }

    /// Also allows each host for which `predicate` holds, such as tenants' subdomains. It gets the
    /// host in lower case, with its port unless that is 80 or 443. If it panics, the request gets
    /// 500 and `on_error` is told.
    pub fn allow_host_if(
        mut self,
        predicate: impl Fn(&str) -> bool + Send + Sync + 'static,
    ) -> Self {
        self.host_predicate = Some(Arc::new(predicate));
        self
    }

    /// Sets the origins whose web pages may call, such as `https://app.example.com`. The default is
    /// none. Clients outside a browser send no origin, and need no entry.
    pub fn allowed_origins(mut self, origins: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.origins = origins.into_iter().map(Into::into).collect();
        self
    }

    /// Sets the time in which a request's body must arrive. The default is 30 seconds.
    pub fn body_timeout(mut self, limit: Duration) -> Self {
        self.body_timeout = limit;
        self
    }

    /// Sets how long a client may take nothing of a reply before the rest of it is dropped; twice
    /// as long once it has taken 1 MiB, which sockets may still hold. The default is 30 seconds.
    pub fn write_timeout(mut self, limit: Duration) -> Self {
        self.write_timeout = limit;
        self
    }

    /// Gives each client that makes a handshake an `Mcp-Session-Id`. Before 2026-07-28, only with one
    /// can a client be asked a question, cancel a call, or get notices and log messages.
    ///
    /// No table of sessions is kept, and any replica takes any request, if the replicas share a
    /// [store](toolgrain_core::ServerBuilder::store).
    pub fn sessions(mut self) -> Self {
        self.has_sessions = true;
        self
    }

    /// Always answers with JSON, and so sends no progress and no notices. For hosts that cannot stream.
    pub fn json_only(mut self) -> Self {
        self.is_json_only = true;
        self
    }

    /// Serves only the authorization metadata, for routers that take one handler for each path.
    pub fn metadata_only(mut self) -> Self {
        self.is_metadata_only = true;
        self
    }

    /// Checks the options.
    ///
    /// # Errors
    ///
    /// Names every path, host and origin that is not well formed, a timeout of zero, and
    /// `sessions` together with `json_only`.
    pub fn build(self) -> Result<HttpHandler, HttpBuildError> {
        let mut mistakes = Vec::new();
        let path = &self.path;
        if !path.starts_with('/')
            || path.contains(['{', '}'])
            || !path.parse::<PathAndQuery>().is_ok_and(|url| url.path() == path)
        {
            mistakes.push(format!("the path {path:?} must be a plain path, such as \"/mcp\""));
        }
        let hosts = self.hosts.map(|hosts| {
            let form = "a host with no scheme, path or wildcard, such as \"mcp.example.com\"; \
                        for subdomains, use `allow_host_if`";
            parse_each(
                &hosts,
                |host| Host::parse(host.as_bytes()).map(Host::into_owned),
                "allowed_hosts",
                form,
                &mut mistakes,
            )
        });
        let form =
            "a scheme and a host, with no path or wildcard, such as \"https://app.example.com\"";
        let origins =
            parse_each(&self.origins, as_browsers_send, "allowed_origins", form, &mut mistakes);
        for (name, limit) in
            [("body_timeout", self.body_timeout), ("write_timeout", self.write_timeout)]
        {
            if limit.is_zero() {
                mistakes.push(format!("`{name}` must be more than zero"));
            }
        }
        if self.has_sessions && self.is_json_only {
            mistakes.push("`sessions` need event streams, which `json_only` rules out".into());
        }
        if !mistakes.is_empty() {
            return Err(HttpBuildError(mistakes));
        }
        Ok(HttpHandler(Arc::new(Settings {
            path: (!self.is_metadata_only).then(|| path.trim_end_matches('/').to_owned()),
            hosts: AllowedHosts { list: hosts, predicate: self.host_predicate },
            origins: AllowedOrigins(origins),
            metadata: self.endpoint.protection().and_then(Metadata::of),
            body_timeout: self.body_timeout,
            write_timeout: self.write_timeout,
            is_json_only: self.is_json_only,
            has_sessions: self.has_sessions,
            endpoint: self.endpoint,
        })))
    }
}

fn parse_each<T>(
    entries: &[String],
    parse: impl Fn(&str) -> Option<T>,
    setting: &str,
    form: &str,
    mistakes: &mut Vec<String>,
) -> Vec<T> {
    let mut parsed = Vec::new();
    for entry in entries {
        match parse(entry.trim()) {
            Some(value) => parsed.push(value),
            None => mistakes.push(format!("{entry:?} in `{setting}` must be {form}")),
        }
    }
    parsed
}

impl fmt::Debug for HttpHandlerBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("HttpHandlerBuilder").field("path", &self.path).finish_non_exhaustive()
    }
}

/// Every mistake in the options of an [`HttpHandler`].
#[derive(Clone, thiserror::Error)]
#[error("the HTTP handler cannot be built: {}", .0.join("; "))]
pub struct HttpBuildError(Vec<String>);

// `main` prints the error that it returns with `Debug`.
impl fmt::Debug for HttpBuildError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
