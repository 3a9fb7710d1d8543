//! The messages that wait to be written.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use bytes::Bytes;
use parking_lot::Mutex;
use tokio::sync::Notify;

/// What a message costs beyond its text, so that a flood of tiny ones is bounded too.
pub(super) const OVERHEAD_BYTES: usize = 512;

/// After a burst, a connection keeps room for no more messages than this.
pub(super) const RESTING_CAPACITY: usize = 256;

/// From this size, one write for each message costs less than the memory to hold several.
const WORTH_A_WRITE_BYTES: usize = 48 << 10;

pub(super) struct Outbox {
    messages: Mutex<Vec<Bytes>>,
    /// Also counts what the writer has taken but not yet flushed.
    unsent_bytes: AtomicUsize,
    /// The responses that wait for the rest of their batch.
    expected_bytes: AtomicUsize,
    max_bytes: usize,
    filled: Notify,
    is_writing: AtomicBool,
}

impl Outbox {
    pub(super) fn new(max_bytes: usize) -> Self {
        Self {
            messages: Mutex::default(),
            unsent_bytes: AtomicUsize::new(0),
            expected_bytes: AtomicUsize::new(0),
            max_bytes,
            filled: Notify::new(),
            is_writing: AtomicBool::new(false),
        }
    }

    pub(super) fn push(&self, message: Bytes) {
        self.unsent_bytes.fetch_add(cost(&message), Ordering::SeqCst);
        let mut messages = self.messages.lock();
        messages.push(message);
        if messages.len() == 1 {
            self.filled.notify_one();
        }
    }

    /// Waits for messages, and moves them all into the empty `run`. Gives their cost, to pass to
    /// [`sent`](Self::sent).
    pub(super) async fn take(&self, run: &mut Vec<Bytes>) -> usize {
        run.shrink_to(RESTING_CAPACITY);
        self.filled.notified().await;
        self.is_writing.store(true, Ordering::Relaxed);
        std::mem::swap(run, &mut self.messages.lock());
        run.iter().map(cost).sum()
    }

    pub(super) fn sent(&self, cost: usize) {
        self.unsent_bytes.fetch_sub(cost, Ordering::SeqCst);
        self.is_writing.store(false, Ordering::Relaxed);
    }

    /// Whether much is unsent only because the writer has not had its turn.
    pub(super) fn awaits_writer(&self) -> bool {
        self.unsent_bytes.load(Ordering::Relaxed) >= WORTH_A_WRITE_BYTES
            && !self.is_writing.load(Ordering::Relaxed)
    }

    /// Counts a message that cannot be pushed yet. Gives its cost, to pass to
    /// [`arrived`](Self::arrived).
    pub(super) fn expect(&self, message: &Bytes) -> usize {
        self.expected_bytes.fetch_add(cost(message), Ordering::SeqCst);
        cost(message)
    }

    pub(super) fn arrived(&self, cost: usize) {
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

fn cost(message: &Bytes) -> usize {
    message.len() + OVERHEAD_BYTES
}
