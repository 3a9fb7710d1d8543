//! A tool's call that goes on with no request behind it.

use std::{any::Any, fmt, sync::Arc};

use bytes::Bytes;
use serde_json::Value;
use tracing::Instrument;

use super::{ToolEntry, call::finish, layered::ToolCall};
use crate::{
    call::{
        admission::Admission,
        ask::{dialogue::Dialogue, saved::SavedQuestion},
        context::Context,
        error::{ToolError, ToolErrorKind},
        outcome::Outcome,
        request::Request,
        rounds::run_detached,
    },
    protocol::error::{ErrorCode, ProtocolError},
};

/// A call of a tool that outlives its request. [`ServerHandle`](crate::plugin::ServerHandle) makes one.
///
/// It passes all of the tool's layers, and its output is checked and cut as any other's. Its
/// arguments count toward `max_held_bytes`, and a shutdown waits for it. It takes none of the
/// `max_running_calls`, so its plugin must limit how many there are.
pub struct Job {
    pub(super) context: Context,
    pub(super) tool: Arc<ToolEntry>,
    admission: Admission,
}

/// How one run of a [`Job`] has ended.
#[derive(Debug)]
pub enum Ran {
    /// The JSON of its result in the latest revision, for [`ToolOutput::finished`](crate::ToolOutput::finished).
    /// The tool's own failure is such a result.
    Finished(String),
    /// It panicked, or refused with a JSON-RPC error.
    Failed(ProtocolError),
    /// It is to run again when each of these has its [answer](Job::answer).
    Asks(Vec<SavedQuestion>),
    /// The server has shut down.
    Aborted,
}

impl Job {
    /// `arguments` are checked.
    pub(crate) fn new(
        request: Request,
        tool: Arc<ToolEntry>,
        arguments: &[u8],
        dialogue: Dialogue,
    ) -> Result<Self, ProtocolError> {
        let admission = Admission::for_own_work(request.lifecycle())?;
        let meta_size = request.meta.as_ref().map_or(0, Bytes::len);
        admission.memory.lock().grow(arguments.len() + meta_size)?;
        admission.memory.lock().grow_to_parse(arguments)?;
        let arguments = Bytes::copy_from_slice(arguments);
        let context = Context::new(request, &tool.entry, arguments, Some(Box::new(dialogue)));
        Ok(Self { context, tool, admission })
    }

    /// What it counts for toward `max_held_bytes`.
    pub fn held_bytes(&self) -> usize {
        self.admission.memory.lock().bytes()
    }

    /// Keeps `value` until the job is dropped and its handler has stopped, as a limit's permit needs.
    #[must_use]
    pub fn holding(mut self, value: impl Any + Send + Sync) -> Self {
        self.admission._permit = Some(Arc::new(value));
        self
    }

    /// Runs the handler until it ends or asks. Dropping the future cancels the job, whose handler
    /// then has the grace period to return.
    pub async fn run(&self) -> Ran {
        let Self { context, tool, admission } = self;
        let span = tracing::info_span!("mcp.job", gen_ai.tool.name = tool.entry.key);
        let run =
            async { run_detached(context, admission, ToolCall::start(context, tool, None)).await };
        let result = match run.instrument(span).await {
            None => return Ran::Aborted,
            Some(Ok(Outcome::NeedsInput)) => return Ran::Asks(context.dialogue().save_questions()),
            Some(Ok(Outcome::Complete(output))) => Ok(output),
            Some(Ok(Outcome::Plugin(_))) => {
                Err(context.report(ToolError::from("a job cannot end with a plugin's result")))
            }
            Some(Err(error)) => Err(error),
        };
        match result {
            Err(error) if matches!(error.kind(), ToolErrorKind::Panic | ToolErrorKind::Refused) => {
                Ran::Failed(error.to_protocol(ErrorCode::INTERNAL_ERROR, tool.text_of(&error)))
            }
            result => Ran::Finished(finish(result, tool, context).to_finished()),
        }
    }

    /// Gives the job a client's response to one of its questions, or to one of an earlier run's.
    pub fn answer(&self, question: &SavedQuestion, response: Value) {
        self.context.dialogue().receive_saved(question, response);
    }
}

impl fmt::Debug for Job {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Job").field("tool", &self.tool.entry.key).finish_non_exhaustive()
    }
}
