//! What the rows run on: a server in a child process, its clients, and a well-behaved neighbour.

pub(crate) mod message;
mod neighbour;
mod pipes;
mod process;
mod provider;
mod serve;
mod subject;
mod tools;

use std::time::Duration;

use anyhow::{Context, Result};

pub(crate) use self::{
    neighbour::Neighbour,
    pipes::Pipes,
    serve::{Mount, SERVE, serve},
    subject::Subject,
};

/// After this long, a reply counts as lost.
const PATIENCE: Duration = Duration::from_secs(20);

pub(crate) async fn in_time<T>(reply: impl Future<Output = Result<T>>) -> Result<T> {
    let reply = tokio::time::timeout(PATIENCE, reply).await;
    reply.ok().with_context(|| format!("no reply in {PATIENCE:?}"))?
}
