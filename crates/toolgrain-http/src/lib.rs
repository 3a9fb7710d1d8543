//! The HTTP rules of Toolgrain's [Model Context Protocol](https://modelcontextprotocol.io) servers,
//! on the types of the `http` crate.
//!
//! An [`HttpHandler`] makes every check and answers, under any framework. For axum and tower, take
//! `toolgrain-axum`, which re-exports it.
//!
//! ```
//! use toolgrain_core::{Server, Tool};
//! use toolgrain_http::HttpHandler;
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), toolgrain_core::BoxError> {
//! let server = Server::builder("clock", "1.0.0").tool(Tool::new("now", || async { "noon" })).build()?;
//! let mcp = HttpHandler::builder(server).allowed_hosts(["mcp.example.com"]).build()?;
//!
//! let request = http::Request::post("https://mcp.example.com/mcp")
//!     .header("content-type", "application/json")
//!     .body(r#"{"jsonrpc":"2.0","id":1,"method":"tools/list"}"#.to_owned())?;
//! assert!(mcp.matches(request.uri().path()));
//! assert_eq!(mcp.handle(request).await.status(), 200);
//! # Ok(())
//! # }
//! ```

mod admission;
mod body;
mod builder;
mod call;
mod challenge;
mod check;
mod event_queue;
mod events;
mod exchange;
mod handler;
mod metadata;
mod parts;
mod refusal;
mod session;
mod unsent;

pub use crate::{
    body::ResponseBody,
    builder::{HttpBuildError, HttpHandlerBuilder},
    handler::HttpHandler,
    metadata::METADATA_PATH,
    parts::HttpParts,
    session::SESSION_ID,
};
