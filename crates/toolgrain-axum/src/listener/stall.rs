//! Noticing that a client takes none of its responses.
//!
//! An HTTP/2 client can do that by flow control, while it reads its socket and answers pings. No
//! write then blocks, so this watches the responses' own bytes.

use std::{
    pin::Pin,
    sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
    task::{Context, Poll},
    time::Duration,
};

use axum::body::Body;
use bytes::{Buf, Bytes};
use http_body::{Frame, SizeHint};

use super::activity::Busy;

/// The chunks that hyper has taken from one connection's responses, and has not sent yet.
#[derive(Default)]
pub(super) struct StallWatch {
    chunks: AtomicUsize,
    has_moved: AtomicBool,
}

impl StallWatch {
    /// Returns when chunks have waited, with no byte going out, for nearly twice `write_timeout`.
    ///
    /// Twice, since a client opens its window only after it has read half of it, often a megabyte.
    pub(super) async fn stalled(&self, write_timeout: Duration) {
        let mut still_quarters = 0;
        while still_quarters < 7 {
            self.has_moved.store(false, Relaxed);
            let was_waiting = self.chunks.load(Relaxed) > 0;
            tokio::time::sleep(write_timeout / 4).await;
            let is_still = was_waiting && !self.has_moved.load(Relaxed);
            still_quarters = if is_still { still_quarters + 1 } else { 0 };
        }
    }
}

pub(super) struct Watched {
    pub(super) body: Body,
    pub(super) busy: Busy,
}

impl http_body::Body for Watched {
    type Data = Chunk;
    type Error = axum::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Chunk>, axum::Error>>> {
        let frame = Pin::new(&mut self.body).poll_frame(cx);
        frame.map_ok(|frame| frame.map_data(|bytes| Chunk::new(bytes, &self)))
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}

pub(super) struct Chunk {
    bytes: Bytes,
    /// hyper drops a body as soon as it has the last chunk.
    busy: Busy,
}

impl Chunk {
    fn new(bytes: Bytes, of: &Watched) -> Self {
        let chunk = Self { bytes, busy: of.busy.clone() };
        chunk.stall_watch().chunks.fetch_add(1, Relaxed);
        chunk
    }

    fn stall_watch(&self) -> &StallWatch {
        &self.busy.0.stall_watch
    }
}

impl Buf for Chunk {
    fn remaining(&self) -> usize {
        self.bytes.len()
    }

    fn chunk(&self) -> &[u8] {
        &self.bytes
    }

    fn advance(&mut self, count: usize) {
        self.bytes.advance(count);
        self.stall_watch().has_moved.store(true, Relaxed);
    }
}

impl Drop for Chunk {
    fn drop(&mut self) {
        self.stall_watch().chunks.fetch_sub(1, Relaxed);
        self.stall_watch().has_moved.store(true, Relaxed);
    }
}
