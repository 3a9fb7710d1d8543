//! A batch, from its arrival until its one reply.

use std::sync::Arc;

use parking_lot::Mutex;
use toolgrain_core::{ProtocolError, Reservation, Response};

use super::outbox::{Outbox, Tally};

/// Gathers the responses to a batch, and sends them when its last member is done.
pub(super) struct Batch {
    outbox: Arc<Outbox>,
    /// Each member keeps the whole text alive, so the batch counts it and its members do not.
    pub(super) held: Result<Reservation, ProtocolError>,
    gathered: Mutex<Vec<Response>>,
}

impl Batch {
    pub(super) fn new(outbox: Arc<Outbox>, held: Result<Reservation, ProtocolError>) -> Self {
        Self { outbox, held, gathered: Mutex::default() }
    }

    pub(super) fn gather(&self, response: Response) {
        self.outbox.expect(Tally::one(response.size()));
        self.gathered.lock().push(response);
    }
}

impl Drop for Batch {
    fn drop(&mut self) {
        let responses = std::mem::take(self.gathered.get_mut());
        // Before the push, since its write is what wakes a paused reader.
        responses.iter().for_each(|response| self.outbox.arrived(Tally::one(response.size())));
        if let Some(joined) = Response::batch(responses) {
            self.outbox.push(joined.into_bytes());
        }
    }
}
