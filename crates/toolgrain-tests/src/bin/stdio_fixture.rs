//! A stdio server for the tests that need a real process.

use std::{process::Command, time::Duration};

use schemars::JsonSchema;
use serde::Deserialize;
use toolgrain_core::{
    Args, Auth, BoxError, Context, Identity, Progress, Server, Tool, ToolError, VerifyError,
    ask::{Answer, Roots},
    verifier_fn,
};
use toolgrain_stdio::StdioTransport;

#[derive(Deserialize, JsonSchema)]
struct Echo {
    text: String,
}

async fn slow() -> &'static str {
    tokio::time::sleep(Duration::from_millis(100)).await;
    "slow"
}

/// Its progress shows that it runs, and its line on stderr that it had its grace period.
async fn wait(context: Context) {
    context.progress(Progress::new(1.0));
    context.cancelled().await;
    tokio::time::sleep(Duration::from_millis(10)).await;
    eprintln!("cleaned up");
}

async fn ask(context: Context) -> Result<&'static str, ToolError> {
    Ok(match context.ask("roots", Roots)? {
        Answer::Accepted(_) => "accepted",
        Answer::Declined => "declined",
        Answer::Cancelled => "cancelled",
    })
}

/// The child inherits all three streams, and would copy the protocol's input until it ends.
async fn noisy() -> Result<String, ToolError> {
    println!("from println");
    let status = Command::new("sh").args(["-c", "cat; echo from a child"]).status()?;
    Ok(status.success().to_string())
}

async fn take_again() -> Result<(), ToolError> {
    StdioTransport::process().map(drop).map_err(|error| ToolError::new(error.to_string()))
}

/// Leaves blocking work behind, which the runtime waits for when it shuts down.
async fn linger() -> &'static str {
    let task = tokio::spawn(std::future::pending::<()>());
    tokio::task::spawn_blocking(move || {
        while !task.is_finished() {
            std::thread::sleep(Duration::from_millis(10));
        }
        // The runtime's other tasks are dropped beside that one.
        std::thread::sleep(Duration::from_millis(500));
        eprintln!("the runtime is gone");
        std::thread::sleep(Duration::from_secs(600));
    });
    "started"
}

async fn panic() {
    panic!("a secret");
}

async fn serve_protected(user: &str) -> Result<(), BoxError> {
    let nobody = verifier_fn(|_| async { Err(VerifyError::Invalid("it is unknown")) });
    let whoami = |caller: Identity| async move { caller.subject().to_owned() };
    let server = Server::builder("fixture", "1.0.0")
        .auth(Auth::new("https://mcp.example.com/mcp", nobody))
        .tool(Tool::new("whoami", whoami))
        .build()?;
    Ok(toolgrain_stdio::serve_as(server, Identity::new(user)).await?)
}

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    if let [_, option, user] = &std::env::args().collect::<Vec<_>>()[..]
        && option == "as"
    {
        return serve_protected(user).await;
    }
    let server = Server::builder("fixture", "1.0.0")
        .tool(Tool::new("echo", |Args(input): Args<Echo>| async { input.text }))
        .tool(Tool::new("slow", slow))
        .tool(Tool::new("wait", wait))
        .tool(Tool::new("ask", ask))
        .tool(Tool::new("noisy", noisy))
        .tool(Tool::new("take_again", take_again))
        .tool(Tool::new("linger", linger))
        .tool(Tool::new("panic", panic))
        .build()?;
    Ok(toolgrain_stdio::serve(server).await?)
}
