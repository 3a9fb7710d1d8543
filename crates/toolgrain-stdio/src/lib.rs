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

use toolgrain_core::Identity;
use toolgrain_transport::{Endpoint, StopSignals};
pub use toolgrain_transport::{TransportError, TransportHandle, connect, connect_as};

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
    serve_process(|transport| connect(server, transport)).await
}

/// As [`serve`], with every call made by `identity`, so that one server with `auth` and scopes
/// serves both HTTP and stdio.
///
/// Whoever can start the process is that caller: no credentials are checked. Scopes and expiry are.
///
/// ```no_run
/// use toolgrain_core::{BoxError, Identity, Server};
///
/// async fn serve_locally(server: Server) -> Result<(), BoxError> {
///     let user = Identity::new("local").with_scopes(["notes", "notes:write"]);
///     Ok(toolgrain_stdio::serve_as(server, user).await?)
/// }
/// ```
///
/// # Errors
///
/// When the identity has expired or lacks the server's scopes, when the server is closed or has a
/// transport, or when reading or writing fails.
pub async fn serve_as(server: impl Endpoint, identity: Identity) -> Result<(), TransportError> {
    serve_process(|transport| connect_as(server, transport, identity)).await
}

async fn serve_process<F>(connect: impl FnOnce(StdioTransport) -> F) -> Result<(), TransportError>
where
    F: Future<Output = Result<TransportHandle, TransportError>>,
{
    let signals = StopSignals::new().map_err(TransportError::failed)?;
    let connection = connect(StdioTransport::process().map_err(TransportError::failed)?).await?;
    signals.wait(&connection, TransportHandle::abort).await;
    connection.error().map_or(Ok(()), Err)
}
