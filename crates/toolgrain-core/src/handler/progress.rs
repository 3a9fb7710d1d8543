//! Progress reports: always increasing, paced, and never after the result.

use std::{sync::Arc, time::Duration};

use bytes::Bytes;
use parking_lot::Mutex;
use tokio::{sync::Notify, time::Instant};

use super::error::catch;
use crate::{
    RequestId, Revision,
    protocol::{response::server_message, revision::Feature},
};

/// After a burst of this many reports, one goes out in each interval.
const BURST: u32 = 10;
const INTERVAL: Duration = Duration::from_millis(50);

/// Takes each `notifications/progress` message of a call.
pub(crate) type Sink = Arc<dyn Fn(Bytes) + Send + Sync>;

/// How far a call has come. See [`Context::progress`](crate::Context::progress).
#[derive(Clone, Debug, PartialEq, serde::Deserialize)]
#[must_use]
#[non_exhaustive]
pub struct Progress {
    /// The work done so far, in any unit.
    #[serde(rename = "progress")]
    pub done: f64,
    /// All of the work, if that is known.
    pub total: Option<f64>,
    /// What is going on, for people.
    pub message: Option<String>,
}

impl Progress {
    /// This much work is done.
    pub fn new(done: f64) -> Self {
        Self { done, total: None, message: None }
    }

    /// Sets how much work there is in all.
    pub fn total(mut self, total: f64) -> Self {
        self.total = Some(total);
        self
    }

    /// Sets what is going on.
    pub fn message(mut self, message: impl Into<String>) -> Self {
        self.message = Some(message.into());
        self
    }
}

pub(crate) struct Reporter {
    token: RequestId,
    revision: Revision,
    state: Mutex<Pace>,
    held_back: Notify,
}

struct Pace {
    /// `None` once the call is over.
    sink: Option<Sink>,
    highest: f64,
    /// Each report sent pushes this one interval on; a report may go while it is under a burst ahead.
    paid_until: Instant,
    waiting: Option<Progress>,
}

impl Reporter {
    pub(crate) fn new(token: RequestId, sink: Sink, revision: Revision) -> Self {
        let pace = Pace {
            sink: Some(sink),
            highest: f64::NEG_INFINITY,
            paid_until: Instant::now(),
            waiting: None,
        };
        Self { token, revision, state: Mutex::new(pace), held_back: Notify::new() }
    }

    pub(crate) fn report(&self, progress: Progress) {
        let mut pace = self.state.lock();
        if !progress.done.is_finite() || progress.done <= pace.highest {
            return;
        }
        pace.highest = progress.done;
        let was_waiting = pace.waiting.replace(progress).is_some();
        if pace.paid_until <= Instant::now() + INTERVAL * (BURST - 1) {
            self.flush(&mut pace);
        } else if !was_waiting {
            self.held_back.notify_one();
        }
    }

    /// Sends the reports that were held back, each in its turn. Never returns.
    pub(crate) async fn send_held_back(&self) {
        loop {
            // One may be left from a round that ended during the sleep below.
            while self.state.lock().waiting.is_none() {
                self.held_back.notified().await;
            }
            tokio::time::sleep(INTERVAL).await;
            self.flush(&mut self.state.lock());
        }
    }

    /// Ends the reports, after sending the last one if somebody still waits for the result.
    pub(crate) fn end(&self, is_awaited: bool) {
        let mut pace = self.state.lock();
        if is_awaited {
            self.flush(&mut pace);
        }
        pace.sink = None;
    }

    // Under the lock, so that reports from several threads keep their order.
    fn flush(&self, pace: &mut Pace) {
        let (Some(progress), Some(sink)) = (pace.waiting.take(), &pace.sink) else { return };
        pace.paid_until = pace.paid_until.max(Instant::now()) + INTERVAL;
        let notification = server_message(None, "notifications/progress", |out| {
            self.token.write(out.key("progressToken"));
            out.key("progress").value(&progress.done.into());
            if let Some(total) = progress.total.filter(|total| total.is_finite()) {
                out.key("total").value(&total.into());
            }
            if let Some(message) =
                progress.message.filter(|_| self.revision.has(Feature::ProgressMessages))
            {
                out.key("message").string(&message);
            }
        });
        if catch(|| sink(notification)).is_err() {
            pace.sink = None;
        }
    }
}
