//! What a transport tells the driver.

use std::{fmt, sync::Arc};

use toolgrain_core::{BoxError, Limits, Message, ParseError, Response};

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
    pub async fn ready(&self) {
        // Lets calls run even when the input never makes its reader wait.
        tokio::task::coop::consume_budget().await;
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
