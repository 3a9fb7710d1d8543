//! Asking by a request from server to client, as the revisions with a handshake do.

use std::fmt;

use bytes::Bytes;
use futures_util::future::try_join_all;
use jsonschema::json::Node as _;
use serde_json::{Map, Value, json};

use super::{QuestionKind, in_session, question::Wording};
use crate::{
    call::{admission::Admission, context::Context, error::ToolError, peer::Peer},
    protocol::{
        id::RequestId, json, message::Message, response::server_message, revision::Feature,
    },
    relay::signal::unique_text,
};

/// The code with which a client says that its user rejected a request.
const USER_REJECTED: i64 = -1;

/// A question for a [`Peer`](crate::adapter::Peer), which gives it its id.
pub struct PeerRequest {
    pub(crate) name: String,
    question: Wording,
    elicitation_id: Option<String>,
}

impl PeerRequest {
    /// The JSON-RPC request.
    pub fn to_bytes(&self, id: &RequestId) -> Bytes {
        server_message(Some(id), self.question.kind.method(), |out| {
            out.raw(&self.question.params);
            if let Some(elicitation_id) = &self.elicitation_id {
                out.key("elicitationId").string(elicitation_id);
            }
        })
    }

    /// The notification that withdraws the request with this id.
    pub fn withdrawal(id: &RequestId) -> Bytes {
        server_message(None, "notifications/cancelled", |out| id.write(out.key("requestId")))
    }
}

impl fmt::Debug for PeerRequest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PeerRequest").field("name", &self.name).finish_non_exhaustive()
    }
}

/// Puts the open questions to the client, all at once, and files its responses in the call's dialogue.
pub(crate) async fn ask_all(
    peer: &dyn Peer,
    context: &Context,
    admission: &Admission,
) -> Result<(), ToolError> {
    let questions = context.dialogue().take_questions();
    let count = u32::try_from(questions.len()).unwrap_or(u32::MAX);
    let _open = context.request().lifecycle().questions().try_acquire_many(count).map_err(|_| {
        ToolError::new(format!(
            "The call stopped before its question: the server has its `max_open_questions`, {}. Try again later.",
            context.request().limits().max_open_questions
        ))
    })?;
    let patience = context.request().limits().answer_timeout;
    let asks = questions.into_iter().map(|(name, question)| async move {
        let needs_id =
            question.kind == QuestionKind::Visit && context.revision().has(Feature::ElicitationIds);
        let elicitation_id =
            needs_id.then(unique_text);
        let request = PeerRequest { name: name.clone(), question, elicitation_id };
        let asked = async {
            match context.request().session.as_ref().is_some_and(|it| !it.is_connection()) {
                true => in_session::ask(peer, context.request(), request).await,
                false => Ok(peer.ask(request).await),
            }
        };
        let response = tokio::time::timeout(patience, asked).await.unwrap_or(Ok(None))?;
        // The call keeps its answers until it ends.
        if let Some(response) = &response {
            admission.memory.lock().grow_for(response).map_err(|_| {
                ToolError::new(
                    "The call stopped: the server holds its `max_held_bytes`, and has no room for the answer.",
                )
            })?;
        }
        Ok::<_, ToolError>((name, read(response)))
    });
    let mut responses: Map<_, _> = try_join_all(asks).await?.into_iter().collect();
    context.dialogue().receive(|name| responses.remove(name));
    Ok(())
}

fn read(response: Option<Message>) -> Value {
    let member = |key| json::member(response.as_ref()?.root(), key);
    let code = member("error").and_then(|error| json::member(error, "code")?.as_number()?.as_i64());
    match member("result").and_then(json::small_tree) {
        Some(result) => result,
        None => json!({ "action": if code == Some(USER_REJECTED) { "decline" } else { "cancel" } }),
    }
}
