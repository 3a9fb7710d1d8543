//! The life cycle that both kinds of transport share: claim, start, close, end.

use std::{
    fmt,
    sync::{Arc, OnceLock},
};

use tokio_util::sync::CancellationToken;
use toolgrain_core::{
    BoxError,
    adapter::{Lifecycle, caught},
};

use crate::{Endpoint, TransportError};

/// A running transport. Dropping the handle leaves it running.
///
/// A transport and its server close together, whichever begins. Closing is terminal, idempotent,
/// and safe from inside a callback or a tool.
#[derive(Clone)]
pub struct TransportHandle(Arc<Shared>);

struct Shared {
    endpoint: Arc<dyn Endpoint>,
    ended: CancellationToken,
    first_error: OnceLock<TransportError>,
}

impl TransportHandle {
    /// Begins a graceful shutdown: new requests are refused, and calls have the server's
    /// `shutdown_timeout` to finish.
    pub fn close(&self) {
        self.while_running(Lifecycle::close);
    }

    /// Closes, and cancels the calls in flight at once. They still have their grace period.
    pub fn abort(&self) {
        self.while_running(Lifecycle::abort);
    }

    /// Waits until the transport has closed and no call is left. A tool must not wait for this,
    /// since this waits for the tool.
    pub async fn closed(&self) {
        self.0.ended.cancelled().await;
    }

    /// The transport's first error, if it had one. Each also goes to the server's `on_error`.
    pub fn error(&self) -> Option<TransportError> {
        self.0.first_error.get().cloned()
    }

    pub(crate) fn endpoint(&self) -> &Arc<dyn Endpoint> {
        &self.0.endpoint
    }

    pub(crate) fn has_ended(&self) -> bool {
        self.0.ended.is_cancelled()
    }

    pub(crate) fn report(&self, cause: BoxError) {
        let error = TransportError::failed(cause);
        self.0.first_error.get_or_init(|| error.clone());
        self.0.endpoint.report(error.into());
    }

    /// Awaits the transport's `close`, but for no longer than the grace period after `since`.
    pub(crate) async fn await_close(
        &self,
        close: impl Future<Output = Result<(), BoxError>>,
        since: impl Future<Output = ()>,
    ) {
        let out_of_patience = async {
            since.await;
            tokio::time::sleep(self.0.endpoint.limits().grace_period).await;
        };
        tokio::select! {
            biased;
            closed = caught(close) => closed.unwrap_or_else(|error| self.report(error)),
            () = out_of_patience => {
                tracing::warn!("dropped a transport that did not close within the grace period");
            }
        }
    }

    // After a failed start, the server may belong to another transport.
    fn while_running(&self, act: fn(&Lifecycle)) {
        if !self.has_ended() {
            act(self.0.endpoint.lifecycle());
        }
    }
}

impl fmt::Debug for TransportHandle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TransportHandle").field("ended", &self.has_ended()).finish_non_exhaustive()
    }
}

/// A server's claim while its transport starts. Dropping it gives the claim back.
pub(crate) struct Claim {
    pub(crate) handle: TransportHandle,
    is_kept: bool,
}

impl Claim {
    pub(crate) fn new(endpoint: Arc<dyn Endpoint>) -> Result<Self, TransportError> {
        if endpoint.lifecycle().is_closed() {
            return Err(TransportError::Closed);
        }
        if !endpoint.lifecycle().claim() {
            return Err(TransportError::Claimed);
        }
        let shared =
            Shared { endpoint, ended: CancellationToken::new(), first_error: OnceLock::new() };
        Ok(Self { handle: TransportHandle(Arc::new(shared)), is_kept: false })
    }

    /// Cleans up after a failed start. The server stays open, for another transport.
    pub(crate) async fn give_up(
        self,
        cause: BoxError,
        close: impl Future<Output = Result<(), BoxError>>,
    ) -> TransportError {
        self.handle.0.ended.cancel();
        self.handle.await_close(close, async {}).await;
        TransportError::failed(cause)
    }

    /// Keeps the claim for good, and ends the handle when `run` does.
    pub(crate) fn run(mut self, run: impl Future<Output = ()> + Send + 'static) -> TransportHandle {
        self.is_kept = true;
        let ends_on_drop = self.handle.0.ended.clone().drop_guard();
        tokio::spawn(async move {
            run.await;
            drop(ends_on_drop);
        });
        self.handle.clone()
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        if !self.is_kept {
            self.handle.0.ended.cancel();
            self.handle.endpoint().lifecycle().release();
        }
    }
}
