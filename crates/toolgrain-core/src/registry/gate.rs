//! Checks that a plugin makes of every request, whatever its method.

use futures_util::future::BoxFuture;
use http::Extensions;

use crate::{auth::identity::Identity, protocol::error::ProtocolError};

/// Decides whether a request may go on, as a rate limit does.
///
/// It sees each request of an authorized caller, and each member of a batch, before the method's
/// own checks. Add one with [`Registry::gate`](crate::plugin::Registry::gate).
pub trait Gate: Send + Sync + 'static {
    /// Lets the request pass, or gives the error that answers it.
    fn admit(&self, request: Arrival<'_>)
    -> impl Future<Output = Result<(), ProtocolError>> + Send;
}

/// A request, as a [`Gate`] sees it.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Arrival<'a> {
    /// The method, which may be one that the server does not have.
    pub method: &'a str,
    /// The name or the URI that it acts on, as sent, if its method has one.
    pub target: Option<&'a str>,
    /// The caller, on a protected server, unless the caller is anonymous.
    pub identity: Option<&'a Identity>,
    /// What layers and the transport attached to the request.
    pub extensions: &'a Extensions,
}

pub(crate) trait BoxGate: Send + Sync {
    fn admit<'a>(&'a self, request: Arrival<'a>) -> BoxFuture<'a, Result<(), ProtocolError>>;
}

impl<G: Gate> BoxGate for G {
    fn admit<'a>(&'a self, request: Arrival<'a>) -> BoxFuture<'a, Result<(), ProtocolError>> {
        Box::pin(Gate::admit(self, request))
    }
}
