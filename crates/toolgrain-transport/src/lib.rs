//! The traits and the life cycle of transports for Toolgrain's
//! [Model Context Protocol](https://modelcontextprotocol.io) servers.
//!
//! Take this crate to write a transport of your own. A [`Transport`] carries many messages on one
//! connection, and [`connect`] runs it. A [`RequestTransport`] carries independent requests, and
//! [`listen`] runs it. A server has one transport, and they close together.
//!
//! ```
//! use toolgrain_core::{Server, Tool};
//! use toolgrain_transport::{connect, memory};
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), toolgrain_core::BoxError> {
//! let server = Server::builder("clock", "1.0.0").tool(Tool::new("now", || async { "noon" })).build()?;
//! let (transport, mut client) = memory::pair();
//! let connection = connect(server, transport).await?;
//!
//! client.send(r#"{"jsonrpc":"2.0","id":1,"method":"ping"}"#).await?;
//! assert_eq!(client.receive().await.unwrap(), r#"{"jsonrpc":"2.0","id":1,"result":{}}"#);
//!
//! connection.close();
//! connection.closed().await;
//! # Ok(())
//! # }
//! ```
//!
//! # Features
//!
//! - `signal`: `StopSignals`, for programs that own their process.

mod connection;
mod endpoint;
mod error;
mod handle;
mod listener;
pub mod memory;
#[cfg(feature = "signal")]
mod signal;

#[cfg(feature = "signal")]
pub use crate::signal::StopSignals;
pub use crate::{
    connection::{Callbacks, Transport, connect, connect_as},
    endpoint::Endpoint,
    error::TransportError,
    handle::TransportHandle,
    listener::{RequestCallbacks, RequestTransport, listen},
};
