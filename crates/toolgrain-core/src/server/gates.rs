//! Passing a request through the gates of plugins.

use super::{Server, options::SharedOptions};
use crate::{
    auth::scope::Caller,
    protocol::{
        error::ProtocolError,
        message::{Message, MessageKind},
        panic::catch,
    },
    registry::gate::Arrival,
};

impl Server {
    /// Gives the caller back, unless a plugin's gate refuses the request.
    pub(super) async fn pass_gates(
        &self,
        message: &Message,
        caller: Result<Caller, ProtocolError>,
        options: &SharedOptions,
    ) -> Result<Caller, ProtocolError> {
        let caller = caller?;
        let (MessageKind::Request, Some(method)) = (message.kind(), message.method()) else {
            return Ok(caller);
        };
        let _in_flight = self.lifecycle().admit()?;
        // Users' visibility rules may run in here. Dispatch looks the target up anew, since the
        // catalog can be replaced while a gate waits.
        let target = catch(|| self.catalog().target(message, caller.identity.as_ref()))
            .map_err(|panic| self.settings().crashed(message.id(), panic))?;
        let request = Arrival {
            method,
            target: target.as_deref(),
            identity: caller.identity.as_ref(),
            extensions: &options.extensions,
        };
        let passed = self.0.shared.gates.pass(request, &self.settings().errors);
        let cancel = options.cancel.clone().unwrap_or_default();
        // Nobody reads the refusal of a request that is cancelled.
        tokio::select! {
            biased;
            () = cancel.cancelled() => Err(ProtocolError::closed()),
            () = self.lifecycle().aborted() => Err(ProtocolError::closed()),
            passed = passed => passed.map_err(|refusal| self.with_way_to_sign_in(refusal, &caller)),
        }?;
        Ok(caller)
    }

    /// A gate that holds anonymous callers back must not keep them from learning how to sign in.
    fn with_way_to_sign_in(&self, mut refusal: ProtocolError, caller: &Caller) -> ProtocolError {
        refusal.0.auth = self.settings().unless_anonymous(caller, refusal.clone()).0.auth;
        refusal
    }
}
