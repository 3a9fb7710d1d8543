//! A bare `HttpHandler` with no router or layer, for the tests against outside clients.

use std::convert::Infallible;

use axum::{ServiceExt, extract::Request, response::IntoResponse};
use http::StatusCode;
use schemars::JsonSchema;
use serde::Deserialize;
use tokio::net::TcpListener;
use toolgrain_core::{Args, BoxError, Server, Tool};
use toolgrain_http::HttpHandler;

#[derive(Deserialize, JsonSchema)]
struct Greet {
    name: String,
}

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    let greet = |Args(Greet { name })| async move { format!("Hello, {name}!") };
    let server = Server::builder("fixture", "1.0.0").tool(Tool::new("greet", greet)).build()?;
    let mcp = HttpHandler::builder(server).build()?;
    let dispatch = tower::service_fn(move |request: Request| {
        let mcp = mcp.clone();
        async move {
            Ok::<_, Infallible>(match mcp.matches(request.uri().path()) {
                true => mcp.handle(request).await.into_response(),
                false => StatusCode::NOT_FOUND.into_response(),
            })
        }
    });

    let socket = TcpListener::bind("127.0.0.1:0").await?;
    println!("Listening on http://{}/mcp", socket.local_addr()?);
    Ok(axum::serve(socket, ServiceExt::<Request>::into_make_service(dispatch)).await?)
}
