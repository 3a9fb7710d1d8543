//! A session's answers and cancellations, which arrive as requests of their own.

use super::{Server, options::SharedOptions};
use crate::{
    auth::scope::Caller,
    protocol::{
        error::ProtocolError,
        message::{Message, MessageKind},
        response::Response,
    },
    relay::address::Address,
};

impl Server {
    /// Passes such a message to the call that it is for. Gives a refusal if the store does not take it.
    pub(super) async fn route(
        &self,
        message: Message,
        caller: &Result<Caller, ProtocolError>,
        options: &SharedOptions,
    ) -> Option<Response> {
        let (session, caller) = (options.session.as_ref()?, caller.as_ref().ok()?);
        let address = |id: &_| Address::of(session, caller.identity.as_ref(), id);
        let relay = &self.settings().relay;
        // A session's `notifications/initialized` comes here, ahead of its calls.
        if !session.is_connection() {
            relay.listen();
        }
        let routed = match message.kind() {
            MessageKind::Response if message.check_size(self.limits()).is_ok() => {
                relay.answer(address(message.id()?)?, message).await
            }
            _ => relay.cancel(address(&message.cancels()?)?).await,
        };
        routed.err().map(|cause| Response::refusal(None, self.settings().store_failed(cause)))
    }
}
