//! The messages that wait to be written.

use std::{
    collections::VecDeque,
    sync::atomic::{AtomicBool, AtomicUsize, Ordering},
};

use bytes::Bytes;
use parking_lot::Mutex;
use tokio::sync::Notify;
use toolgrain_core::adapter::Reservation;

/// What a message costs beyond its text, so that a flood of tiny ones is bounded too.
const OVERHEAD_BYTES: usize = 512;

/// After a burst, a connection keeps room for no more messages than this.
pub(super) const RESTING_CAPACITY: usize = 256;

/// From this size, one write for each message costs less than the memory to hold several.
const WORTH_A_WRITE_BYTES: usize = 48 << 10;

pub(super) struct Outbox {
    pending: Mutex<Pending>,
    /// Also counts what the writer has taken but not yet flushed.
    unsent_bytes: AtomicUsize,
    /// The responses that wait for the rest of their batch.
    expected_bytes: AtomicUsize,
    max_bytes: usize,
    filled: Notify,
    is_writing: AtomicBool,
}

#[derive(Default)]
struct Pending {
    messages: VecDeque<Bytes>,
    /// Counts them against the server's `max_held_bytes`. `None` once the connection has ended.
    held: Option<Reservation>,
}

impl Outbox {
    pub(super) fn new(max_bytes: usize, held: Reservation) -> Self {
        Self {
            pending: Mutex::new(Pending { messages: VecDeque::new(), held: Some(held) }),
            unsent_bytes: AtomicUsize::new(0),
            expected_bytes: AtomicUsize::new(0),
            max_bytes,
            filled: Notify::new(),
            is_writing: AtomicBool::new(false),
        }
    }

    pub(super) fn push(&self, message: Bytes) {
        let Pending { messages, held: Some(held) } = &mut *self.pending.lock() else { return };
        held.add(message.len());
        self.unsent_bytes.fetch_add(Tally::one(message.len()).cost(), Ordering::SeqCst);
        messages.push_back(message);
        if messages.len() == 1 {
            self.filled.notify_one();
        }
    }

    /// Drops what was not sent. A transport's callbacks can keep the outbox alive for long after.
    pub(super) fn close(&self) {
        *self.pending.lock() = Pending::default();
    }

    /// Waits for messages, and moves as many as are worth a write into the empty `run`. Gives their
    /// number and size, to pass to [`sent`](Self::sent).
    pub(super) async fn take(&self, run: &mut Vec<Bytes>) -> Tally {
        run.shrink_to(RESTING_CAPACITY);
        while self.pending.lock().messages.is_empty() {
            self.filled.notified().await;
        }
        self.is_writing.store(true, Ordering::Relaxed);
        let (messages, mut bytes) = (&mut self.pending.lock().messages, 0);
        while bytes < WORTH_A_WRITE_BYTES
            && let Some(message) = messages.pop_front()
        {
            bytes += message.len();
            run.push(message);
        }
        if messages.is_empty() {
            messages.shrink_to(RESTING_CAPACITY);
        }
        Tally { messages: run.len(), bytes }
    }

    pub(super) fn sent(&self, run: Tally) {
        if let Some(held) = &mut self.pending.lock().held {
            held.shrink(run.bytes);
        }
        self.unsent_bytes.fetch_sub(run.cost(), Ordering::SeqCst);
        self.is_writing.store(false, Ordering::Relaxed);
    }

    /// Whether much is unsent only because the writer has not had its turn.
    pub(super) fn awaits_writer(&self) -> bool {
        self.unsent_bytes.load(Ordering::Relaxed) >= WORTH_A_WRITE_BYTES
            && !self.is_writing.load(Ordering::Relaxed)
    }

    /// Counts the cost of a message that cannot be pushed yet.
    pub(super) fn expect(&self, cost: usize) {
        self.expected_bytes.fetch_add(cost, Ordering::SeqCst);
    }

    pub(super) fn stop_expecting(&self, cost: usize) {
        self.expected_bytes.fetch_sub(cost, Ordering::SeqCst);
    }

    /// Whether more may be read. What is expected pauses only the reader: it waits for other calls,
    /// which must still start.
    pub(super) fn has_room(&self) -> bool {
        self.expected_bytes.load(Ordering::SeqCst) + self.unsent_bytes.load(Ordering::SeqCst)
            < self.max_bytes
    }

    pub(super) fn is_full(&self) -> bool {
        self.unsent_bytes.load(Ordering::SeqCst) >= self.max_bytes
    }

    pub(super) fn is_empty(&self) -> bool {
        self.unsent_bytes.load(Ordering::SeqCst) == 0
    }
}

/// The number and the size of some messages.
#[derive(Clone, Copy)]
pub(super) struct Tally {
    messages: usize,
    bytes: usize,
}

impl Tally {
    pub(super) fn one(bytes: usize) -> Self {
        Self { messages: 1, bytes }
    }

    /// What they count for against `max_queued_bytes`.
    pub(super) fn cost(self) -> usize {
        self.bytes + self.messages * OVERHEAD_BYTES
    }
}
