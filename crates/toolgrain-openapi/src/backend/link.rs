//! A service that stands for an app which is not finished yet.

use std::{
    fmt,
    future::ready,
    sync::{Arc, OnceLock},
    task::{Context, Poll},
};

use axum::body::Body;
use futures_util::future::BoxFuture;
use http::{Request, Response};
use toolgrain_core::BoxError;
use tower::Service;

use super::ApiService;

/// Stands for your finished app, so that tools can call the app that their own server is a part of.
/// Cloning is cheap, and gives the same link.
///
/// A tool's request then passes every layer, wherever it was added, as any other request does. If you
/// gave the tools only the REST routes, a rule on the outermost router would not see it.
///
/// ```
/// use axum::Router;
/// use toolgrain_openapi::AppLink;
///
/// let app = AppLink::new();
/// // Give `app.clone()` to `Api::in_process`, build the server, nest its endpoint, and add all layers.
/// let router: Router = app.connect(Router::new());
/// ```
///
/// The app then holds its own link, so it lives until the process ends.
#[derive(Clone, Default)]
pub struct AppLink(Arc<OnceLock<Box<dyn ApiService>>>);

#[derive(Debug, thiserror::Error)]
#[error("the server's `AppLink` was never connected: pass the finished app to `AppLink::connect`")]
pub(crate) struct NotConnected;

impl AppLink {
    /// A link to no app yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Links to `app`, and gives it back to be served.
    ///
    /// # Panics
    ///
    /// When the link is connected already.
    #[track_caller]
    pub fn connect<S: ApiService + Clone>(&self, app: S) -> S {
        assert!(self.0.set(Box::new(app.clone())).is_ok(), "an `AppLink` connects only once");
        app
    }
}

impl Service<Request<Body>> for AppLink {
    type Response = Response<Body>;
    type Error = BoxError;
    type Future = BoxFuture<'static, Result<Response<Body>, BoxError>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), BoxError>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: Request<Body>) -> Self::Future {
        match self.0.get() {
            Some(app) => app.send(request),
            None => Box::pin(ready(Err(NotConnected.into()))),
        }
    }
}

impl fmt::Debug for AppLink {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("AppLink").field("is_connected", &self.0.get().is_some()).finish()
    }
}
