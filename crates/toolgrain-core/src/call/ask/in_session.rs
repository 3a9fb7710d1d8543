//! Asking on a call's own stream, for an answer that another request brings.

use std::sync::Arc;

use super::by_request::{PeerRequest, settles};
use crate::{
    call::{error::ToolError, peer::Peer, request::Request},
    protocol::{id::RequestId, message::Message},
    relay::answers::new_question_id,
};

pub(super) async fn ask(
    peer: &dyn Peer,
    call: &Request,
    question: PeerRequest,
) -> Result<Option<Message>, ToolError> {
    let settings = call.settings();
    let stopped = |cause: &str| {
        ToolError::new(format!("The call stopped at its question: {cause}. Try again later."))
    };
    let store_failed = |cause| {
        settings.store_failed(cause);
        stopped("the server's store, which carries the answer, is unavailable")
    };
    let id = new_question_id();
    let Some(address) = call.address(&id) else { return Ok(None) };
    let kind = question.kind();
    let settles = Arc::new(move |response: &Message| settles(kind, response));
    let mut open = settings.relay.open_question(address, settles).await.map_err(store_failed)?;
    peer.send_question(&question, &id);
    let mut asked = Asked { peer, id: Some(id) };
    let answer = tokio::select! {
        biased;
        answer = open.answer() => answer.map_err(store_failed)?,
        // A closed server takes no answer, and there is no other replica that could.
        () = call.lifecycle().closing(), if !settings.relay.is_shared() => {
            return Err(stopped("the server is shutting down"));
        }
    };
    asked.id = None;
    Ok(answer)
}

/// Lets the client take down a form that nobody waits for.
struct Asked<'a> {
    peer: &'a dyn Peer,
    /// `None` once it is answered.
    id: Option<RequestId>,
}

impl Drop for Asked<'_> {
    fn drop(&mut self) {
        self.id.iter().for_each(|id| self.peer.send(PeerRequest::withdrawal(id)));
    }
}
