//! `McpLayer` in front of an existing tower service, on plain hyper with no router.

use std::{convert::Infallible, time::Duration};

use hyper::{Request, Response, body::Incoming, server::conn::http1};
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    service::TowerToHyperService,
};
use schemars::JsonSchema;
use serde::Deserialize;
use tokio::net::TcpListener;
use toolgrain_axum::{HttpHandler, McpLayer};
use toolgrain_core::{Args, BoxError, Server, Tool};
use tower::ServiceBuilder;

#[derive(Deserialize, JsonSchema)]
struct Greet {
    /// Who to greet.
    name: String,
}

async fn greet(Args(input): Args<Greet>) -> String {
    format!("Hello, {}!", input.name)
}

/// The service that was there first. It gets every path but `/mcp`, with the body unread.
async fn site(_: Request<Incoming>) -> Result<Response<String>, Infallible> {
    Ok(Response::new("Hello from the site!\n".to_owned()))
}

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    let server = Server::builder("tower-layer", "1.0.0")
        .tool(Tool::new("greet", greet).description("Greet someone by name."))
        .build()?;
    let mcp = HttpHandler::builder(server).build()?;
    let service = ServiceBuilder::new().layer(McpLayer::new(mcp)).service_fn(site);

    let address = std::env::args().nth(1).unwrap_or("127.0.0.1:3000".into());
    let listener = TcpListener::bind(address).await?;
    println!("Listening on http://{}/mcp", listener.local_addr()?);

    let mut http = http1::Builder::new();
    // With no timer, hyper waits for a request's headers for ever.
    http.timer(TokioTimer::new());
    loop {
        match listener.accept().await {
            Ok((stream, _)) => {
                // Progress events are small, and should leave at once.
                _ = stream.set_nodelay(true);
                let service = TowerToHyperService::new(service.clone());
                tokio::spawn(http.serve_connection(TokioIo::new(stream), service));
            }
            // Running out of file descriptors passes, and must not end the server.
            Err(error) => {
                eprintln!("Cannot accept a connection: {error}");
                tokio::time::sleep(Duration::from_secs(1)).await;
            }
        }
    }
}
