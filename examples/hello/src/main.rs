//! The smallest server: one tool, over HTTP.

use schemars::JsonSchema;
use serde::Deserialize;
use toolgrain_axum::HttpListener;
use toolgrain_core::{Args, BoxError, Server, Tool};

#[derive(Deserialize, JsonSchema)]
struct Greet {
    /// Who to greet.
    name: String,
}

async fn greet(Args(input): Args<Greet>) -> String {
    format!("Hello, {}!", input.name)
}

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    let server = Server::builder("hello", "1.0.0")
        .tool(Tool::new("greet", greet).description("Greet someone by name."))
        .build()?;

    let address = std::env::args().nth(1).unwrap_or("127.0.0.1:3000".into());
    let listener = HttpListener::bind(address).await?;
    println!("Listening on http://{}/mcp", listener.local_addr());
    Ok(listener.serve(server).await?)
}
