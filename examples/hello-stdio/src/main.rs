//! One tool, over stdio: the client starts this program and talks to it through its pipes.

use schemars::JsonSchema;
use serde::Deserialize;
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
    let server = Server::builder("hello-stdio", "1.0.0")
        .tool(Tool::new("greet", greet).description("Greet someone by name."))
        .build()?;

    Ok(toolgrain_stdio::serve(server).await?)
}
