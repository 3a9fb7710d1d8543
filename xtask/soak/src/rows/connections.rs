//! Connections that the managed listener must keep open, and those that it may close.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use futures_util::{StreamExt, TryStreamExt, stream};
use http::Version;
use serde_json::Value;
use tokio::time::sleep;

use crate::{
    connection::Connection,
    rig::{
        Neighbour, Subject, in_time,
        message::{Outcome, ping, slow},
    },
};

/// Past twice the `header_timeout`, which must not count as an idle limit.
const QUIET: Duration = Duration::from_secs(23);
/// A hundred more than `max_connections`.
const IDLE_CONNECTIONS: usize = 10_100;

/// A 23 s call over HTTP/2.
pub(super) async fn long_call(subject: &Subject) -> Result<String> {
    let load = async {
        let mut connection = subject.connect(Version::HTTP_2).await?;
        let reply = connection.reply_to(&slow(QUIET, Value::Null)).await?;
        Outcome::of(&reply, Some("done"))?.answered()?;
        // This client outlives a GOAWAY, but can then send nothing more.
        use_once(&mut connection).await.context("the server sent GOAWAY during the call")?;
        Ok("Answered, with no GOAWAY".into())
    };
    subject.beside(Neighbour::Answered, load).await
}

/// A proxy uses its connections again after a while.
pub(super) async fn reused(subject: &Subject) -> Result<String> {
    let reuse = async |version| {
        let mut connection = subject.connect(version).await?;
        use_once(&mut connection).await?;
        sleep(QUIET).await;
        use_once(&mut connection).await.with_context(|| format!("{version:?} after {QUIET:?}"))
    };
    let load = async { tokio::try_join!(reuse(Version::HTTP_11), reuse(Version::HTTP_2)) };
    subject.beside(Neighbour::Answered, load).await?;
    Ok(format!("Open after {QUIET:?}"))
}

/// At `max_connections`, the idlest connection gives way to a new one, and no other does.
pub(super) async fn idle(subject: &Subject) -> Result<String> {
    let load = async {
        let open_one = async |_| {
            let mut connection = subject.connect(Version::HTTP_11).await?;
            use_once(&mut connection).await.map(|()| connection)
        };
        let connections = stream::iter(0..IDLE_CONNECTIONS).map(open_one).buffered(16);
        let mut open: Vec<_> = connections.try_collect().await.context("a new connection")?;
        sleep(Duration::from_secs(11)).await;
        ensure!(use_once(&mut open[0]).await.is_err(), "the idlest connection is still open");
        let middle = &mut open[IDLE_CONNECTIONS / 2];
        use_once(middle).await.context("a connection that did not have to give way")?;
        Ok(format!("{IDLE_CONNECTIONS} connections were served"))
    };
    subject.beside(Neighbour::Answered, load).await
}

async fn use_once(connection: &mut Connection) -> Result<()> {
    Outcome::of(&in_time(connection.reply_to(&ping())).await?, None)?.answered().map(drop)
}
