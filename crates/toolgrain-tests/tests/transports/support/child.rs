//! The fixture program, as a host runs it.

use std::process::{Output, Stdio};

use serde_json::Value;
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    process::{Child, ChildStdin, ChildStdout, Command},
};

use super::{in_time, wire};

/// All three streams are pipes.
pub(crate) fn command() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_stdio_fixture"));
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
    command
}

/// Waits for an exit with 0, and gives stderr.
pub(crate) async fn success(child: Child) -> String {
    let Output { status, stderr, .. } = in_time(child.wait_with_output()).await.unwrap();
    let stderr = String::from_utf8(stderr).unwrap();
    assert!(status.success(), "{status}: {stderr}");
    stderr
}

pub(crate) struct Host {
    pub(crate) child: Child,
    pub(crate) stdin: ChildStdin,
    pub(crate) stdout: BufReader<ChildStdout>,
}

impl Host {
    pub(crate) fn start() -> Self {
        Self::of(&mut command())
    }

    pub(crate) fn of(command: &mut Command) -> Self {
        let mut child = command.spawn().unwrap();
        let (stdin, stdout) = (child.stdin.take().unwrap(), child.stdout.take().unwrap());
        Self { child, stdin, stdout: BufReader::new(stdout) }
    }

    pub(crate) async fn write(&mut self, bytes: impl AsRef<[u8]>) {
        in_time(self.stdin.write_all(bytes.as_ref())).await.unwrap();
    }

    pub(crate) async fn receive(&mut self) -> Value {
        let mut line = String::new();
        in_time(self.stdout.read_line(&mut line)).await.unwrap();
        serde_json::from_str(&line).expect(&line)
    }

    pub(crate) async fn exchange(&mut self, message: Value) -> Value {
        self.write(wire::lines([message])).await;
        self.receive().await
    }

    /// Writes `input`, closes stdin, and expects an exit with 0. Gives the rest of stdout, and stderr.
    pub(crate) async fn finish(self, input: impl AsRef<[u8]>) -> (Vec<Value>, String) {
        let Self { child, mut stdin, mut stdout } = self;
        let mut output = Vec::new();
        let write = async move { stdin.write_all(input.as_ref()).await };
        in_time(async { tokio::try_join!(write, stdout.read_to_end(&mut output)) }).await.unwrap();
        (wire::parse_lines(&output), success(child).await)
    }
}
