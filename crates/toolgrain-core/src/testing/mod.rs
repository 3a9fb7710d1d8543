//! An in-process client for testing a server, behind the `testing` feature.
//!
//! It goes through [`Server::handle`](crate::Server::handle), so every check is made as for a real
//! client. A server with `auth` is called as over HTTP, and any other as over stdio, unless the
//! client is told otherwise. A [`Snapshot`] tells whether a change to a server breaks its clients.
//!
//! ```
//! use serde_json::json;
//! use toolgrain_core::{Server, Tool, testing::Client};
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), toolgrain_core::BoxError> {
//! # let server = Server::builder("clock", "1.0.0").tool(Tool::new("now", || async { "noon" })).build()?;
//! let client = Client::new(server);
//! let reply = client.call("now", json!({})).await?;
//! assert_eq!(reply.text(), "noon");
//! # Ok(())
//! # }
//! ```

mod client;
mod comparison;
mod exchange;
mod notices;
mod reply;
mod snapshot;
mod transport;

pub use self::{
    client::Client,
    comparison::{Change, ChangeKind, Comparison},
    notices::Notices,
    reply::Reply,
    snapshot::Snapshot,
};
