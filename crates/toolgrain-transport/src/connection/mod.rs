//! Transports that carry many messages on one connection, and the driver behind them all.

mod batch;
mod callbacks;
mod calls;
mod driver;
mod outbox;
mod peer;
mod queue;
mod slots;
mod starter;

use std::sync::Arc;

use bytes::Bytes;
use toolgrain_core::{
    BoxError, Extensions, Identity,
    adapter::{Network, caught},
};

use crate::{Endpoint, TransportError, TransportHandle, handle::Claim};
pub use callbacks::Callbacks;
use driver::Driver;

/// Carries many messages on one connection, as stdio or a WebSocket does.
///
/// The transport owns framing, write order and clean-up, and never dispatches. [`connect`] runs
/// it, and owns the queue, the limits and the request ids.
pub trait Transport: Send + 'static {
    /// Begins to read, in a task of the transport's own, and returns. That task passes each
    /// message to `callbacks`, and awaits [`Callbacks::ready`] before it reads more.
    fn start(&mut self, callbacks: Callbacks) -> impl Future<Output = Result<(), BoxError>> + Send;

    /// Writes one message: UTF-8 JSON with no line break. An error closes the connection.
    ///
    /// When the connection closes before the peer has read it, the future is dropped unfinished.
    fn send(&mut self, message: Bytes) -> impl Future<Output = Result<(), BoxError>> + Send;

    /// Writes what [`send`](Self::send) has buffered. It is called after each run of messages.
    fn flush(&mut self) -> impl Future<Output = Result<(), BoxError>> + Send {
        async { Ok(()) }
    }

    /// Stops reading and cleans up. It is called once, last, and also after a failed start.
    fn close(&mut self) -> impl Future<Output = Result<(), BoxError>> + Send;

    /// The values that every call on this connection can take as `Extension<T>`.
    fn extensions(&self) -> Extensions {
        Extensions::new()
    }

    /// What carries the messages, for their spans.
    fn network(&self) -> Option<&'static Network> {
        None
    }
}

/// Starts `transport` as the server's one transport. For many connections, give each a
/// [`fork`](toolgrain_core::Server::fork).
///
/// # Errors
///
/// When the server has `auth`, is closed or has a transport, or when this one fails to start.
pub async fn connect(
    server: impl Endpoint,
    transport: impl Transport,
) -> Result<TransportHandle, TransportError> {
    if server.protection().is_some() {
        return Err(TransportError::Protected);
    }
    start(server, transport, None).await
}

/// As [`connect`], with every call made by `identity`, so that a server with `auth` can be served.
///
/// The program vouches for the peer: no credentials are checked. Scopes and expiry are.
///
/// # Errors
///
/// When the identity has expired or lacks the server's scopes, when the server is closed or has a
/// transport, or when this one fails to start.
pub async fn connect_as(
    server: impl Endpoint,
    transport: impl Transport,
    identity: Identity,
) -> Result<TransportHandle, TransportError> {
    server.authorize_as(identity.clone()).map_err(TransportError::Unauthorized)?;
    start(server, transport, Some(identity)).await
}

async fn start(
    server: impl Endpoint,
    mut transport: impl Transport,
    identity: Option<Identity>,
) -> Result<TransportHandle, TransportError> {
    let claim = Claim::new(Arc::new(server))?;
    let driver = Driver::new(claim.handle.clone(), &transport, identity);
    if let Err(cause) = caught(async { transport.start(Callbacks(driver.clone())).await }).await {
        return Err(claim.give_up(cause, async { transport.close().await }).await);
    }
    Ok(claim.run(driver.run(transport)))
}
