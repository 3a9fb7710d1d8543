//! The services that requests can go to.

use axum::body::Body;
use bytes::Bytes;
use futures_util::{TryFutureExt, future::BoxFuture};
use http::{Request, Response};
use toolgrain_core::BoxError;
use tower::{Service, ServiceExt};

/// What takes an API's requests: an axum `Router`, an [`AppLink`](crate::AppLink), hyper's `Client`,
/// or any other tower service for a `Request<Body>` that can be cloned. All of those have this trait.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot take an API's requests",
    note = "it must be a tower service for `Request<axum::body::Body>` that is `Clone + Send + Sync`",
    note = "an axum `Router` becomes one when it has its state: call `with_state`"
)]
pub trait ApiService: Send + Sync + 'static {
    /// Waits until the service is ready, and calls it.
    fn send(&self, request: Request<Body>) -> BoxFuture<'static, Result<Response<Body>, BoxError>>;
}

#[diagnostic::do_not_recommend]
impl<S, B> ApiService for S
where
    S: Service<Request<Body>, Response = Response<B>, Error: Into<BoxError>, Future: Send>,
    S: Clone + Send + Sync + 'static,
    B: http_body::Body<Data = Bytes, Error: Into<BoxError>> + Send + 'static,
{
    fn send(&self, request: Request<Body>) -> BoxFuture<'static, Result<Response<Body>, BoxError>> {
        Box::pin(self.clone().oneshot(request).map_ok(|it| it.map(Body::new)).map_err(Into::into))
    }
}
