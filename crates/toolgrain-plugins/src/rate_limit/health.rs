//! When to leave a failing store alone, and when to say so.

use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::Instant;

/// How long a request waits for the store.
pub(super) const STORE_TIMEOUT: Duration = Duration::from_millis(500);
/// How long a store that has failed is left alone.
const PAUSE: Duration = Duration::from_secs(1);
const REPORT_INTERVAL: Duration = Duration::from_secs(60);

/// A circuit breaker: after a failure, one request at a time tries the store, and the rest skip it.
#[derive(Default)]
pub(super) struct Breaker {
    next_try: Mutex<Option<Instant>>,
}

impl Breaker {
    pub(super) fn allows_try(&self) -> bool {
        let mut next_try = self.next_try.lock();
        let Some(at) = *next_try else { return true };
        let now = Instant::now();
        if now < at {
            return false;
        }
        // A time and not a flag, since the request that tries may be dropped.
        *next_try = Some(now + STORE_TIMEOUT + PAUSE);
        true
    }

    pub(super) fn record(&self, has_answered: bool) {
        *self.next_try.lock() = (!has_answered).then(|| Instant::now() + PAUSE);
    }
}

/// Lets one report through each minute.
#[derive(Default)]
pub(super) struct Throttle {
    last: Mutex<Option<Instant>>,
}

impl Throttle {
    pub(super) fn allows_report(&self) -> bool {
        let mut last = self.last.lock();
        let is_due = last.is_none_or(|last| last.elapsed() >= REPORT_INTERVAL);
        if is_due {
            *last = Some(Instant::now());
        }
        is_due
    }
}
