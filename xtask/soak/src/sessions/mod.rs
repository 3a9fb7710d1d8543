//! Clients that begin a session and then vanish, whatever they have open.

mod client;

use std::{net::SocketAddr, ops::Range, time::Instant};

use anyhow::{Context, Result, ensure};
use serde_json::json;
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    task::JoinSet,
};

use self::client::Session;
use crate::{
    connection::Connection,
    level::{Heard, Level},
    over_http::HEAP_SLACK_BYTES,
    server,
};

/// A subscription stays in the store for two hours, so its session may leave this much behind.
const STORED_SESSION_BYTES: usize = 1024;

/// What a session has done when its client leaves.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    Handshake,
    FinishedCall,
    OpenStream,
    RunningCall,
    OpenQuestion,
    Subscription,
}

const UNSTORED: [Kind; 5] =
    [Kind::Handshake, Kind::FinishedCall, Kind::OpenStream, Kind::RunningCall, Kind::OpenQuestion];

pub(crate) async fn soak(sessions: u64, clients: u64) -> Result<()> {
    abandon(sessions, clients, &UNSTORED).await?;
    abandon(sessions.div_ceil(10), clients, &[Kind::Subscription]).await
}

/// The kinds take turns, on a new server.
async fn abandon(sessions: u64, clients: u64, kinds: &'static [Kind]) -> Result<()> {
    let mut child = server::spawn(&[server::SESSIONS])?;
    let mut stdout = BufReader::new(child.stdout.take().context("no stdout")?).lines();
    let address: SocketAddr = stdout.next_line().await?.context("no address")?.parse()?;
    let probe = async || {
        let mut connection = Connection::open(address, http::Version::HTTP_11).await?;
        Level::of(&Session::begin(&mut connection).await?.call("level", json!({})).await?)
    };
    let before = probe().await?;

    let started = Instant::now();
    let share = |client: u64| sessions * client / clients..sessions * (client + 1) / clients;
    let mut running: JoinSet<_> =
        (0..clients).map(|client| run_client(address, share(client), kinds)).collect();
    let mut left = Vec::new();
    while let Some(finished) = running.join_next().await {
        left.extend(finished??);
    }
    let count = |kind: Kind| left.iter().filter(|it| **it == kind).count();
    let counts: Vec<_> = kinds.iter().map(|kind| (kind, count(*kind))).collect();
    println!("Abandoned sessions, {clients} at a time, {:.1?}", started.elapsed());
    println!("  {} sessions, none wrong: {counts:?}", left.len());

    let heard = Heard { cancelled: count(Kind::RunningCall) as u64, reported: 0 };
    let slack = HEAP_SLACK_BYTES + count(Kind::Subscription) * STORED_SESSION_BYTES;
    before.await_return(heard, slack, probe).await?;
    let status = child.wait().await?;
    ensure!(status.success(), "the server ended with {status}");
    Ok(())
}

async fn run_client(address: SocketAddr, numbers: Range<u64>, kinds: &[Kind]) -> Result<Vec<Kind>> {
    let mut left = Vec::new();
    for number in numbers {
        let kind = kinds[number as usize % kinds.len()];
        visit(address, number, kind)
            .await
            .with_context(|| format!("session {number}, {kind:?}"))?;
        left.push(kind);
    }
    Ok(left)
}

/// Ends by dropping its connections, with no word to the server.
async fn visit(address: SocketAddr, number: u64, kind: Kind) -> Result<()> {
    let mut connection = Connection::open(address, http::Version::HTTP_11).await?;
    let mut session = Session::begin(&mut connection).await?;
    match kind {
        Kind::Handshake => {}
        Kind::FinishedCall => {
            let text = number.to_string();
            let reply = session.call("echo", json!({ "text": text })).await?;
            ensure!(reply["result"]["content"][0]["text"] == text, "got {reply}");
        }
        Kind::OpenStream => _ = session.listen().await?,
        Kind::RunningCall => {
            let call = json!({ "name": "wait", "_meta": { "progressToken": number } });
            let first = session.stream("tools/call", call).await?.next().await?;
            ensure!(first["params"]["progressToken"] == number, "got {first}");
        }
        Kind::OpenQuestion => {
            let first =
                session.stream("tools/call", json!({ "name": "ask" })).await?.next().await?;
            ensure!(first["method"] == "elicitation/create", "got {first}");
        }
        Kind::Subscription => {
            let uri = format!("notes://{number}");
            let mut second = Connection::open(address, http::Version::HTTP_11).await?;
            let mut notices = session.on(&mut second).listen().await?;
            session.request("resources/subscribe", json!({ "uri": uri })).await?;
            session.call("touch", json!({ "text": uri })).await?;
            let notice = notices.next().await?;
            let is_update = notice["method"] == "notifications/resources/updated";
            ensure!(is_update && notice["params"]["uri"] == uri, "got {notice}");
        }
    }
    Ok(())
}
