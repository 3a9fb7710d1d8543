//! Whether a connection has a request, is in the middle of a request's head, or is idle.

use std::{sync::Arc, time::Duration};

use http::Version;
use parking_lot::Mutex;
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use super::stall::StallWatch;

pub(super) struct Activity {
    state: Mutex<State>,
    /// Tells the connection to finish its requests and close.
    pub(super) closing: CancellationToken,
    pub(super) stall_watch: StallWatch,
}

struct State {
    /// That of the first request.
    version: Option<Version>,
    /// The [`Busy`] values that there are.
    busy: usize,
    /// When the connection opened, its last response ended, or its next head began.
    since: Instant,
    is_in_head: bool,
}

impl Activity {
    pub(super) fn new() -> Self {
        let state = State { version: None, busy: 0, since: Instant::now(), is_in_head: true };
        Self {
            state: Mutex::new(state),
            closing: CancellationToken::new(),
            stall_watch: StallWatch::default(),
        }
    }

    /// Over HTTP/1, bytes between requests begin a head. HTTP/2 has other frames too.
    pub(super) fn note_read(&self, bytes: &[u8]) {
        let mut state = self.state.lock();
        let is_http1 = state.version.is_some_and(|version| version < Version::HTTP_2);
        if is_http1 && state.busy == 0 && !state.is_in_head && !bytes.is_empty() {
            (state.is_in_head, state.since) = (true, Instant::now());
        }
    }

    pub(super) fn begin_request(self: &Arc<Self>, version: Version) -> Busy {
        let mut state = self.state.lock();
        state.version.get_or_insert(version);
        state.busy += 1;
        state.is_in_head = false;
        Busy(self.clone())
    }

    pub(super) fn has_begun(&self) -> bool {
        self.state.lock().version.is_some()
    }

    /// `None` while it has a request.
    pub(super) fn idle_since(&self) -> Option<Instant> {
        let state = self.state.lock();
        (state.busy == 0).then_some(state.since)
    }

    /// Returns when a head has taken too long, or the connection has been idle for too long.
    pub(super) async fn timed_out(&self, header_timeout: Duration, idle_timeout: Duration) {
        // Nothing wakes this when the state changes, so it never sleeps past the shorter limit.
        let shorter = header_timeout.min(idle_timeout);
        loop {
            let left = match &*self.state.lock() {
                State { busy: 1.., .. } => shorter,
                State { is_in_head: true, since, .. } => {
                    header_timeout.saturating_sub(since.elapsed())
                }
                State { since, .. } => idle_timeout.saturating_sub(since.elapsed()),
            };
            if left.is_zero() {
                return;
            }
            sleep(left.min(shorter)).await;
        }
    }
}

/// A request, or a chunk of its response, that has not been written or dropped.
pub(super) struct Busy(pub(super) Arc<Activity>);

impl Clone for Busy {
    fn clone(&self) -> Self {
        self.0.state.lock().busy += 1;
        Self(self.0.clone())
    }
}

impl Drop for Busy {
    fn drop(&mut self) {
        let mut state = self.0.state.lock();
        state.busy -= 1;
        if state.busy == 0 {
            state.since = Instant::now();
        }
    }
}
