//! Replies that their clients take slowly, or never.

use std::{iter::repeat_with, time::Duration};

use anyhow::{Context, Result, bail, ensure};
use axum::body::Bytes;
use futures_util::{StreamExt, stream::FuturesUnordered};
use http::{StatusCode, Version};
use http_body_util::BodyExt;
use serde_json::{Value, json};
use tokio::{
    io::{self, AsyncReadExt, AsyncWriteExt, DuplexStream},
    net::TcpStream,
    time::{Instant, sleep, sleep_until},
};
use tokio_util::task::AbortOnDropHandle;

use crate::{
    connection::Connection,
    rig::{
        Neighbour, Subject, in_time,
        message::{Outcome, filler, large, request},
    },
};

const CONNECTIONS: usize = 12;
const BATCH_LEN: usize = 100;
/// A server may make requests wait for room, so not every reply need begin.
const TIME_TO_BEGIN: Duration = Duration::from_secs(10);
const TIME_UNREAD: Duration = Duration::from_secs(5);

const RESULT_BYTES: usize = 16 << 20;
/// Noticing that a client takes nothing can take `write_timeout` twice.
const PAST_WRITE_TIMEOUT: Duration = Duration::from_secs(70);
/// 32 kB a second.
const SIP_BYTES: usize = 3200;
const SIP_INTERVAL: Duration = Duration::from_millis(100);

/// 12 HTTP/2 connections, each with 200 batches of 100 `tools/list`.
pub(super) async fn lists(subject: &Subject) -> Result<String> {
    let batch = repeat_with(|| request("tools/list", json!({}))).take(BATCH_LEN).collect();
    let load = never_read(subject, Version::HTTP_2, 200, batch);
    subject.beside(Neighbour::AnsweredOrRefused, load).await
}

/// 12 batches of 100 calls with 1 MiB results.
pub(super) async fn results(subject: &Subject) -> Result<String> {
    let batch = repeat_with(|| large(1 << 20)).take(BATCH_LEN).collect();
    let load = never_read(subject, Version::HTTP_11, 1, batch);
    subject.beside(Neighbour::AnsweredOrRefused, load).await
}

async fn never_read(
    subject: &Subject,
    version: Version,
    batches_each: usize,
    batch: Value,
) -> Result<String> {
    let batch = Bytes::from(batch.to_string());
    let (mut connections, mut heads) = (Vec::new(), FuturesUnordered::new());
    for _ in 0..CONNECTIONS {
        let mut connection = subject.connect(version).await?;
        for _ in 0..batches_each {
            heads.push(connection.send_text(batch.clone()).await?);
        }
        connections.push(connection);
    }
    let responses: Vec<_> = heads.by_ref().take_until(sleep(TIME_TO_BEGIN)).collect().await;
    sleep(TIME_UNREAD).await;

    let (mut begun, mut refused) = (0, 0);
    for response in responses {
        match response.context("a batch")?.status() {
            StatusCode::OK => begun += 1,
            StatusCode::SERVICE_UNAVAILABLE => refused += 1,
            status => bail!("a batch got {status}"),
        }
    }
    ensure!(begun + heads.len() > 0, "every batch was refused");
    Ok(format!("{begun} replies began, {refused} batches were refused, {} waited", heads.len()))
}

/// A result whose client takes nothing must be dropped.
pub(super) async fn abandoned(subject: &Subject, version: Version) -> Result<String> {
    let load = async {
        let mut connection = subject.connect(version).await?;
        let response = connection.send_text(large(RESULT_BYTES).to_string()).await?.await?;
        ensure!(response.status() == StatusCode::OK, "the call got {}", response.status());
        sleep(PAST_WRITE_TIMEOUT).await;
        let is_whole = in_time(async { Ok(response.into_body().collect().await.is_ok()) }).await?;
        ensure!(!is_whole, "the server kept the unread result for {PAST_WRITE_TIMEOUT:?}");
        Ok("The result was dropped".into())
    };
    subject.beside(Neighbour::Answered, load).await
}

/// A result whose client reads steadily must arrive whole.
pub(super) async fn slowly(subject: &Subject, version: Version) -> Result<String> {
    let load = async {
        let address = subject.address()?;
        let (near_end, far_end) = io::duplex(SIP_BYTES);
        let link = slow_link(far_end, TcpStream::connect(address).await?);
        let _link = AbortOnDropHandle::new(tokio::spawn(link));
        let mut connection = Connection::over(near_end, address, version).await?;
        let reply = connection.reply_to(&large(RESULT_BYTES)).await;
        let reply = reply.context("the result was cut off")?;
        Outcome::of(&reply, Some(&filler(RESULT_BYTES)))?.answered()?;
        Ok("The result came whole".into())
    };
    subject.beside(Neighbour::Answered, load).await
}

/// Brings the server's bytes at 32 kB/s. Once any timeout would have struck, it speeds up.
async fn slow_link(client: DuplexStream, server: TcpStream) -> io::Result<()> {
    let (mut from_client, mut to_client) = io::split(client);
    let (mut from_server, mut to_server) = server.into_split();
    let down = async {
        let (mut next_sip, end) = (Instant::now(), Instant::now() + PAST_WRITE_TIMEOUT);
        while next_sip < end {
            io::copy(&mut (&mut from_server).take(SIP_BYTES as u64), &mut to_client).await?;
            next_sip += SIP_INTERVAL;
            sleep_until(next_sip).await;
        }
        io::copy(&mut from_server, &mut to_client).await?;
        to_client.shutdown().await
    };
    tokio::try_join!(down, io::copy(&mut from_client, &mut to_server)).map(drop)
}
