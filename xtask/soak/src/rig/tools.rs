//! The tools that the rows call.

use std::{
    future::ready,
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
    time::Duration,
};

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use tokio::time::sleep;
use toolgrain_core::{Args, Context, Progress, Server, ServerBuilder, Tool, ToolError, ask::Form};

use super::message::{filler, unix_time};
use crate::server::{Echo, wait};

/// With these, the list of tools has some 25 KB, as that of a real server may.
const UNUSED_TOOLS: usize = 40;
const DESCRIPTION_BYTES: usize = 400;

static RUNNING: AtomicUsize = AtomicUsize::new(0);
static MOST_RUNNING: AtomicUsize = AtomicUsize::new(0);

pub(super) fn builder() -> ServerBuilder {
    let builder = Server::builder("soak", "1.0.0")
        .tool(Tool::new("echo", echo))
        .tool(Tool::new("large", large))
        .tool(Tool::new("slow", slow))
        .tool(Tool::new("most_running", || async { MOST_RUNNING.load(Relaxed).to_string() }))
        .tool(Tool::new("wait", wait))
        .tool(Tool::new("ask", ask))
        .tool(Tool::new("two_steps", two_steps))
        .tool(Tool::new("leave_work", leave_work))
        .tool(sum_tool());
    (0..UNUSED_TOOLS).fold(builder, |builder, number| {
        let tool = Tool::new(format!("unused_{number}"), echo);
        builder.tool(tool.description(filler(DESCRIPTION_BYTES)))
    })
}

async fn echo(Args(input): Args<Echo>) -> String {
    input.text
}

#[derive(Deserialize, JsonSchema)]
struct Large {
    bytes: usize,
}

async fn large(Args(input): Args<Large>) -> String {
    filler(input.bytes)
}

#[derive(Deserialize, JsonSchema)]
struct Slow {
    until_ms: u64,
    #[serde(default)]
    payload: Value,
}

async fn slow(Args(input): Args<Slow>) -> &'static str {
    MOST_RUNNING.fetch_max(RUNNING.fetch_add(1, Relaxed) + 1, Relaxed);
    sleep(Duration::from_millis(input.until_ms).saturating_sub(unix_time())).await;
    RUNNING.fetch_sub(1, Relaxed);
    drop(input.payload);
    "done"
}

#[derive(Deserialize, JsonSchema)]
struct Guest {
    name: String,
}

async fn ask(context: Context) -> Result<String, ToolError> {
    let answer = context.ask("guest", Form::<Guest>::new("Who is it?"))?;
    Ok(answer.accepted().map_or("nobody".into(), |guest| guest.name))
}

async fn two_steps(context: Context) -> &'static str {
    context.progress(Progress::new(1.0));
    sleep(Duration::from_secs(3)).await;
    context.progress(Progress::new(2.0));
    "done"
}

async fn leave_work() -> &'static str {
    tokio::task::spawn_blocking(|| std::thread::sleep(Duration::from_secs(300)));
    "left"
}

#[derive(Deserialize, JsonSchema)]
struct Sum {
    chain: Chain,
}

/// serde reads all of `l` before it finds that a link is no `A`, and then reads it again.
#[derive(Deserialize, JsonSchema)]
#[serde(untagged)]
enum Chain {
    A { l: Box<Chain>, a: u8 },
    B { l: Box<Chain>, b: u8 },
    N(u8),
}

impl Chain {
    fn sum(&self) -> u64 {
        match self {
            Self::A { l, a: number } | Self::B { l, b: number } => l.sum() + u64::from(*number),
            Self::N(number) => u64::from(*number),
        }
    }
}

/// Sums a [`Chain`]. If `build()` refuses that type, the tool says so instead.
fn sum_tool() -> Tool {
    let sum = || Tool::new("sum", |Args(input): Args<Sum>| ready(input.chain.sum().to_string()));
    match Server::builder("trial", "1.0.0").tool(sum()).build() {
        Ok(_) => sum(),
        Err(_) => Tool::new("sum", |_: Args<Value>| ready("`build()` refuses the type")),
    }
}
