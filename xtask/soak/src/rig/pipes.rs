//! A stdio client, which matches replies to requests by their ids.

use std::{collections::HashMap, sync::Arc, time::Duration};

use anyhow::{Context, Result, ensure};
use parking_lot::Mutex;
use serde_json::Value;
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader},
    process::{ChildStdin, ChildStdout},
    sync::{
        mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel},
        oneshot,
    },
    task::JoinSet,
    time::sleep,
};

use super::in_time;

type Waiting = Arc<Mutex<HashMap<Value, oneshot::Sender<Value>>>>;

pub(crate) struct Pipes {
    lines: UnboundedSender<String>,
    pauses: UnboundedSender<Duration>,
    waiting: Waiting,
    unasked: tokio::sync::Mutex<UnboundedReceiver<Value>>,
    _tasks: JoinSet<Result<()>>,
}

impl Pipes {
    pub(super) fn new(stdin: ChildStdin, stdout: ChildStdout) -> Self {
        let (lines, lines_to_write) = unbounded_channel();
        let (pauses, pauses_to_take) = unbounded_channel();
        let (found_unasked, unasked) = unbounded_channel();
        let waiting = Waiting::default();
        let mut tasks = JoinSet::new();
        tasks.spawn(write(stdin, lines_to_write));
        tasks.spawn(read(stdout, pauses_to_take, waiting.clone(), found_unasked));
        Self { lines, pauses, waiting, unasked: unasked.into(), _tasks: tasks }
    }

    /// Messages are written in order, as fast as the server reads them.
    pub(crate) fn send(&self, message: &Value) {
        // If the server is gone, the reply that never comes shows it.
        _ = self.lines.send(format!("{message}\n"));
    }

    /// Sends `request` at once, whether or not the reply is awaited.
    pub(crate) fn reply_to(&self, request: &Value) -> impl Future<Output = Result<Value>> + use<> {
        let (sender, reply) = oneshot::channel();
        self.waiting.lock().insert(request["id"].clone(), sender);
        self.send(request);
        async { Ok(reply.await?) }
    }

    /// The next message that is no awaited reply. It must have this method.
    pub(crate) async fn next(&self, method: &str) -> Result<Value> {
        let next = async { self.unasked.lock().await.recv().await.context("stdout has ended") };
        let message = in_time(next).await?;
        ensure!(message["method"] == method, "got {message}, and not {method}");
        Ok(message)
    }

    pub(crate) fn stop_reading_for(&self, time: Duration) {
        _ = self.pauses.send(time);
    }
}

async fn write(mut stdin: ChildStdin, mut lines: UnboundedReceiver<String>) -> Result<()> {
    while let Some(line) = lines.recv().await {
        stdin.write_all(line.as_bytes()).await?;
    }
    Ok(())
}

async fn read(
    stdout: ChildStdout,
    mut pauses: UnboundedReceiver<Duration>,
    waiting: Waiting,
    unasked: UnboundedSender<Value>,
) -> Result<()> {
    let mut lines = BufReader::new(stdout).lines();
    loop {
        let line = tokio::select! {
            biased;
            Some(time) = pauses.recv() => {
                sleep(time).await;
                continue;
            }
            line = lines.next_line() => line?.context("stdout has ended")?,
        };
        let message: Value = serde_json::from_str(&line)?;
        let is_reply = message["method"].is_null();
        match is_reply.then(|| waiting.lock().remove(&message["id"])).flatten() {
            Some(asker) => _ = asker.send(message),
            None => unasked.send(message)?,
        }
    }
}
