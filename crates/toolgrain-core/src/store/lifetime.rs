//! When a record expires, and when it is due.

use std::time::Duration;

/// Durations are cut to this, so that adding one to a clock cannot overflow.
const LONGEST: Duration = Duration::from_secs(10 * 365 * 24 * 60 * 60);

/// When a record expires, and when it is due, counted from its write. A `Duration` converts into
/// one with no deadline.
///
/// Times are rounded up to a millisecond, and cut to ten years.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Lifetime {
    ttl: Duration,
    deadline: Option<Duration>,
}

impl Lifetime {
    /// The record expires after `ttl`.
    pub fn new(ttl: Duration) -> Self {
        Self { ttl: positive_millis(ttl), deadline: None }
    }

    /// After `delay`, [`Space::claim`](super::Space::claim) finds the record.
    #[must_use]
    pub fn due_in(self, delay: Duration) -> Self {
        Self { deadline: Some(whole_millis(delay)), ..self }
    }

    /// How long until the record expires.
    pub fn ttl(self) -> Duration {
        self.ttl
    }

    /// How long until the record is due, if it ever is.
    pub fn deadline(self) -> Option<Duration> {
        self.deadline
    }
}

impl From<Duration> for Lifetime {
    fn from(ttl: Duration) -> Self {
        Self::new(ttl)
    }
}

pub(super) fn positive_millis(duration: Duration) -> Duration {
    whole_millis(duration).max(Duration::from_millis(1))
}

fn whole_millis(duration: Duration) -> Duration {
    Duration::from_millis(duration.min(LONGEST).as_nanos().div_ceil(1_000_000) as u64)
}
