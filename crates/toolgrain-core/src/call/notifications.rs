//! What a call tells its client while it runs: always in order, and never after the result.
//! Progress also always increases, and is paced.

use std::{sync::Arc, time::Duration};

use bytes::Bytes;
use parking_lot::Mutex;
use tokio::{sync::Notify, time::Instant};

use super::{peer::Peer, progress::Progress};
use crate::protocol::{
    id::RequestId,
    panic::catch,
    response::server_message,
    revision::{Feature, Revision},
};

/// After a burst of this many reports, one goes out in each interval.
const BURST: u32 = 10;
const INTERVAL: Duration = Duration::from_millis(50);

pub(super) struct Notifications {
    /// `None` if the client did not ask for progress.
    progress_token: Option<RequestId>,
    revision: Revision,
    state: Mutex<Sending>,
    held_back: Notify,
}

struct Sending {
    /// `None` once the call is over.
    peer: Option<Arc<dyn Peer>>,
    highest: f64,
    /// The pace is a GCRA rate limiter, and this is its theoretical arrival time.
    next_due: Instant,
    /// The latest report, if the pace or a slow client has held it back.
    waiting: Option<Progress>,
}

impl Notifications {
    pub(super) fn new(
        peer: Arc<dyn Peer>,
        progress_token: Option<RequestId>,
        revision: Revision,
    ) -> Self {
        let state = Sending {
            peer: Some(peer),
            highest: f64::NEG_INFINITY,
            next_due: Instant::now(),
            waiting: None,
        };
        Self { progress_token, revision, state: Mutex::new(state), held_back: Notify::new() }
    }

    /// Waits for room, and sends `notification` unless the call is over.
    pub(super) async fn send(&self, notification: Bytes) {
        let Some(peer) = self.state.lock().peer.clone() else { return };
        peer.room().await;
        self.state.lock().send(notification);
    }

    pub(super) fn report(&self, progress: Progress) {
        let mut state = self.state.lock();
        if !progress.done.is_finite() || progress.done <= state.highest {
            return;
        }
        state.highest = progress.done;
        let was_waiting = state.waiting.replace(progress).is_some();
        if state.next_due <= Instant::now() + INTERVAL * (BURST - 1) && state.has_room() {
            self.send_waiting(&mut state);
        } else if !was_waiting {
            self.held_back.notify_one();
        }
    }

    /// Sends the reports that were held back, each in its turn. Never returns.
    pub(super) async fn send_held_back(&self) {
        loop {
            // One may be left from a round that ended during the sleep below.
            while self.state.lock().waiting.is_none() {
                self.held_back.notified().await;
            }
            tokio::time::sleep(INTERVAL).await;
            let peer = self.state.lock().peer.clone();
            if let Some(peer) = peer {
                peer.room().await;
            }
            self.send_waiting(&mut self.state.lock());
        }
    }

    /// Ends the notifications, after the last report if somebody still waits for the result.
    pub(super) fn end(&self, is_awaited: bool) {
        let mut state = self.state.lock();
        if is_awaited {
            self.send_waiting(&mut state);
        }
        state.peer = None;
    }

    // Under the lock, so that reports from several threads keep their order.
    fn send_waiting(&self, state: &mut Sending) {
        let (Some(progress), Some(token)) = (state.waiting.take(), &self.progress_token) else {
            return;
        };
        state.next_due = state.next_due.max(Instant::now()) + INTERVAL;
        state.send(server_message(None, "notifications/progress", |out| {
            token.write(out.key("progressToken"));
            out.key("progress").value(&progress.done.into());
            if let Some(total) = progress.total.filter(|total| total.is_finite()) {
                out.key("total").value(&total.into());
            }
            if let Some(message) =
                progress.message.filter(|_| self.revision.has(Feature::ProgressMessages))
            {
                out.key("message").string(&message);
            }
        }));
    }
}

impl Sending {
    fn has_room(&self) -> bool {
        self.peer.as_ref().is_some_and(|peer| peer.has_room())
    }

    fn send(&mut self, notification: Bytes) {
        self.peer.take_if(|peer| catch(|| peer.send(notification)).is_err());
    }
}
