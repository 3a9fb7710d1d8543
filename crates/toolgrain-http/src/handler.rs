//! The handler, and the paths that it owns.

use std::{fmt, sync::Arc, time::Duration};

use http::{HeaderValue, Request, Response, request::Parts};
use http_body::Body;
use toolgrain_core::{BoxError, Identity};
use toolgrain_transport::Endpoint;

use crate::{
    HttpHandlerBuilder, METADATA_PATH, ResponseBody,
    check::{host::AllowedHosts, origin::AllowedOrigins},
    exchange::Exchange,
    metadata::Metadata,
};

/// Serves a server over HTTP: each request is an independent POST. Cloning is cheap.
///
/// It does not claim its server, so one server can have several.
#[derive(Clone)]
pub struct HttpHandler(pub(crate) Arc<Settings>);

pub(crate) struct Settings {
    pub(crate) endpoint: Arc<dyn Endpoint>,
    /// With no final slash. `None` if only the metadata is served.
    pub(crate) path: Option<String>,
    pub(crate) hosts: AllowedHosts,
    pub(crate) origins: AllowedOrigins,
    pub(crate) metadata: Option<Metadata>,
    pub(crate) body_timeout: Duration,
    pub(crate) write_timeout: Duration,
    pub(crate) is_json_only: bool,
    pub(crate) has_sessions: bool,
}

pub(crate) enum Route<'a> {
    Endpoint,
    Metadata(&'a Metadata),
}

impl HttpHandler {
    /// Begins a handler for `server`.
    pub fn builder(server: impl Endpoint) -> HttpHandlerBuilder {
        HttpHandlerBuilder::new(Arc::new(server))
    }

    /// Whether `path` is the endpoint's or its metadata's, with or without a final slash.
    pub fn matches(&self, path: &str) -> bool {
        self.0.route(path, false).is_some()
    }

    /// Answers a request; with 404 if its path does not [match](Self::matches). Dropping the
    /// future, or the body of a streamed response, cancels the call.
    pub fn handle<B>(&self, request: Request<B>) -> impl Future<Output = Response<ResponseBody>>
    where
        B: Body<Error: Into<BoxError>>,
    {
        Exchange { settings: &self.0, nested_at: None }.respond(request)
    }

    /// Answers a request that a router has matched under `prefix`, whatever the handler's own path.
    ///
    /// Route two paths here: `prefix`, and `prefix` followed by [`METADATA_PATH`]. Challenges point
    /// to the second.
    pub fn handle_nested<'a, B>(
        &'a self,
        request: Request<B>,
        prefix: &'a str,
    ) -> impl Future<Output = Response<ResponseBody>>
    where
        B: Body<Error: Into<BoxError>>,
    {
        Exchange { settings: &self.0, nested_at: Some(prefix) }.respond(request)
    }

    /// The path of the authorization metadata at the root of the host, if the server has any.
    pub fn metadata_path(&self) -> Option<&str> {
        self.0.metadata.as_ref().map(|metadata| &*metadata.path)
    }

    /// Guards a route of your own as the endpoint is guarded: checks the host, the origin and the
    /// credentials, and that the caller holds the server's scopes and `scopes`.
    ///
    /// A request that a tool makes in process has its [`VerifiedCaller`](toolgrain_core::VerifiedCaller),
    /// and only the scopes are checked.
    ///
    /// Gives the caller. A server with no `auth` has no callers to tell apart, so it checks only
    /// the host and the origin, and gives `None`.
    ///
    /// # Errors
    ///
    /// The response that the endpoint would give. Its challenge points to the
    /// [`metadata_path`](Self::metadata_path).
    pub async fn admit(
        &self,
        request: &Parts,
        scopes: &[&str],
    ) -> Result<Option<Identity>, Response<ResponseBody>> {
        let exchange = Exchange { settings: &self.0, nested_at: None };
        exchange.admit(request, scopes).await.map_err(|refusal| refusal.into_response(&self.0))
    }

    /// Whether `origin` is one of the [`allowed_origins`](HttpHandlerBuilder::allowed_origins).
    pub fn allows_origin(&self, origin: &HeaderValue) -> bool {
        self.0.origins.allow(origin)
    }
}

impl Settings {
    pub(crate) fn route(&self, path: &str, is_nested: bool) -> Option<Route<'_>> {
        let path = path.strip_suffix('/').unwrap_or(path);
        let is_metadata = |metadata: &&Metadata| {
            if is_nested { path.ends_with(METADATA_PATH) } else { path == metadata.path }
        };
        if let Some(metadata) = self.metadata.as_ref().filter(is_metadata) {
            return Some(Route::Metadata(metadata));
        }
        self.path.as_ref().filter(|own| is_nested || *own == path).map(|_| Route::Endpoint)
    }
}

impl fmt::Debug for HttpHandler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("HttpHandler").field("path", &self.0.path).finish_non_exhaustive()
    }
}
