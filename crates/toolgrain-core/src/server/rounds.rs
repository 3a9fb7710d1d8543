//! Runs a handler round after round, until it has no more questions.

use super::{
    request::Request,
    supervise::{Holds, supervise, unless_cancelled},
};
use crate::{
    Context, ErrorCode, ProtocolError, Response, ToolError, ToolErrorKind,
    ask::{
        dialogue::{DeadEnd, input_required},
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
    let outcome = loop {
        match supervise(context, holds, start()).await? {
            Ok(output) => break Outcome::Done(output),
            Err(error) if error.kind() != ToolErrorKind::Question => break Outcome::Failed(error),
            Err(_) => match Box::pin(put_questions(context)).await? {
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
async fn put_questions(context: &Context) -> Option<Result<Option<Response>, ToolError>> {
    let request = &context.0.request;
    let has_round_trips = request.revision.has(Feature::RoundTrips);
    let max_rounds = request.server.limits().max_rounds;
    let questions = context.0.dialogue.lock().end_round(max_rounds);
    Some(match (questions, request.peer.as_deref().filter(|_| !has_round_trips)) {
        (Ok(questions), Some(peer)) => {
            let mut responses =
                unless_cancelled(context, ask_all(peer, context, questions)).await?;
            context.0.dialogue.lock().receive(|name| responses.remove(name));
            Ok(None)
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
