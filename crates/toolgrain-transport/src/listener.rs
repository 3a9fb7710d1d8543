//! Transports that carry independent requests.

use std::sync::Arc;

use toolgrain_core::{BoxError, adapter::caught};

use crate::{Endpoint, TransportError, TransportHandle, handle::Claim};

/// Carries independent requests, as HTTP does. Each has its own checks, scope and cancellation.
///
/// Run one with [`listen`].
pub trait RequestTransport: Send + 'static {
    /// Begins to accept requests, in tasks of the transport's own, and returns.
    fn start(
        &mut self,
        endpoint: Arc<dyn Endpoint>,
        callbacks: RequestCallbacks,
    ) -> impl Future<Output = Result<(), BoxError>> + Send;

    /// Stops accepting, and returns when the requests in flight have their responses.
    ///
    /// It is called once: when the server begins to close, or after a failed start.
    fn close(&mut self) -> impl Future<Output = Result<(), BoxError>> + Send;
}

/// What a [`RequestTransport`] tells its server.
#[derive(Clone, Debug)]
pub struct RequestCallbacks(TransportHandle);

impl RequestCallbacks {
    /// Passes an error to `on_error`. The transport goes on.
    pub fn error(&self, error: impl Into<BoxError>) {
        self.0.report(error.into());
    }

    /// The transport can serve no more: closes the server, and cancels what is in flight.
    pub fn close(&self) {
        self.0.abort();
    }
}

/// Starts `transport` as the server's one transport.
///
/// # Errors
///
/// When the server is closed or has a transport, or when this one fails to start.
pub async fn listen(
    server: impl Endpoint,
    mut transport: impl RequestTransport,
) -> Result<TransportHandle, TransportError> {
    let claim = Claim::new(Arc::new(server))?;
    let handle = claim.handle.clone();
    let callbacks = RequestCallbacks(handle.clone());
    let start = async { transport.start(handle.endpoint().clone(), callbacks).await };
    if let Err(cause) = caught(start).await {
        return Err(claim.give_up(cause, async { transport.close().await }).await);
    }
    Ok(claim.run(async move {
        let lifecycle = handle.endpoint().lifecycle();
        lifecycle.closing().await;
        // Not only calls are in flight: so are unsent responses, and an app's own requests.
        let out_of_time = async {
            let timeout = handle.endpoint().limits().shutdown_timeout;
            _ = tokio::join!(
                lifecycle.shutdown(),
                tokio::time::timeout(timeout, lifecycle.aborted())
            );
        };
        handle.await_close(async { transport.close().await }, out_of_time).await;
        drop(transport);
        // Calls whose clients left may outlast the transport.
        lifecycle.shutdown().await;
    }))
}
