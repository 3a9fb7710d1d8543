//! The HTTP hello on rmcp, with no feature that it does not need.

use rmcp::handler::server::wrapper::Parameters;
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use rmcp::{schemars, tool, tool_router};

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
    let config = StreamableHttpServerConfig::default().with_legacy_session_mode(false);
    let mcp =
        StreamableHttpService::new(|| Ok(Hello), NeverSessionManager::default().into(), config);
    let listener = tokio::net::TcpListener::bind("127.0.0.1:3000").await?;
    Ok(axum::serve(listener, axum::Router::new().route_service("/mcp", mcp)).await?)
}
