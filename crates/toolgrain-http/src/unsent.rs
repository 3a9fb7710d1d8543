//! A reply on its way out. It counts against `max_held_bytes` until it is sent. What is left of a
//! large one is dropped when its client has taken nothing for `write_timeout`.
//!
//! An HTTP server keeps what it is given for as long as its client likes. So it gets a large reply in
//! small copies, and the rest can still be dropped.

use std::{
    collections::VecDeque,
    sync::{Arc, Weak},
    time::Duration,
};

use bytes::{BufMut, Bytes};
use parking_lot::Mutex;
use tokio::time::{Instant, sleep};
use tokio_util::task::AbortOnDropHandle;
use toolgrain_core::{
    Response,
    adapter::{Lifecycle, Reservation},
};

/// A message of up to this size takes less than the HTTP server keeps for its request anyway.
const FREE_BYTES: usize = 1024;
const CHUNK_BYTES: usize = 96 << 10;

/// A socket takes megabytes at once, and asks for more only when a third of them have gone. Past
/// this much, a client that reads slowly looks like one that has stopped, so it gets twice the time.
const BUFFERED_BYTES: usize = 1 << 20;

/// How long a client that has `taken` so many bytes may take no more.
pub(crate) fn patience(write_timeout: Duration, taken: usize) -> Duration {
    write_timeout.saturating_mul(if taken > BUFFERED_BYTES { 2 } else { 1 })
}

pub(crate) struct Unsent(Arc<Mutex<State>>);

struct State {
    pieces: VecDeque<Bytes>,
    size: usize,
    taken: usize,
    /// The bytes of the chunks that the HTTP server still holds.
    lent: usize,
    is_dropped: bool,
    last_taken: Instant,
    held: Reservation,
    _watchdog: AbortOnDropHandle<()>,
}

impl Unsent {
    pub(crate) fn new(response: Response, mut held: Reservation, write_timeout: Duration) -> Self {
        let size = response.size();
        held.add(size);
        let state = Arc::new_cyclic(|state| {
            let watchdog = tokio::spawn(drop_when_stalled(state.clone(), write_timeout));
            Mutex::new(State {
                pieces: response.into_pieces().collect(),
                size,
                taken: 0,
                lent: 0,
                is_dropped: false,
                last_taken: Instant::now(),
                held,
                _watchdog: AbortOnDropHandle::new(watchdog),
            })
        });
        Self(state)
    }

    pub(crate) fn remaining(&self) -> usize {
        let state = self.0.lock();
        state.size - state.taken
    }

    /// A reply that was dropped ends short of its length, which its client takes as a failure.
    pub(crate) fn next(&mut self) -> Option<Bytes> {
        let mut state = self.0.lock();
        if state.pieces.is_empty() {
            return None;
        }
        let bytes = state.take_chunk();
        state.taken += bytes.len();
        state.lent += bytes.len();
        state.last_taken = Instant::now();
        Some(Bytes::from_owner(Chunk { bytes, reply: self.0.clone() }))
    }
}

impl State {
    fn take_chunk(&mut self) -> Bytes {
        if self.size <= CHUNK_BYTES && self.pieces.len() == 1 {
            return self.pieces.pop_front().unwrap_or_default();
        }
        let length = CHUNK_BYTES.min(self.size - self.taken);
        let mut chunk = Vec::with_capacity(length);
        while let Some(piece) = self.pieces.front_mut().filter(|_| chunk.len() < length) {
            chunk.put(piece.split_to(piece.len().min(length - chunk.len())));
            if piece.is_empty() {
                self.pieces.pop_front();
            }
        }
        chunk.into()
    }

    /// Drops the reply if its time is up, and otherwise gives the time that it has left.
    fn drop_if_stalled(&mut self, write_timeout: Duration) -> Option<Duration> {
        let allowed = patience(write_timeout, self.taken);
        let left = allowed.saturating_sub(self.last_taken.elapsed());
        if !left.is_zero() {
            return Some(left);
        }
        self.pieces.clear();
        self.is_dropped = true;
        self.held.shrink(self.size - self.lent);
        None
    }
}

async fn drop_when_stalled(state: Weak<Mutex<State>>, write_timeout: Duration) {
    let mut left = Some(write_timeout);
    while let Some(time) = left {
        sleep(time).await;
        left = state.upgrade().and_then(|state| state.lock().drop_if_stalled(write_timeout));
    }
}

/// Keeps its reply counted while the HTTP server holds it.
struct Chunk {
    bytes: Bytes,
    reply: Arc<Mutex<State>>,
}

impl AsRef<[u8]> for Chunk {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

impl Drop for Chunk {
    fn drop(&mut self) {
        let mut reply = self.reply.lock();
        reply.lent -= self.bytes.len();
        if reply.is_dropped {
            reply.held.shrink(self.bytes.len());
        }
    }
}

/// Counts `bytes` for as long as the HTTP server holds them.
pub(crate) fn counted(bytes: Bytes, lifecycle: &Lifecycle) -> Bytes {
    struct Counted {
        bytes: Bytes,
        _held: Reservation,
    }

    impl AsRef<[u8]> for Counted {
        fn as_ref(&self) -> &[u8] {
            &self.bytes
        }
    }

    if bytes.len() <= FREE_BYTES {
        return bytes;
    }
    let mut held = lifecycle.reserve();
    held.add(bytes.len());
    Bytes::from_owner(Counted { bytes, _held: held })
}
