//! A batch, from its arrival until its one reply.

use std::sync::Arc;

use parking_lot::Mutex;
use toolgrain_core::{
    ProtocolError, Response,
    adapter::{Batch, Reservation},
};

use super::outbox::{Outbox, Tally};

/// A batch whose members are running. The last one to end drops it, which sends the reply.
pub(super) struct OpenBatch {
    outbox: Arc<Outbox>,
    /// Each member keeps the whole text alive, so the batch counts it and its members do not.
    pub(super) held: Result<Reservation, ProtocolError>,
    /// The responses so far, and what the outbox has been told to expect for them.
    gathered: Mutex<(Batch, usize)>,
}

impl OpenBatch {
    pub(super) fn new(
        batch: Batch,
        outbox: Arc<Outbox>,
        held: Result<Reservation, ProtocolError>,
    ) -> Self {
        Self { outbox, held, gathered: Mutex::new((batch, 0)) }
    }

    pub(super) fn gather(&self, response: Response) {
        let cost = Tally::one(response.size()).cost();
        self.outbox.expect(cost);
        let (batch, expected) = &mut *self.gathered.lock();
        *expected += cost;
        batch.add(response);
    }
}

impl Drop for OpenBatch {
    fn drop(&mut self) {
        let (batch, expected) = self.gathered.get_mut();
        // Before the push, since its write is what wakes a paused reader.
        self.outbox.stop_expecting(*expected);
        if let Some(reply) = batch.take_reply() {
            self.outbox.push(reply.into_bytes());
        }
    }
}
