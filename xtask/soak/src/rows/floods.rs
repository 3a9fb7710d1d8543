//! More requests, or costlier ones, than a server has room for.

use std::{convert::Infallible, time::Duration};

use anyhow::{Context, Result, ensure};
use axum::body::{Body, Bytes};
use futures_util::{StreamExt, future::try_join_all, stream};
use http::{Version, header};
use serde_json::{Value, json};
use tokio::{
    task::JoinSet,
    time::{interval, sleep, timeout},
};
use toolgrain_core::adapter::Limits;

use crate::{
    connection::{Connection, Head, read_reply},
    rig::{
        Neighbour, Subject,
        message::{Outcome, Outcomes, call, slow, text_of},
    },
};

/// Long enough for all of a row's calls to arrive while the first still runs.
const SLOW: Duration = Duration::from_secs(10);
/// The requests that an HTTP/2 connection may have at once.
const STREAMS: usize = 200;
/// Above the default of `max_running_calls`, and far below the calls that are sent.
const MOST_RUNNING: usize = 2048;

/// Eight 4 MiB calls to a slow tool, of `[{"a":0},…]` into a `Value`.
pub(super) async fn tiny_values(subject: &Subject) -> Result<String> {
    const ITEM: &str = r#"{"a":0}"#;
    let count = (Limits::default().max_message_bytes - 1024) / (ITEM.len() + 1);
    let items = format!("[{}]", vec![ITEM; count].join(","));
    // As text, since the tree would cost this process what it costs the server.
    let call = slow(SLOW, json!("items")).to_string().replace(r#""items""#, &items);
    let load = slow_calls_of(subject, 8, 1, call.into());
    Ok(subject.beside(Neighbour::AnsweredOrRefused, load).await?.to_string())
}

/// 5,000 slow calls at once.
pub(super) async fn slow_calls(subject: &Subject) -> Result<String> {
    let slow_call = slow(SLOW, Value::Null).to_string();
    let load = slow_calls_of(subject, 25, STREAMS, slow_call.into());
    let outcomes = subject.beside(Neighbour::AnsweredOrRefused, load).await?;
    let reply = subject.reply_to(&call("most_running", json!({}))).await?;
    let most: usize = text_of(&reply).context("no count of running calls")?.parse()?;
    ensure!((1..=MOST_RUNNING).contains(&most), "{most} calls ran at once");
    Ok(format!("{outcomes}; {most} ran at once"))
}

/// Over HTTP/2, where a refusal reaches a client that is still sending.
async fn slow_calls_of(
    subject: &Subject,
    connections: usize,
    calls_each: usize,
    call: Bytes,
) -> Result<Outcomes> {
    let (mut open, mut replies) = (Vec::new(), Vec::new());
    for _ in 0..connections {
        let mut connection = subject.connect(Version::HTTP_2).await?;
        for _ in 0..calls_each {
            replies.push(read_reply(connection.send_text(call.clone()).await?));
        }
        open.push(connection);
    }
    let replies = try_join_all(replies).await.context("a slow call")?;
    replies.iter().map(|reply| Outcome::of(reply, Some("done"))).collect()
}

/// Uploads that stop one byte short, on 68 connections. Ever smaller ones fill each gap that the
/// larger ones leave in `max_held_bytes`.
pub(super) async fn stalled_uploads(subject: &Subject) -> Result<String> {
    let largest = Limits::default().max_message_bytes;
    let waves = [
        (56, Version::HTTP_11, vec![largest]),
        (11, Version::HTTP_2, vec![16 << 10; STREAMS]),
        (1, Version::HTTP_2, [[512; STREAMS / 2], [16; STREAMS / 2]].concat()),
    ];
    let spaces = Bytes::from(" ".repeat(largest));
    let load = async {
        let (mut open, mut uploads) = (Vec::new(), Vec::new());
        for (connections, version, lengths) in waves {
            for _ in 0..connections {
                let mut connection = subject.connect(version).await?;
                for length in &lengths {
                    uploads.push(stall(&mut connection, spaces.slice(..*length)).await?);
                }
                open.push(connection);
            }
            sleep(Duration::from_secs(3)).await;
        }
        Ok(format!("{} uploads stalled", uploads.len()))
    };
    subject.beside(Neighbour::Answered, load).await
}

async fn stall(connection: &mut Connection, body: Bytes) -> Result<Head> {
    let request = connection.post().header(header::CONTENT_LENGTH, body.len());
    let pieces = stream::iter([Ok::<_, Infallible>(body.slice(1..))]).chain(stream::pending());
    connection.send(request.body(Body::from_stream(pieces))?).await
}

/// Made-up opaque tokens, 700 a second for 15 seconds, from senders that leave.
pub(super) async fn made_up_tokens(subject: &Subject) -> Result<String> {
    const PER_SECOND: u32 = 700;
    const TOKENS: u32 = 15 * PER_SECOND;
    const STAY: Duration = Duration::from_millis(50);
    let address = subject.address()?;
    let send = move |number: u32| async move {
        let mut connection = Connection::open(address, Version::HTTP_11).await?;
        let token = format!("Bearer made-up-{number}");
        let request = connection.post().header(header::AUTHORIZATION, token);
        let request = request.body(call("most_running", json!({})).to_string().into())?;
        if let Ok(response) = timeout(STAY, connection.send(request).await?).await {
            ensure!(!response?.status().is_success(), "a made-up token was accepted");
        }
        Ok(())
    };
    let load = async {
        let (mut senders, mut turns) =
            (JoinSet::new(), interval(Duration::from_secs(1) / PER_SECOND));
        for number in 0..TOKENS {
            turns.tick().await;
            senders.spawn(send(number));
        }
        senders.join_all().await.into_iter().collect::<Result<()>>()?;
        Ok(format!("{TOKENS} tokens were sent"))
    };
    subject.beside(Neighbour::Answered, load).await
}
