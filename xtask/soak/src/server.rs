//! The server of the mixed calls and of the sessions, with default limits. It is this program
//! again, in a child process.

use std::{
    io,
    process::Stdio,
    sync::atomic::{AtomicU64, Ordering::Relaxed},
    time::Duration,
};

use anyhow::Result;
use schemars::JsonSchema;
use serde::Deserialize;
use tokio::process::{Child, Command};
use toolgrain_axum::HttpListener;
use toolgrain_core::{
    Args, Context, Notifier, Progress, Resource, Server, ServerBuilder, Structured, Tool,
    ToolError, ask::Form,
};

use crate::{HEAP, level::Level};

pub(crate) const HTTP: &str = "--serve-http";
pub(crate) const SESSIONS: &str = "--serve-sessions";
pub(crate) const STDIO: &str = "--serve-stdio";

const ANY_PORT: &str = "127.0.0.1:0";

static CANCELLED: AtomicU64 = AtomicU64::new(0);
static REPORTED: AtomicU64 = AtomicU64::new(0);

/// Starts the server that `arguments` name, such as [`HTTP`]. Each exits when its stdin ends.
pub(crate) fn spawn(arguments: &[&str]) -> io::Result<Child> {
    let mut command = Command::new(std::env::current_exe()?);
    command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).kill_on_drop(true).spawn()
}

pub(crate) async fn serve_http() -> Result<()> {
    listen(builder().build()?, HttpListener::bind(ANY_PORT).await?).await
}

pub(crate) async fn serve_sessions() -> Result<()> {
    let note = Resource::template("notes://{text}", "note", echo).subscribable();
    let server = builder()
        .tool(Tool::new("ask", ask))
        .tool(Tool::new("touch", touch))
        .resource(note)
        .build()?;
    listen(server, HttpListener::bind(ANY_PORT).await?.configure(|mcp| mcp.sessions())).await
}

async fn listen(server: Server, listener: HttpListener) -> Result<()> {
    let address = listener.local_addr();
    let handle = toolgrain_transport::listen(server, listener).await?;
    // Only now, so that the first level counts all of the listener's tasks.
    println!("{address}");
    tokio::task::spawn_blocking(|| io::copy(&mut io::stdin(), &mut io::sink())).await??;
    handle.close();
    handle.closed().await;
    Ok(())
}

pub(crate) async fn serve_stdio() -> Result<()> {
    Ok(toolgrain_stdio::serve(builder().build()?).await?)
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Echo {
    pub(crate) text: String,
}

#[derive(Deserialize, JsonSchema)]
struct Double {
    number: u64,
}

async fn echo(Args(input): Args<Echo>) -> String {
    input.text
}

async fn ask(context: Context) -> Result<(), ToolError> {
    _ = context.ask("text", Form::<Echo>::new("Is anybody there?"))?;
    Ok(())
}

async fn touch(Args(uri): Args<Echo>, notifier: Notifier) {
    notifier.resource_updated(uri.text);
}

async fn double(context: Context, Args(input): Args<Double>) -> String {
    context.progress(Progress::new(1.0));
    tokio::time::sleep(Duration::from_millis(input.number % 3)).await;
    (input.number * 2).to_string()
}

async fn fail() -> Result<(), ToolError> {
    Err(io::Error::other("on purpose"))?
}

/// Unwinds as `panic!` does, with nothing printed.
async fn panic() {
    std::panic::resume_unwind(Box::new("on purpose"));
}

/// Reports that it runs, and returns only when it is cancelled.
pub(crate) async fn wait(context: Context) {
    context.progress(Progress::new(1.0));
    context.cancelled().await;
    CANCELLED.fetch_add(1, Relaxed);
}

async fn level() -> Structured<Level> {
    Structured(Level {
        heap_bytes: HEAP.current_usage(),
        peak_heap_bytes: HEAP.peak_usage(),
        tasks: tokio::runtime::Handle::current().metrics().num_alive_tasks(),
        cancelled: CANCELLED.load(Relaxed),
        reported: REPORTED.load(Relaxed),
    })
}

fn builder() -> ServerBuilder {
    Server::builder("soak", "1.0.0")
        .tool(Tool::new("echo", echo))
        .tool(Tool::new("double", double))
        .tool(Tool::new("fail", fail))
        .tool(Tool::new("panic", panic))
        .tool(Tool::new("wait", wait))
        .tool(Tool::new("level", level))
        .on_error(|_| _ = REPORTED.fetch_add(1, Relaxed))
}
