//! What a transport tells the driver.

use std::{fmt, future::poll_fn, sync::Arc, task::Poll};

use tokio::task::coop;
use toolgrain_core::{BoxError, Message, ParseError, Response, adapter::Limits};

use super::driver::Driver;

/// What a [`Transport`](crate::Transport) tells its server. None of these blocks, and any
/// thread may call them. Once the connection has ended, only `error` has an effect.
#[derive(Clone)]
pub struct Callbacks(pub(super) Arc<Driver>);

impl Callbacks {
    /// A message has arrived. It is processed independently of all others.
    pub fn message(&self, message: Message) {
        if self.0.takes_input() {
            self.0.receive(message);
        }
    }

    /// What arrived is no message, or is too large. The peer gets the error.
    pub fn parse_failure(&self, error: ParseError) {
        if self.0.takes_input() {
            error.answers().into_iter().for_each(|id| self.0.questions.give_up(id));
            self.0.outbox.push(Response::from(error).into_bytes());
        }
    }

    /// Passes an error to `on_error`. The connection goes on.
    pub fn error(&self, error: impl Into<BoxError>) {
        self.0.handle.report(error.into());
    }

    /// No more will arrive: the server finishes and sends what is in flight, and then closes. Open
    /// questions count as cancelled.
    pub fn end_of_input(&self) {
        self.0.end_input();
    }

    /// The peer is gone: closes the server, and cancels what is in flight.
    pub fn close(&self) {
        self.0.handle.abort();
    }

    /// Waits while the queue of requests is full, or too many replies are unsent. If no call leaves
    /// a full queue for a few seconds, it stops waiting, and requests that do not fit are refused.
    ///
    /// It also lets another thread take over reading, so that a handler which blocks stops no input.
    pub async fn ready(&self) {
        wake_another_worker().await;
        self.ready_within_burst().await;
    }

    /// A cheaper [`ready`](Self::ready), for between messages that one read has brought. Await
    /// `ready` itself before the next read.
    pub async fn ready_within_burst(&self) {
        if !coop::has_budget_remaining() {
            wake_another_worker().await;
        }
        // Lets calls run even when the input never makes its reader wait.
        coop::consume_budget().await;
        if !self.0.may_read() {
            tokio::select! {
                () = self.0.pause() => {}
                () = self.0.handle.closed() => {}
            }
        }
    }

    /// The server's limits. A transport does not buffer a message past `max_message_bytes`.
    pub fn limits(&self) -> &Limits {
        self.0.endpoint().limits()
    }
}

impl fmt::Debug for Callbacks {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Callbacks").finish_non_exhaustive()
    }
}

/// Puts this task at the back of the run queue, which wakes an idle worker. `yield_now` wakes none,
/// so this worker would go on to the last call while nobody watches the input.
pub(super) async fn wake_another_worker() {
    let mut has_waited = false;
    poll_fn(|cx| {
        if std::mem::replace(&mut has_waited, true) {
            return Poll::Ready(());
        }
        cx.waker().wake_by_ref();
        Poll::Pending
    })
    .await;
}
