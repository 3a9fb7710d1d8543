//! What a limit allows, and how it refuses.

use std::{fmt, time::Duration};

use toolgrain_core::{ProtocolError, store::Count};

#[derive(Debug)]
pub(super) struct Rule {
    pub(super) count: u32,
    pub(super) window: Duration,
    pub(super) key_name: Option<String>,
}

impl Rule {
    /// Names the limit's part of the store. It comes from the settings, so that replicas agree on
    /// it and other limits differ.
    pub(super) fn concern(&self, part: &str) -> String {
        let key_name = self.key_name.as_deref().unwrap_or_default();
        format!("rate-limit.{part}.{}.{}.{key_name}", self.count, self.window_millis())
    }

    /// How long the caller must wait, if the counter is past the limit.
    pub(super) fn wait(&self, count: Count) -> Option<Duration> {
        (count.total > self.count.into()).then_some(count.expires_in)
    }

    pub(super) fn refusal(&self, wait: Duration) -> ProtocolError {
        // Rounded up, so that a caller who waits this long is let in.
        let millis = whole_millis(wait).max(1);
        let seconds = millis.div_ceil(1000);
        let text =
            format!("The limit is {self}, and this one did not run. Try again in {seconds} s.");
        let error = ProtocolError::rate_limited(text, Duration::from_millis(millis));
        let mut data = error.data().cloned().unwrap_or_default();
        data["limit"] = self.count.into();
        data["windowMs"] = self.window_millis().into();
        data["per"] = self.per().into();
        error.with_data(data)
    }

    fn per(&self) -> &str {
        self.key_name.as_deref().unwrap_or("caller")
    }

    fn window_millis(&self) -> u64 {
        whole_millis(self.window)
    }
}

/// Such as "120 requests a minute for each caller".
impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} ", self.count, if self.count == 1 { "request" } else { "requests" })?;
        match self.window_millis() {
            1000 => f.write_str("a second"),
            60_000 => f.write_str("a minute"),
            3_600_000 => f.write_str("an hour"),
            86_400_000 => f.write_str("a day"),
            millis => write!(f, "in {} s", millis as f64 / 1000.0),
        }?;
        write!(f, " for each {}", self.per())
    }
}

fn whole_millis(duration: Duration) -> u64 {
    duration.as_nanos().div_ceil(1_000_000).try_into().unwrap_or(u64::MAX)
}
