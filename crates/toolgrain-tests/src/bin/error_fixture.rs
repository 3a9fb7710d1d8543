//! Fails one call with a hidden error, and prints what the client got. It begins when its input
//! ends. With the argument `subscriber`, it first installs one that logs to stdout.

use std::io::{Read, stdin};

use serde_json::json;
use toolgrain_core::{BoxError, Server, Tool, ToolError, testing::Client};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), BoxError> {
    if std::env::args().any(|argument| argument == "subscriber") {
        tracing_subscriber::fmt().with_ansi(false).init();
    }
    stdin().read_to_end(&mut Vec::new())?;
    let save = || async { Err::<(), ToolError>("disk\nfull".into()) };
    let server = Server::builder("fixture", "1.0.0").tool(Tool::new("save", save)).build()?;
    println!("{}", Client::new(server).call("save", json!({})).await?.text());
    Ok(())
}
