//! Runs a handler round after round, until it has no more questions.

use super::{
    holds::{Holds, Slot, next_slot},
    request::Request,
    supervise::{supervise, unless_cancelled},
};
use crate::{
    Context, ErrorCode, Peer, ProtocolError, Response, ToolError, ToolErrorKind,
    ask::{
        dialogue::{DeadEnd, Questions, input_required},
        peer::ask_all,
    },
    handler::Work,
    protocol::revision::Feature,
};

pub(crate) enum Outcome<O> {
    Done(O),
    /// Anything hidden in it has been reported.
    Failed(ToolError),
    /// The call ends this way for every kind of handler, as when the client is to call again.
    Reply(Response),
}

impl<O> Outcome<O> {
    /// The response of a method whose failures are JSON-RPC errors.
    pub(crate) fn reply(self, request: &Request, done: impl FnOnce(O) -> Response) -> Response {
        match self {
            Self::Done(output) => done(output),
            Self::Failed(error) => request.fail(&error),
            Self::Reply(response) => response,
        }
    }
}

/// Runs the handler that `start` starts. `None` if the call is cancelled.
pub(crate) async fn run<O: Send + 'static>(
    context: &Context,
    holds: &Holds,
    start: impl Fn() -> Work<O>,
) -> Option<Outcome<O>> {
    let mut ending = Ending { context, is_awaited: false };
    let mut slot = match holds.first_slot(context).await {
        Ok(slot) => Some(slot),
        Err(_) if context.is_cancelled() => return None,
        Err(refusal) => return Some(Outcome::Reply(context.0.request.refuse(refusal))),
    };
    let outcome = loop {
        match supervise(context, holds, &mut slot, start()).await? {
            Ok(output) => break Outcome::Done(output),
            Err(error) if error.kind() != ToolErrorKind::Question => break Outcome::Failed(error),
            Err(_) => match Box::pin(put_questions(context, holds, &mut slot)).await? {
                Ok(None) => {}
                Ok(Some(response)) => break Outcome::Reply(response),
                Err(error) => break Outcome::Failed(context.report(error)),
            },
        }
    };
    ending.is_awaited = true;
    Some(outcome)
}

/// Gets the open questions to the client: in a response, or by asking now, for the handler to run again.
async fn put_questions(
    context: &Context,
    holds: &Holds,
    slot: &mut Option<Slot>,
) -> Option<Result<Option<Response>, ToolError>> {
    let request = &context.0.request;
    let has_round_trips = request.revision.has(Feature::RoundTrips);
    let max_rounds = request.server.limits().max_rounds;
    let questions = context.0.dialogue.lock().end_round(max_rounds);
    Some(match (questions, request.peer.as_deref().filter(|_| !has_round_trips)) {
        (Ok(questions), Some(peer)) => {
            unless_cancelled(context, ask_peer(peer, context, holds, slot, questions))
                .await?
                .map(|()| None)
        }
        (Ok(questions), None) => input_required(context, questions).map(Some),
        (Err(DeadEnd::TooManyRounds), _) => Err(ToolError::new(format!(
            "The call still had questions after {max_rounds} rounds, the server's `max_rounds`."
        ))),
        (Err(DeadEnd::Unsupported(kind)), peer) => {
            let (capability, need) = kind.requirement();
            if has_round_trips {
                let error = ProtocolError::new(
                    ErrorCode::MISSING_CAPABILITY,
                    format!("The call needs {need}, which the client did not declare."),
                );
                Ok(Some(request.refuse(
                    error.with_data(serde_json::json!({ "requiredCapabilities": capability })),
                )))
            } else {
                let obstacle = if peer.is_some() {
                    "this client does not support"
                } else {
                    "needs protocol revision 2026-07-28 on this transport"
                };
                Err(ToolError::new(format!("The call needs {need}, which {obstacle}.")))
            }
        }
    })
}

/// Asks and waits. Meanwhile another call can have the slot, if memory has room to count this one.
async fn ask_peer(
    peer: &dyn Peer,
    context: &Context,
    holds: &Holds,
    slot: &mut Option<Slot>,
    questions: Questions,
) -> Result<(), ToolError> {
    let mut outcome = Ok(());
    let wait = async { outcome = ask_all(peer, context, questions, &holds.memory).await };
    match holds.room_to_wait() {
        Some(_waiting) => {
            *slot = None;
            peer.while_idle(Box::pin(wait)).await;
            *slot = Some(next_slot(context).await);
        }
        None => wait.await,
    }
    outcome
}

/// Ends the call however that comes, even if its future is dropped while a question is open.
struct Ending<'a> {
    context: &'a Context,
    is_awaited: bool,
}

impl Drop for Ending<'_> {
    fn drop(&mut self) {
        if let Some(reporter) = &self.context.0.reporter {
            reporter.end(self.is_awaited);
        }
        if !self.is_awaited {
            self.context.0.cancellation.cancel();
        }
    }
}
