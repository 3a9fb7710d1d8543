//! What the server holds, and whether that returns to where it was.

use std::time::Duration;

use anyhow::{Result, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::script::{Kind, Tally};

const PROBES: u32 = 150;
const PROBE_INTERVAL: Duration = Duration::from_millis(200);

/// What the server says of itself. The heap is counted by its allocator.
#[derive(Debug, Deserialize, JsonSchema, Serialize)]
pub(crate) struct Level {
    pub(crate) heap_bytes: usize,
    pub(crate) peak_heap_bytes: usize,
    pub(crate) tasks: usize,
    /// The calls that saw their cancellation.
    pub(crate) cancelled: u64,
    /// The errors that reached `on_error`.
    pub(crate) reported: u64,
}

/// The counts that a [`Level`] must reach after a run.
pub(crate) struct Heard {
    pub(crate) cancelled: u64,
    pub(crate) reported: u64,
}

impl Heard {
    pub(crate) fn of(tally: &Tally) -> Self {
        let reported = tally.of(Kind::Panic) + tally.of(Kind::HiddenError);
        Self { cancelled: tally.of(Kind::LeavesMidCall), reported }
    }
}

impl Level {
    pub(crate) fn of(reply: &Value) -> Result<Self> {
        Ok(Self::deserialize(&reply["result"]["structuredContent"])?)
    }

    /// Probes until the server is back at this level, having heard of each failure and disconnect.
    /// Prints the figures.
    pub(crate) async fn await_return(
        &self,
        Heard { cancelled, reported }: Heard,
        heap_slack_bytes: usize,
        mut probe: impl AsyncFnMut() -> Result<Self>,
    ) -> Result<()> {
        let is_level = |now: &Self| {
            now.heap_bytes <= self.heap_bytes + heap_slack_bytes
                && now.tasks <= self.tasks
                && (now.cancelled, now.reported) == (cancelled, reported)
        };
        let mut now = probe().await?;
        for _ in 1..PROBES {
            if is_level(&now) {
                break;
            }
            tokio::time::sleep(PROBE_INTERVAL).await;
            now = probe().await?;
        }
        let [before, peak, after] =
            [self.heap_bytes, now.peak_heap_bytes, now.heap_bytes].map(|bytes| bytes >> 10);
        println!("  heap: {before} KiB before, {peak} KiB at the peak, {after} KiB after");
        println!("  tasks: {} before, {} after", self.tasks, now.tasks);
        println!("  cancelled: {} of {cancelled}", now.cancelled);
        println!("  reported to on_error: {} of {reported}", now.reported);
        ensure!(is_level(&now), "the server did not return to level");
        Ok(())
    }
}
