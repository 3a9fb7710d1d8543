//! Serves a Toolgrain [Model Context Protocol](https://modelcontextprotocol.io) server from axum,
//! from any tower service, or by itself.
//!
//! ```no_run
//! use axum::{Router, routing::get};
//! use toolgrain_axum::HttpHandler;
//! use toolgrain_core::{BoxError, Server, Tool};
//!
//! #[tokio::main]
//! async fn main() -> Result<(), BoxError> {
//!     let server = Server::builder("clock", "1.0.0").tool(Tool::new("now", || async { "noon" })).build()?;
//!     let mcp = HttpHandler::builder(server).build()?;
//!     let app = Router::new()
//!         .route("/health", get(|| async { "ok" }))
//!         .nest_service("/mcp", toolgrain_axum::router(mcp));
//!     Ok(axum::serve(tokio::net::TcpListener::bind("127.0.0.1:3000").await?, app).await?)
//! }
//! ```
//!
//! | You have | Take |
//! |---|---|
//! | Only a server | [`serve`], or [`HttpListener`] for options |
//! | An axum app | [`router`] |
//! | Any tower service | [`McpLayer`] |
//! | Clients in a browser | [`cors`] |

mod cors;
mod layer;
mod listener;
mod router;

pub use toolgrain_http::{
    HttpBuildError, HttpHandler, HttpHandlerBuilder, HttpParts, ResponseBody,
};
pub use toolgrain_transport::{TransportError, TransportHandle, listen};

pub use crate::{
    cors::cors,
    layer::{McpLayer, McpService},
    listener::{HttpListener, serve},
    router::{metadata_router, router},
};
