//! Whether a connection has a request, is in the middle of a request's head, or is idle.

use std::{sync::Arc, time::Duration};

use http::Version;
use parking_lot::Mutex;
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

pub(super) struct Activity {
    state: Mutex<State>,
    /// Tells the connection to finish its requests and close.
    pub(super) closing: CancellationToken,
}

struct State {
    /// That of the first request.
    version: Option<Version>,
    /// The requests whose responses have not been written whole.
    requests: usize,
    /// When the connection opened, its last response ended, or its next head began.
    since: Instant,
    is_in_head: bool,
}

impl Activity {
    pub(super) fn new() -> Self {
        let state = State { version: None, requests: 0, since: Instant::now(), is_in_head: true };
        Self { state: Mutex::new(state), closing: CancellationToken::new() }
    }

    /// Over HTTP/1, bytes between requests begin a head. HTTP/2 has other frames too.
    pub(super) fn note_read(&self, bytes: &[u8]) {
        let mut state = self.state.lock();
        let is_http1 = state.version.is_some_and(|version| version < Version::HTTP_2);
        if is_http1 && state.requests == 0 && !state.is_in_head && !bytes.is_empty() {
            (state.is_in_head, state.since) = (true, Instant::now());
        }
    }

    pub(super) fn begin_request(self: &Arc<Self>, version: Version) -> Busy {
        let mut state = self.state.lock();
        state.version.get_or_insert(version);
        state.requests += 1;
        state.is_in_head = false;
        Busy(self.clone())
    }

    pub(super) fn has_begun(&self) -> bool {
        self.state.lock().version.is_some()
    }

    /// `None` while it has a request.
    pub(super) fn idle_since(&self) -> Option<Instant> {
        let state = self.state.lock();
        (state.requests == 0).then_some(state.since)
    }

    /// Returns when a head has taken too long, or the connection has been idle for too long.
    pub(super) async fn timed_out(&self, header_timeout: Duration, idle_timeout: Duration) {
        // Nothing wakes this when the state changes, so it never sleeps past the shorter limit.
        let shorter = header_timeout.min(idle_timeout);
        loop {
            let left = match &*self.state.lock() {
                State { requests: 1.., .. } => shorter,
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

/// One request, until its response has been written or dropped.
pub(super) struct Busy(Arc<Activity>);

impl Drop for Busy {
    fn drop(&mut self) {
        let mut state = self.0.state.lock();
        state.requests -= 1;
        state.since = Instant::now();
    }
}
