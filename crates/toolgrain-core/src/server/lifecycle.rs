//! A server's claim, its closing, and the request bytes that it holds.

use std::sync::{
    Arc, OnceLock,
    atomic::{AtomicBool, AtomicUsize, Ordering},
};

use tokio::time::Instant;
use tokio_util::{
    sync::CancellationToken,
    task::{TaskTracker, task_tracker::TaskTrackerToken},
};

use crate::{ErrorCode, Limits, ProtocolError};

/// Messages up to this size may use the last eighth of `max_held_bytes`, so that a flood of large
/// ones does not shut everyone out.
const SMALL_MESSAGE_BYTES: usize = 16 << 10;

/// The state of one server that adapters share. Cloning is cheap, and gives the same state.
#[derive(Clone, Debug)]
pub struct Lifecycle(Arc<State>);

#[derive(Debug)]
struct State {
    limits: Limits,
    is_claimed: AtomicBool,
    closed_at: OnceLock<Instant>,
    closing: CancellationToken,
    aborted: CancellationToken,
    calls: TaskTracker,
    held_bytes: AtomicUsize,
}

impl Lifecycle {
    pub(super) fn new(limits: Limits) -> Self {
        Self(Arc::new(State {
            limits,
            is_claimed: AtomicBool::new(false),
            closed_at: OnceLock::new(),
            closing: CancellationToken::new(),
            aborted: CancellationToken::new(),
            calls: TaskTracker::new(),
            held_bytes: AtomicUsize::new(0),
        }))
    }

    /// Claims the server for its one transport. False if another has it.
    pub fn claim(&self) -> bool {
        !self.0.is_claimed.swap(true, Ordering::AcqRel)
    }

    /// Gives the claim back, for a transport that failed to start.
    pub fn release(&self) {
        self.0.is_claimed.store(false, Ordering::Release);
    }

    /// Refuses new requests from now on, and starts the clock of the shutdown. It is terminal,
    /// idempotent, and safe from inside a callback or a handler.
    pub fn close(&self) {
        self.0.closed_at.get_or_init(Instant::now);
        self.0.calls.close();
        self.0.closing.cancel();
    }

    /// Closes, and cancels the calls in flight at once. They still have their grace period.
    pub fn abort(&self) {
        self.close();
        self.0.aborted.cancel();
    }

    /// Whether the server refuses new requests.
    pub fn is_closed(&self) -> bool {
        self.0.closed_at.get().is_some()
    }

    /// Waits until the server refuses new requests.
    pub async fn closing(&self) {
        self.0.closing.cancelled().await;
    }

    /// Waits until the calls in flight are cancelled.
    pub async fn aborted(&self) {
        self.0.aborted.cancelled().await;
    }

    /// See [`Server::shutdown`](crate::Server::shutdown).
    pub async fn shutdown(&self) {
        self.close();
        let elapsed = self.0.closed_at.get().map(Instant::elapsed).unwrap_or_default();
        let left = self.0.limits.shutdown_timeout.saturating_sub(elapsed);
        if tokio::time::timeout(left, self.0.calls.wait()).await.is_err() {
            self.abort();
            self.0.calls.wait().await;
        }
    }

    /// Begins to count one request's bytes against `max_held_bytes`.
    pub fn reserve(&self) -> Reservation {
        Reservation { lifecycle: self.clone(), bytes: 0 }
    }

    /// Counts a request as in flight until the token drops, unless the server is closed.
    pub(super) fn admit(&self) -> Result<TaskTrackerToken, ProtocolError> {
        // In this order, so that a shutdown either waits for the request or is seen by it.
        let token = self.0.calls.token();
        if self.is_closed() { Err(ProtocolError::closed()) } else { Ok(token) }
    }
}

/// One request's share of `max_held_bytes`, which dropping gives back.
#[derive(Debug)]
pub struct Reservation {
    lifecycle: Lifecycle,
    bytes: usize,
}

impl Reservation {
    /// Counts `bytes` more, as they arrive.
    ///
    /// # Errors
    ///
    /// When the server holds too much already.
    pub fn grow(&mut self, bytes: usize) -> Result<(), ProtocolError> {
        let State { limits, held_bytes, .. } = &*self.lifecycle.0;
        let limit = limits.max_held_bytes;
        let kept_back =
            if self.bytes.saturating_add(bytes) > SMALL_MESSAGE_BYTES { limit / 8 } else { 0 };
        let room = (limit - kept_back).max(limits.max_message_bytes);
        let add = |held: usize| held.checked_add(bytes).filter(|total| *total <= room);
        held_bytes.fetch_update(Ordering::Relaxed, Ordering::Relaxed, add).map_err(|_| {
            let text = format!("The server holds its `max_held_bytes` of requests, {limit}. The request did not run; try again.");
            ProtocolError::new(ErrorCode::UNAVAILABLE, text)
        })?;
        self.bytes += bytes;
        Ok(())
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.lifecycle.0.held_bytes.fetch_sub(self.bytes, Ordering::Relaxed);
    }
}
