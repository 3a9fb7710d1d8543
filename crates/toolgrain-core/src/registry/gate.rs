//! Checks that a plugin makes of every request, whatever its method.

use std::{sync::Arc, time::Duration};

use futures_util::future::BoxFuture;
use http::Extensions;

use crate::{
    auth::identity::Identity,
    call::report::ErrorSink,
    protocol::{
        BoxError,
        error::{ErrorCode, ProtocolError},
        panic::caught,
    },
};

/// A request in a gate has no slot and no time limit of its own yet.
const TIMEOUT: Duration = Duration::from_secs(10);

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
    /// The name or the URI that it acts on, as sent, if its method has one. For a call that is
    /// [forwarded](crate::Tool::forwards_to), it is the name of the tool that will run.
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

/// A server's gates, in their order.
#[derive(Clone)]
pub(crate) struct Gates(pub(crate) Arc<[Box<dyn BoxGate>]>);

impl Gates {
    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) async fn pass(
        &self,
        request: Arrival<'_>,
        errors: &ErrorSink,
    ) -> Result<(), ProtocolError> {
        let each = caught(async {
            for gate in self.0.iter() {
                if let Err(refusal) = gate.admit(request).await {
                    return Ok(Err(refusal));
                }
            }
            Ok(Ok(()))
        });
        let (cause, code, text): (BoxError, _, _) = match tokio::time::timeout(TIMEOUT, each).await
        {
            Ok(Ok(verdict)) => return verdict,
            Ok(Err(panic)) => {
                (panic, ErrorCode::INTERNAL_ERROR, "The server failed to check the request.")
            }
            Err(_) => (
                format!("it did not decide in {TIMEOUT:?}").into(),
                ErrorCode::UNAVAILABLE,
                "The server could not check the request in time. It did not run; try again.",
            ),
        };
        errors.report("gate", cause);
        Err(ProtocolError::new(code, text))
    }
}
