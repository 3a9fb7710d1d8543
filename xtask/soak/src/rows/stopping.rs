//! Whatever its clients and handlers do, a server ends when it is told to.

use std::{
    iter::repeat_with,
    thread::available_parallelism,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail, ensure};
use futures_util::future::try_join_all;
use http::Version;
use serde_json::{Value, json};
use tokio::{io::AsyncWriteExt, net::TcpStream, time::sleep};
use toolgrain_core::adapter::Limits;

use crate::{
    connection::read_reply,
    rig::{
        Neighbour, Subject, in_time,
        message::{Outcome, call, excerpt, large, slow, text_of},
    },
};

/// For a server with no call to wait for.
const TIME_TO_END: Duration = Duration::from_secs(5);
/// For the neighbour to make a few calls.
const MOMENT: Duration = Duration::from_secs(1);

/// An untagged enum, 40 deep, that serde reads twice at each level. One call for each thread.
pub(super) async fn recursive_enum(subject: &mut Subject) -> Result<String> {
    let chain = (0..40).fold(json!(0), |chain, _| json!({ "l": chain, "b": 1 }));
    let sum = call("sum", json!({ "chain": chain }));
    let load = async {
        let calls = repeat_with(|| subject.reply_to(&sum)).take(available_parallelism()?.get());
        let replies = in_time(try_join_all(calls)).await?;
        sleep(MOMENT).await;
        Ok(replies)
    };
    let replies = subject.beside(Neighbour::Answered, load).await;
    let ended = subject.process.terminate(TIME_TO_END).await?;
    let reply = &replies.with_context(|| match ended {
        Some(_) => "the calls",
        None => "the server froze, and ignored SIGTERM",
    })?[0];
    ensure!(ended.is_some(), "the server ignored SIGTERM");
    let text = text_of(reply).with_context(|| format!("got {}", excerpt(reply)))?;
    Ok(format!("The reply: {:.120}", text.replace('\n', " ")))
}

/// `spawn_blocking` work outlives `serve`, and holds up the runtime's end.
pub(super) async fn leftover_work(subject: &mut Subject) -> Result<String> {
    let load = async {
        subject.expect(&call("leave_work", json!({})), Some("left")).await?;
        sleep(MOMENT).await;
        Ok(())
    };
    subject.beside(Neighbour::Answered, load).await?;
    for signal in ["first", "second"] {
        if subject.process.terminate(TIME_TO_END).await?.is_some() {
            return Ok(format!("The {signal} signal ended it"));
        }
    }
    bail!("the server ignored a second SIGTERM")
}

/// At shutdown one client stalls in a head and one in a result. A third still gets its reply.
pub(super) async fn stalled_client(subject: &mut Subject) -> Result<String> {
    let load = async {
        let mut in_head = TcpStream::connect(subject.address()?).await?;
        in_head.write_all(b"POST /mcp HTTP/1.1\r\n").await?;
        let mut in_result = subject.connect(Version::HTTP_11).await?;
        let unread = in_result.send_text(large(16 << 20).to_string()).await?.await?;
        sleep(MOMENT).await;
        Ok((in_head, in_result, unread))
    };
    let _stalled = subject.beside(Neighbour::Answered, load).await?;
    let mut patient = subject.connect(Version::HTTP_11).await?;
    let head = patient.send_text(slow(5 * MOMENT, Value::Null).to_string()).await?;
    sleep(2 * MOMENT).await;

    let Limits { shutdown_timeout, grace_period, .. } = Limits::default();
    let time = shutdown_timeout + 2 * grace_period + TIME_TO_END;
    let signalled = Instant::now();
    let (reply, ended) =
        tokio::try_join!(in_time(read_reply(head)), subject.process.terminate(time))?;
    Outcome::of(&reply, Some("done"))?.answered()?;
    let status = ended.with_context(|| format!("the server still ran {time:?} after SIGTERM"))?;
    ensure!(status.success(), "its shutdown failed");
    Ok(format!("It ended {} s after SIGTERM", signalled.elapsed().as_secs()))
}
