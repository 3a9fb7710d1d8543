//! Serves a Toolgrain [Model Context Protocol](https://modelcontextprotocol.io) server over stdio,
//! or over any other pair of byte streams.
//!
//! ```no_run
//! use toolgrain_core::{BoxError, Server, Tool};
//!
//! #[tokio::main]
//! async fn main() -> Result<(), BoxError> {
//!     let server = Server::builder("clock", "1.0.0").tool(Tool::new("now", || async { "noon" })).build()?;
//!     Ok(toolgrain_stdio::serve(server).await?)
//! }
//! ```

mod lines;
mod process;
mod transport;

use toolgrain_transport::{Endpoint, StopSignals};
pub use toolgrain_transport::{TransportError, TransportHandle, connect};

pub use crate::transport::StdioTransport;

/// Serves on [this process's stdin and stdout](StdioTransport::process).
///
/// At the end of input it writes every reply, and returns. On SIGINT or SIGTERM, or when the client
/// closes stdout, it cancels the calls in flight, gives them their grace period, and returns.
///
/// # Errors
///
/// When the server has `auth`, is closed or has a transport, or when reading or writing fails.
pub async fn serve(server: impl Endpoint) -> Result<(), TransportError> {
    let signals = StopSignals::new().map_err(TransportError::failed)?;
    let transport = StdioTransport::process().map_err(TransportError::failed)?;
    let connection = connect(server, transport).await?;
    signals.wait(&connection, TransportHandle::abort).await;
    connection.error().map_or(Ok(()), Err)
}
