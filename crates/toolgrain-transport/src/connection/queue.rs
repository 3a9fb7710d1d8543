//! The requests of one connection that are in flight, and the order in which they start.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use tokio_util::sync::CancellationToken;
use toolgrain_core::{Handshake, Message, RequestId, Reservation};

use super::{
    batch::Batch,
    outbox::{OVERHEAD_BYTES, RESTING_CAPACITY},
};

pub(super) struct Call {
    pub(super) message: Message,
    pub(super) id: RequestId,
    pub(super) cancel: CancellationToken,
    /// As it stood when the request arrived.
    pub(super) greeting: Option<Arc<Greeting>>,
    pub(super) batch: Option<Arc<Batch>>,
}

/// A handshake, which its calls keep alive after another has replaced it.
pub(super) struct Greeting {
    pub(super) handshake: Handshake,
    pub(super) _held: Reservation,
}

/// Upkeep goes first: a client takes a slow `ping` for a dead server.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Turn {
    Upkeep(u64),
    Ordinary(u64),
}

#[derive(Default)]
pub(super) struct Queue {
    /// Every request that is waiting or running, until its reply is in the outbox.
    in_flight: HashMap<RequestId, (Turn, CancellationToken)>,
    waiting: BTreeMap<Turn, Call>,
    waiting_bytes: usize,
    arrivals: u64,
}

impl Queue {
    pub(super) fn is_idle(&self) -> bool {
        self.in_flight.is_empty()
    }

    pub(super) fn has(&self, id: &RequestId) -> bool {
        self.in_flight.contains_key(id)
    }

    pub(super) fn waiting_bytes(&self) -> usize {
        self.waiting_bytes
    }

    pub(super) fn push(&mut self, call: Call) {
        self.arrivals += 1;
        let turn = if call.message.is_connection_upkeep() { Turn::Upkeep } else { Turn::Ordinary };
        let turn = turn(self.arrivals);
        self.in_flight.insert(call.id.clone(), (turn, call.cancel.clone()));
        self.waiting_bytes += cost(&call);
        self.waiting.insert(turn, call);
    }

    pub(super) fn peek(&self) -> Option<&Call> {
        self.waiting.values().next()
    }

    /// The call stays in flight until [`finish`](Self::finish).
    pub(super) fn pop(&mut self) -> Option<Call> {
        let (_, call) = self.waiting.pop_first()?;
        self.waiting_bytes -= cost(&call);
        Some(call)
    }

    pub(super) fn finish(&mut self, id: &RequestId) {
        self.in_flight.remove(id);
        if self.in_flight.is_empty() {
            self.in_flight.shrink_to(RESTING_CAPACITY);
        }
    }

    /// A call that has not started leaves at once, so that abandoned calls cannot fill the queue.
    pub(super) fn cancel(&mut self, id: &RequestId) {
        let Some((turn, token)) = self.in_flight.get(id) else { return };
        token.cancel();
        if let Some(call) = self.waiting.remove(turn) {
            self.waiting_bytes -= cost(&call);
            self.finish(id);
        }
    }
}

fn cost(call: &Call) -> usize {
    call.message.size() + OVERHEAD_BYTES
}
