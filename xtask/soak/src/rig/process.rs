//! The server's process: its peak memory, its signals and its end.

use std::{
    fs,
    process::ExitStatus,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use tokio::{
    process::{Child, Command},
    time::{sleep, timeout},
};
use tokio_util::task::AbortOnDropHandle;

const SAMPLE_INTERVAL: Duration = Duration::from_millis(20);

/// Dropping it kills the process.
pub(crate) struct Process {
    child: Child,
    id: u32,
    peak_kib: Arc<AtomicU64>,
    _sampler: AbortOnDropHandle<()>,
}

impl Process {
    pub(super) fn watch(child: Child) -> Result<Self> {
        let id = child.id().context("the server has ended")?;
        let first = read_peak_kib(id).context("the rows need Linux's /proc to measure memory")?;
        let peak_kib = Arc::new(AtomicU64::new(first));
        let peak = peak_kib.clone();
        // The kernel keeps the peak, but forgets it when the process ends.
        let sampler = tokio::spawn(async move {
            while let Some(kib) = read_peak_kib(id) {
                peak.fetch_max(kib, Relaxed);
                sleep(SAMPLE_INTERVAL).await;
            }
        });
        Ok(Self { child, id, peak_kib, _sampler: AbortOnDropHandle::new(sampler) })
    }

    /// The most memory that was resident at once.
    pub(crate) fn peak_mib(&self) -> u64 {
        let now = self.child.id().and_then(read_peak_kib).unwrap_or_default();
        now.max(self.peak_kib.load(Relaxed)).div_ceil(1024)
    }

    /// Sends SIGTERM, and gives the exit status if the process ends within `time`.
    pub(crate) async fn terminate(&mut self, time: Duration) -> Result<Option<ExitStatus>> {
        // The id of a process that has been waited for may be another's by now.
        ensure!(self.child.id().is_some(), "the server has ended");
        let script = format!("kill -TERM {}", self.id);
        ensure!(Command::new("sh").args(["-c", &script]).status().await?.success(), "kill failed");
        self.end_within(time).await
    }

    pub(crate) async fn end_within(&mut self, time: Duration) -> Result<Option<ExitStatus>> {
        Ok(timeout(time, self.child.wait()).await.ok().transpose()?)
    }
}

fn read_peak_kib(id: u32) -> Option<u64> {
    let status = fs::read_to_string(format!("/proc/{id}/status")).ok()?;
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?;
    peak.trim().strip_suffix(" kB")?.parse().ok()
}
