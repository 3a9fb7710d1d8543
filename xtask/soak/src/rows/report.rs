//! Running rows, and the table of how they went.

use std::{
    fmt,
    time::{Duration, Instant},
};

use anyhow::{Result, anyhow, ensure};
use futures_util::future::join_all;
use tokio::{sync::Mutex, time::timeout};

use super::Row;
use crate::rig::{Mount, Subject};

const TIME_LIMIT: Duration = Duration::from_secs(180);
/// A process that aborts closes its sockets a moment before it ends.
const TIME_TO_DIE: Duration = Duration::from_secs(1);

/// Runs each row on each of its mounts, whatever became of the others.
pub(crate) async fn run(rows: &[Row]) -> Result<()> {
    let busy = Mutex::new(());
    let runs = rows.iter().flat_map(|row| row.mounts.iter().map(move |mount| (*row, *mount)));
    let lines = join_all(runs.map(async |(row, mount)| {
        let _turn = if row.mostly_waits { None } else { Some(busy.lock().await) };
        let started = Instant::now();
        let line = Line::measure(row, mount).await;
        eprintln!("{:>3} s {line}", started.elapsed().as_secs());
        line
    }))
    .await;

    println!("\n| Row | Mount | Peak memory | Bound | The neighbour's calls | Result |");
    println!("|---|---|---|---|---|---|");
    lines.iter().for_each(|line| println!("{line}"));
    let failed = lines.iter().filter(|line| line.result.is_err()).count();
    ensure!(failed == 0, "{failed} of {} rows failed", lines.len());
    Ok(())
}

struct Line {
    row: Row,
    mount: Mount,
    peak_mib: u64,
    neighbour: String,
    result: Result<String>,
}

impl Line {
    async fn measure(row: Row, mount: Mount) -> Self {
        let mut subject = match Subject::start(mount, row.is_protected).await {
            Ok(subject) => subject,
            Err(error) => {
                let result = Err(error.context("starting the server"));
                return Self { row, mount, peak_mib: 0, neighbour: String::new(), result };
            }
        };
        let result = timeout(TIME_LIMIT, (row.strain)(&mut subject)).await;
        let mut result = result.unwrap_or_else(|_| Err(anyhow!("not done in {TIME_LIMIT:?}")));
        if result.is_err()
            && let Ok(Some(status)) = subject.process.end_within(TIME_TO_DIE).await
            && !status.success()
        {
            result = result.map_err(|error| error.context(format!("the server ended ({status})")));
        }
        let peak_mib = subject.process.peak_mib();
        if peak_mib > row.bound_mib {
            let fault = "the memory passed its bound";
            result = Err(result.map_or_else(|error| error.context(fault), |_| anyhow!(fault)));
        }
        Self { row, mount, peak_mib, neighbour: subject.neighbour_summary.take(), result }
    }
}

impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { row: Row { name, bound_mib, .. }, mount, peak_mib, neighbour, result } = self;
        let mount = mount.name();
        write!(f, "| `{name}` | {mount} | {peak_mib} MiB | {bound_mib} MiB | {neighbour} | ")?;
        match result {
            Ok(seen) => write!(f, "{seen} |"),
            Err(fault) => write!(f, "**Failed:** {fault:#} |"),
        }
    }
}
