//! The stdio hello on rmcp, with no feature that it does not need.

use rmcp::handler::server::wrapper::Parameters;
use rmcp::{ServiceExt, schemars, tool, tool_router};

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Greet {
    /// Who to greet.
    name: String,
}

struct Hello;

#[tool_router(server_handler)]
impl Hello {
    #[tool(description = "Greet someone by name.")]
    fn greet(Parameters(input): Parameters<Greet>) -> String {
        format!("Hello, {}!", input.name)
    }
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    Hello.serve(rmcp::transport::stdio()).await?.waiting().await?;
    Ok(())
}
