//! Tool calls as a tower service that cannot fail.

use std::{
    convert::Infallible,
    fmt,
    task::{self, Poll, ready},
};

use futures_util::{
    FutureExt,
    future::{BoxFuture, Either, Map},
};
use tower::{
    Layer, Service, load_shed::error::Overloaded, timeout::error::Elapsed,
    util::BoxCloneSyncService,
};

use super::{layered::ToolCall, output::ToolOutput};
use crate::{
    call::error::{ToolError, ToolErrorKind},
    protocol::BoxError,
};

/// The response of a [`ToolService`]: a tool's failure travels in it.
pub type ToolResult = Result<ToolOutput, ToolError>;

type ResponseFuture = BoxFuture<'static, Result<ToolResult, Infallible>>;

/// The service that a layer wraps: the layers inside it, and then the handler.
#[derive(Clone, Default)]
pub struct ToolService(Option<BoxCloneSyncService<ToolCall, ToolResult, Infallible>>);

impl ToolService {
    pub(super) fn boxed<S>(service: S) -> Self
    where
        S: Service<ToolCall, Response = ToolResult, Error: Into<BoxError>, Future: Send>
            + Clone
            + Send
            + Sync
            + 'static,
    {
        Self(Some(BoxCloneSyncService::new(ErrorsAsResults { service, not_ready: None })))
    }
}

impl Service<ToolCall> for ToolService {
    type Response = ToolResult;
    type Error = Infallible;
    type Future = ResponseFuture;

    fn poll_ready(&mut self, cx: &mut task::Context<'_>) -> Poll<Result<(), Infallible>> {
        self.0.as_mut().map_or(Poll::Ready(Ok(())), |layers| layers.poll_ready(cx))
    }

    fn call(&mut self, call: ToolCall) -> ResponseFuture {
        match &mut self.0 {
            Some(layers) => layers.call(call),
            None => Box::pin(call.proceed().map(Ok)),
        }
    }
}

impl fmt::Debug for ToolService {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ToolService").finish_non_exhaustive()
    }
}

/// Any tower `Layer` that can wrap a [`ToolService`]. There is no need to implement it.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot wrap tool calls",
    note = "use `middleware::from_fn`, or a tower `Layer` whose service is `Clone + Send + Sync`, takes a `ToolCall` and answers with a `ToolResult`",
    note = "layers for HTTP requests, such as tower-http's, go around the router instead"
)]
pub trait ToolLayer {
    /// Applies the layer.
    fn wrap(&self, inner: ToolService) -> ToolService;
}

impl<L> ToolLayer for L
where
    L: Layer<ToolService>,
    L::Service: Service<ToolCall, Response = ToolResult, Error: Into<BoxError>, Future: Send>
        + Clone
        + Send
        + Sync
        + 'static,
{
    fn wrap(&self, inner: ToolService) -> ToolService {
        ToolService::boxed(self.layer(inner))
    }
}

/// Moves a layer's errors into the response, and keeps its back-pressure.
struct ErrorsAsResults<S> {
    service: S,
    /// The error of `poll_ready`, which answers the call that follows.
    not_ready: Option<BoxError>,
}

impl<S: Clone> Clone for ErrorsAsResults<S> {
    fn clone(&self) -> Self {
        Self { service: self.service.clone(), not_ready: None }
    }
}

impl<S> Service<ToolCall> for ErrorsAsResults<S>
where
    S: Service<ToolCall, Response = ToolResult, Error: Into<BoxError>, Future: Send + 'static>,
{
    type Response = ToolResult;
    type Error = Infallible;
    type Future = Either<
        std::future::Ready<Result<ToolResult, Infallible>>,
        Map<S::Future, fn(Result<ToolResult, S::Error>) -> Result<ToolResult, Infallible>>,
    >;

    fn poll_ready(&mut self, cx: &mut task::Context<'_>) -> Poll<Result<(), Infallible>> {
        if self.not_ready.is_none() {
            self.not_ready = ready!(self.service.poll_ready(cx)).err().map(Into::into);
        }
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, call: ToolCall) -> Self::Future {
        match self.not_ready.take() {
            Some(error) => std::future::ready(Ok(Err(layer_error(error)))).left_future(),
            None => {
                let settle: fn(_) -> _ = |result: Result<_, S::Error>| {
                    Ok(result.unwrap_or_else(|error| Err(layer_error(error.into()))))
                };
                self.service.call(call).map(settle).right_future()
            }
        }
    }
}

fn layer_error(error: BoxError) -> ToolError {
    if error.is::<Overloaded>() {
        ToolError::new("The server is too busy, and the call did not run. Try again shortly.")
    } else if error.is::<Elapsed>() {
        ToolError::hidden(ToolErrorKind::Timeout, error)
    } else {
        error.into()
    }
}
