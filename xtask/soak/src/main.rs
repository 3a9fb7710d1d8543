//! Puts servers under load, each in a child process.
//!
//! The mixed calls check each answer, and that the server's memory and task count return to level.
//! The abandoned sessions check the same.
//! Each of the rows strains one limit, and checks that the server stays small and serves others.

mod connection;
mod level;
mod over_http;
mod over_stdio;
mod rig;
mod rows;
mod script;
mod server;
mod sessions;

use std::{num::NonZeroU64, time::Duration};

use anyhow::{Context, Result, bail};
use tokio::time::timeout;

const USAGE: &str = "\
Usage: cargo xtask soak [DIVISOR | sessions | rows | ROW...]

  (nothing)  The mixed calls, the abandoned sessions, and then all rows
  DIVISOR    Only the mixed calls, with their counts divided by this number
  sessions   Only the abandoned sessions
  rows       Only the rows
  ROW        Only the rows whose names start with this";

const HTTP_CALLS: u64 = 1_000_000;
const CONNECTIONS: u64 = 1_000;
const STDIO_CALLS: u64 = 100_000;
const SESSIONS: u64 = 100_000;
const TIME_LIMIT: Duration = Duration::from_secs(20 * 60);
/// Enough for the row that passes `max_connections`. Many systems begin with 1,024 or 256.
const OPEN_FILES: u64 = 16_384;

#[global_allocator]
static HEAP: peak_alloc::PeakAlloc = peak_alloc::PeakAlloc;

#[tokio::main]
async fn main() -> Result<()> {
    rlimit::increase_nofile_limit(OPEN_FILES)?;
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let arguments: Vec<&str> = arguments.iter().map(String::as_str).collect();
    match arguments[..] {
        [server::HTTP] => server::serve_http().await,
        [server::SESSIONS] => server::serve_sessions().await,
        [server::STDIO] => server::serve_stdio().await,
        [rig::SERVE, mount] => rig::serve(mount.parse()?, None).await,
        [rig::SERVE, mount, provider] => rig::serve(mount.parse()?, Some(provider)).await,
        [] => {
            let mixed = mixed_calls(NonZeroU64::MIN).await;
            let mixed = mixed.inspect_err(|error| eprintln!("The mixed calls failed: {error:#}"));
            let sessions = abandoned_sessions().await;
            let sessions =
                sessions.inspect_err(|error| eprintln!("The sessions failed: {error:#}"));
            rows::run(rows::ALL).await.and(mixed).and(sessions)
        }
        ["--help"] => {
            println!("{}", usage());
            Ok(())
        }
        ["sessions"] => abandoned_sessions().await,
        ["rows"] => rows::run(rows::ALL).await,
        [divisor] if divisor.starts_with(|first: char| first.is_ascii_digit()) => {
            mixed_calls(divisor.parse().context("DIVISOR is a whole number from 1")?).await
        }
        _ => rows::run(&rows_named(&arguments)?).await,
    }
}

async fn mixed_calls(divisor: NonZeroU64) -> Result<()> {
    let share = |count: u64| count.div_ceil(divisor.get());
    let both = async {
        over_http::soak(share(HTTP_CALLS), share(CONNECTIONS)).await.context("over HTTP")?;
        over_stdio::soak(share(STDIO_CALLS)).await.context("over stdio")
    };
    timeout(TIME_LIMIT, both).await.with_context(|| format!("not done in {TIME_LIMIT:?}"))?
}

async fn abandoned_sessions() -> Result<()> {
    let soak = sessions::soak(SESSIONS, CONNECTIONS);
    timeout(TIME_LIMIT, soak).await.with_context(|| format!("not done in {TIME_LIMIT:?}"))?
}

fn rows_named(starts: &[&str]) -> Result<Vec<rows::Row>> {
    let is_known = |start: &str| rows::ALL.iter().any(|row| row.name.starts_with(start));
    if let Some(unknown) = starts.iter().find(|start| !is_known(start)) {
        bail!("there is no row `{unknown}`\n\n{}", usage());
    }
    let is_named = |row: &rows::Row| starts.iter().any(|start| row.name.starts_with(start));
    Ok(rows::ALL.iter().copied().filter(is_named).collect())
}

fn usage() -> String {
    let names: Vec<_> = rows::ALL.iter().map(|row| row.name).collect();
    format!("{USAGE}\n\nRows:\n  {}", names.join("\n  "))
}
