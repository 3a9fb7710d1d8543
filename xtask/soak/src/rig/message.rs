//! The requests of the rows, and what their replies mean.

use std::{
    collections::BTreeMap,
    fmt,
    sync::atomic::{AtomicU64, Ordering::Relaxed},
    time::{Duration, SystemTime},
};

use anyhow::{Result, bail};
use serde_json::{Value, json};

/// A refusal is clear if it names one of these.
const LIMITS: [&str; 3] = ["max_held_bytes", "max_running_calls", "max_queued_bytes"];

/// A request with an id of its own.
pub(crate) fn request(method: &str, params: Value) -> Value {
    static NEXT_ID: AtomicU64 = AtomicU64::new(1);
    json!({ "jsonrpc": "2.0", "id": NEXT_ID.fetch_add(1, Relaxed), "method": method, "params": params })
}

pub(crate) fn ping() -> Value {
    request("ping", json!({}))
}

pub(crate) fn call(tool: &str, arguments: Value) -> Value {
    request("tools/call", json!({ "name": tool, "arguments": arguments }))
}

pub(crate) fn echo(text: &str) -> Value {
    call("echo", json!({ "text": text }))
}

/// A call whose result is the [`filler`] of this size.
pub(crate) fn large(bytes: usize) -> Value {
    call("large", json!({ "bytes": bytes }))
}

pub(crate) fn filler(bytes: usize) -> String {
    "x".repeat(bytes)
}

/// A call that holds `payload` until `time` from now, however late it starts, and says "done".
pub(crate) fn slow(time: Duration, payload: Value) -> Value {
    let until = unix_time() + time;
    call("slow", json!({ "until_ms": until.as_millis() as u64, "payload": payload }))
}

pub(super) fn unix_time() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}

pub(crate) fn text_of(reply: &Value) -> Option<&str> {
    reply["result"]["content"][0]["text"].as_str()
}

/// The start of a reply, for a report.
pub(crate) fn excerpt(reply: &Value) -> String {
    format!("{:.160}", reply.to_string())
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Outcome {
    Answered,
    Refused { limit: &'static str },
}

impl Outcome {
    /// Fails unless `reply` has the `expected` text or is a clear refusal. A ping's has no text.
    pub(crate) fn of(reply: &Value, expected: Option<&str>) -> Result<Self> {
        let result = &reply["result"];
        if result.is_object() && result["isError"] != true && text_of(reply) == expected {
            return Ok(Self::Answered);
        }
        let error = reply["error"]["message"].as_str().unwrap_or_default();
        match LIMITS.into_iter().find(|limit| error.contains(limit)) {
            Some(limit) => Ok(Self::Refused { limit }),
            None => bail!("got {}", excerpt(reply)),
        }
    }

    pub(crate) fn answered(self) -> Result<Self> {
        match self {
            Self::Answered => Ok(self),
            Self::Refused { limit } => bail!("refused for `{limit}`"),
        }
    }
}

/// How often each outcome came.
#[derive(Default)]
pub(crate) struct Outcomes(BTreeMap<Outcome, usize>);

impl FromIterator<Outcome> for Outcomes {
    fn from_iter<I: IntoIterator<Item = Outcome>>(outcomes: I) -> Self {
        let mut counts = BTreeMap::new();
        outcomes.into_iter().for_each(|outcome| *counts.entry(outcome).or_default() += 1);
        Self(counts)
    }
}

impl fmt::Display for Outcomes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} answered", self.0.get(&Outcome::Answered).unwrap_or(&0))?;
        self.0.iter().try_for_each(|(outcome, count)| match outcome {
            Outcome::Answered => Ok(()),
            Outcome::Refused { limit } => write!(f, ", {count} refused for `{limit}`"),
        })
    }
}
