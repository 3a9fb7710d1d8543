//! The layer that puts the endpoint in front of any tower service.

use std::task::{Context, Poll};

use axum::body::Body;
use bytes::Bytes;
use futures_util::future::BoxFuture;
use http::{Request, Response};
use toolgrain_core::BoxError;
use toolgrain_http::HttpHandler;
use tower::{Layer, Service};

/// Answers the handler's paths, and passes all others on with their body unread.
///
/// Only layers outside this one guard the endpoint. In an axum app, prefer [`router`](crate::router).
/// Like any layer, it is ready when the service inside is.
///
/// ```
/// use std::convert::Infallible;
///
/// use toolgrain_axum::{HttpHandler, McpLayer};
/// use tower::{ServiceBuilder, service_fn};
///
/// # let server = toolgrain_core::Server::builder("notes", "1.0.0").build()?;
/// let site = service_fn(|_: http::Request<String>| async {
///     Ok::<_, Infallible>(http::Response::new("home".to_owned()))
/// });
/// let mcp = HttpHandler::builder(server).build()?;
/// let service = ServiceBuilder::new().layer(McpLayer::new(mcp)).service(site);
/// # Ok::<(), toolgrain_core::BoxError>(())
/// ```
#[derive(Clone, Debug)]
pub struct McpLayer {
    mcp: HttpHandler,
}

impl McpLayer {
    /// A layer that serves `mcp`.
    pub fn new(mcp: HttpHandler) -> Self {
        Self { mcp }
    }
}

impl<S> Layer<S> for McpLayer {
    type Service = McpService<S>;

    fn layer(&self, inner: S) -> McpService<S> {
        McpService { mcp: self.mcp.clone(), inner }
    }
}

/// The service that [`McpLayer`] makes.
#[derive(Clone, Debug)]
pub struct McpService<S> {
    mcp: HttpHandler,
    inner: S,
}

impl<S, RequestBody, InnerBody> Service<Request<RequestBody>> for McpService<S>
where
    S: Service<Request<RequestBody>, Response = Response<InnerBody>, Future: Send + 'static>,
    RequestBody: http_body::Body<Data: Send, Error: Into<BoxError>> + Send + 'static,
    InnerBody: http_body::Body<Data = Bytes, Error: Into<BoxError>> + Send + 'static,
{
    type Response = Response<Body>;
    type Error = S::Error;
    type Future = BoxFuture<'static, Result<Response<Body>, S::Error>>;

    fn poll_ready(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), S::Error>> {
        self.inner.poll_ready(cx)
    }

    fn call(&mut self, request: Request<RequestBody>) -> Self::Future {
        if self.mcp.matches(request.uri().path()) {
            let mcp = self.mcp.clone();
            return Box::pin(async move { Ok(mcp.handle(request).await.map(Body::new)) });
        }
        let response = self.inner.call(request);
        Box::pin(async move { Ok(response.await?.map(Body::new)) })
    }
}
