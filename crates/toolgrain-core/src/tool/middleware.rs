//! Middleware around tool calls, on every transport.
//!
//! `layer` on a [server](crate::ServerBuilder::layer), a [group](crate::Group::layer) or a
//! [tool](crate::Tool::layer) takes any tower `Layer`, and [`from_fn`] makes one from a function.
//!
//! ```
//! use toolgrain_core::{Server, ToolCall, ToolError, ToolResult, middleware::{self, Next}};
//! use tower::limit::ConcurrencyLimitLayer;
//!
//! async fn read_only(call: ToolCall, next: Next) -> ToolResult {
//!     if call.annotations().read_only != Some(true) {
//!         return Err(ToolError::new("The server is read-only for maintenance."));
//!     }
//!     next.run(call).await
//! }
//!
//! let builder = Server::builder("notes", "1.0.0")
//!     .layer(ConcurrencyLimitLayer::new(64))
//!     .layer(middleware::from_fn(read_only));
//! ```

use std::{
    convert::Infallible,
    fmt,
    sync::Arc,
    task::{self, Poll},
};

use futures_util::{FutureExt, future::BoxFuture};
use tower::{Layer, Service, ServiceExt};

use super::{
    layered::ToolCall,
    service::{ToolResult, ToolService},
};
use crate::protocol::BoxError;

/// Makes a layer from an async function of the call and the rest of the stack.
pub fn from_fn<F, Fut>(function: F) -> FromFnLayer<F>
where
    F: FnOnce(ToolCall, Next) -> Fut + Clone,
    Fut: Future<Output = ToolResult> + Send + 'static,
{
    FromFnLayer(function)
}

/// The rest of the stack, down to the handler.
#[derive(Clone, Debug)]
pub struct Next(Arc<ToolService>);

impl Next {
    /// Passes the call on.
    pub async fn run(self, call: ToolCall) -> ToolResult {
        let Ok(result) = ToolService::clone(&self.0).oneshot(call).await;
        result
    }
}

/// The layer that [`from_fn`] makes.
#[derive(Clone)]
pub struct FromFnLayer<F>(F);

/// The service that a [`FromFnLayer`] makes.
#[derive(Clone)]
pub struct FromFn<F> {
    function: F,
    next: Next,
}

impl<F: Clone, S> Layer<S> for FromFnLayer<F>
where
    S: Service<ToolCall, Response = ToolResult, Error: Into<BoxError>, Future: Send>
        + Clone
        + Send
        + Sync
        + 'static,
{
    type Service = FromFn<F>;

    fn layer(&self, inner: S) -> FromFn<F> {
        FromFn { function: self.0.clone(), next: Next(Arc::new(ToolService::boxed(inner))) }
    }
}

impl<F, Fut> Service<ToolCall> for FromFn<F>
where
    F: FnOnce(ToolCall, Next) -> Fut + Clone,
    Fut: Future<Output = ToolResult> + Send + 'static,
{
    type Response = ToolResult;
    type Error = Infallible;
    type Future = BoxFuture<'static, Result<ToolResult, Infallible>>;

    fn poll_ready(&mut self, _: &mut task::Context<'_>) -> Poll<Result<(), Infallible>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, call: ToolCall) -> Self::Future {
        Box::pin((self.function.clone())(call, self.next.clone()).map(Ok))
    }
}

impl<F> fmt::Debug for FromFnLayer<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("FromFnLayer").finish_non_exhaustive()
    }
}

impl<F> fmt::Debug for FromFn<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("FromFn").finish_non_exhaustive()
    }
}
