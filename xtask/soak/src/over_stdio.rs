//! Calls written as fast as the server takes them, and replies read more slowly than it writes.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader, BufWriter, Lines},
    process::{ChildStdin, ChildStdout},
    time::{sleep, timeout},
};

use crate::{
    level::{Heard, Level},
    script::{Call, Kind, Tally},
    server,
};

/// At most 5,000 replies a second.
const REPLIES_BETWEEN_PAUSES: u64 = 100;
const PAUSE: Duration = Duration::from_millis(20);
/// After this long with no message, the missing replies count as lost.
const PATIENCE: Duration = Duration::from_secs(60);
/// The connection stays open, and keeps a line buffer that fits its longer lines.
const HEAP_SLACK_BYTES: usize = 1 << 20;

type Replies = Lines<BufReader<ChildStdout>>;

pub(crate) async fn soak(calls: u64) -> Result<()> {
    let mut child = server::spawn(&[server::STDIO])?;
    let mut stdin = BufWriter::new(child.stdin.take().context("no stdin")?);
    let mut stdout = BufReader::new(child.stdout.take().context("no stdout")?).lines();
    let before = probe(&mut stdin, &mut stdout).await?;

    let started = Instant::now();
    let ((), tally) =
        tokio::try_join!(write(&mut stdin, (0..calls).map(call)), read_slowly(&mut stdout, calls))?;
    println!("stdio, pipelined to a slow reader, {:.1?}\n  {tally}", started.elapsed());

    let probe = async || probe(&mut stdin, &mut stdout).await;
    before.await_return(Heard::of(&tally), HEAP_SLACK_BYTES, probe).await?;
    drop(stdin);
    ensure!(stdout.next_line().await?.is_none(), "there is a reply too many");
    let status = child.wait().await?;
    ensure!(status.success(), "the server ended with {status}");
    Ok(())
}

fn call(id: u64) -> Call {
    Call::numbered(id, id, Kind::ANSWERED)
}

async fn probe(stdin: &mut BufWriter<ChildStdin>, stdout: &mut Replies) -> Result<Level> {
    write(stdin, [Call::level()]).await?;
    Level::of(&read(stdout).await?)
}

async fn write(
    stdin: &mut BufWriter<ChildStdin>,
    calls: impl IntoIterator<Item = Call>,
) -> Result<()> {
    for call in calls {
        stdin.write_all((call.text() + "\n").as_bytes()).await?;
    }
    Ok(stdin.flush().await?)
}

async fn read(stdout: &mut Replies) -> Result<Value> {
    let line = timeout(PATIENCE, stdout.next_line()).await.context("the server is silent")??;
    Ok(serde_json::from_str(&line.context("stdout has ended")?)?)
}

async fn read_slowly(stdout: &mut Replies, calls: u64) -> Result<Tally> {
    let (mut tally, mut is_answered) = (Tally::default(), vec![false; calls as usize]);
    let mut answered = 0;
    while answered < calls {
        let message = read(stdout).await.with_context(|| format!("after {answered} replies"))?;
        let is_progress = message["method"] == "notifications/progress";
        let id = if is_progress { &message["params"]["progressToken"] } else { &message["id"] };
        let id = id.as_u64().filter(|id| is_answered.get(*id as usize) == Some(&false));
        let id = id.with_context(|| format!("no call in flight has {message}"))?;
        if is_progress {
            continue;
        }
        let call = call(id);
        call.check(&message)?;
        tally.count(call.kind);
        is_answered[id as usize] = true;
        answered += 1;
        if answered % REPLIES_BETWEEN_PAUSES == 0 {
            sleep(PAUSE).await;
        }
    }
    Ok(tally)
}
