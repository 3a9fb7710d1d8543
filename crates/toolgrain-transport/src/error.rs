//! Why a transport does not run.

use std::{error::Error, fmt, sync::Arc};

use toolgrain_core::{AuthError, BoxError};

/// Why a transport was refused, or how it failed.
#[derive(Clone)]
#[non_exhaustive]
pub enum TransportError {
    /// The server has another transport.
    Claimed,
    /// The server is closed.
    Closed,
    /// The server has `auth`, and a message transport carries no credentials.
    Protected,
    /// The server refuses the identity that the connection was given.
    Unauthorized(AuthError),
    /// The transport itself failed.
    Failed(Arc<dyn Error + Send + Sync>),
}

impl TransportError {
    /// The failure of a transport, with this cause.
    pub fn failed(cause: impl Into<BoxError>) -> Self {
        Self::Failed(cause.into().into())
    }
}

impl fmt::Display for TransportError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Claimed => "the server has a transport already; give each its own `server.fork()`",
            Self::Closed => "the server is closed; `server.fork()` gives an open one",
            Self::Protected => {
                "the server has `auth`, and a message transport carries no credentials; serve it over HTTP, or name the caller with `serve_as` or `connect_as`"
            }
            Self::Unauthorized(cause) => return write!(f, "the server refuses the identity: {cause}"),
            Self::Failed(cause) => return cause.fmt(f),
        })
    }
}

// `main` prints the error that it returns with `Debug`.
impl fmt::Debug for TransportError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Error for TransportError {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        match self {
            Self::Failed(cause) => cause.source(),
            _ => None,
        }
    }
}
