//! Asking on a call's own stream, for an answer that another request brings.

use super::by_request::PeerRequest;
use crate::{
    call::{context::Context, error::ToolError, peer::Peer},
    protocol::{id::RequestId, message::Message},
};

pub(super) async fn ask(
    session: &str,
    peer: &dyn Peer,
    context: &Context,
    request: PeerRequest,
) -> Result<Option<Message>, ToolError> {
    let settings = context.request().settings();
    let stopped = |cause| {
        settings.store_failed(cause);
        ToolError::new(
            "The call stopped at its question: the server's store, which carries the answer, is \
             unavailable. Try again later.",
        )
    };
    let question = settings.relay.open_question(session).await.map_err(stopped)?;
    peer.send_question(&request, &question.id);
    let mut asked = Asked { peer, id: Some(question.id.clone()) };
    let answer = question.answer().await.map_err(stopped)?;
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
