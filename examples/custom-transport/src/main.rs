//! A transport of your own: MCP over WebSocket, with a fork of the server for each client.

mod transport;

use axum::{
    Router,
    extract::{State, WebSocketUpgrade},
    http::{HeaderMap, StatusCode, header::ORIGIN},
    response::{IntoResponse, Response},
    routing::get,
};
use schemars::JsonSchema;
use serde::Deserialize;
use tokio::net::TcpListener;
use toolgrain_core::{Args, BoxError, Server, Tool};
use toolgrain_transport::connect;

use transport::WebSocketTransport;

/// The sites whose pages may connect, such as `https://app.example.com`. A browser lets any page
/// open a WebSocket to any server, but always names that page's origin. Other clients send none.
const ALLOWED_ORIGINS: &[&str] = &[];

#[derive(Deserialize, JsonSchema)]
struct Greet {
    /// Who to greet.
    name: String,
}

async fn greet(Args(input): Args<Greet>) -> String {
    format!("Hello, {}!", input.name)
}

async fn accept(
    State(server): State<Server>,
    headers: HeaderMap,
    upgrade: WebSocketUpgrade,
) -> Response {
    let mut origins = headers.get_all(ORIGIN).iter();
    if !origins.all(|origin| ALLOWED_ORIGINS.iter().any(|allowed| origin == allowed)) {
        return (StatusCode::FORBIDDEN, "This origin may not connect.").into_response();
    }

    let limit = server.limits().max_message_bytes;
    let upgrade = upgrade.protocols(["mcp"]).max_frame_size(limit).max_message_size(limit);
    upgrade.on_upgrade(async move |socket| {
        // A server has one transport and closes with it, so each client gets its own.
        if let Err(error) = connect(server.fork(), WebSocketTransport::new(socket)).await {
            eprintln!("Cannot serve a client: {error}");
        }
    })
}

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    let server = Server::builder("custom-transport", "1.0.0")
        .tool(Tool::new("greet", greet).description("Greet someone by name."))
        .build()?;
    let app = Router::new().route("/mcp", get(accept)).with_state(server);

    let address = std::env::args().nth(1).unwrap_or("127.0.0.1:3000".into());
    let listener = TcpListener::bind(address).await?;
    println!("Listening on ws://{}/mcp", listener.local_addr()?);
    Ok(axum::serve(listener, app).await?)
}
