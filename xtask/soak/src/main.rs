//! Runs many mixed calls against a server in a child process, checks each answer, and checks that
//! the server's memory and task count return to level.
//!
//! `soak [DIVISOR]` divides the counts, for a quick run.

mod level;
mod over_http;
mod over_stdio;
mod script;
mod server;

use std::{num::NonZeroU64, time::Duration};

use anyhow::{Context, Result};
use tokio::time::timeout;

const HTTP_CALLS: u64 = 1_000_000;
const CONNECTIONS: u64 = 1_000;
const STDIO_CALLS: u64 = 100_000;
const TIME_LIMIT: Duration = Duration::from_secs(20 * 60);

#[global_allocator]
static HEAP: peak_alloc::PeakAlloc = peak_alloc::PeakAlloc;

#[tokio::main]
async fn main() -> Result<()> {
    let divisor: NonZeroU64 = match std::env::args().nth(1).as_deref() {
        Some(server::HTTP) => return server::serve_http().await,
        Some(server::STDIO) => return server::serve_stdio().await,
        Some(divisor) => divisor.parse().context("usage: soak [DIVISOR], a whole number from 1")?,
        None => NonZeroU64::MIN,
    };
    let share = |count: u64| count.div_ceil(divisor.get());
    // The server inherits it. Many systems begin with 1,024 or 256.
    rlimit::increase_nofile_limit(4 * CONNECTIONS)?;
    let both = async {
        over_http::soak(share(HTTP_CALLS), share(CONNECTIONS)).await.context("over HTTP")?;
        over_stdio::soak(share(STDIO_CALLS)).await.context("over stdio")
    };
    timeout(TIME_LIMIT, both).await.with_context(|| format!("not done in {TIME_LIMIT:?}"))?
}
