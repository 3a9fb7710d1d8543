//! A handler that a plugin runs ahead of a tool's own.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering::Relaxed},
};

use super::{
    Tool,
    layered::{Goal, ToolCall},
    middleware::Next,
    output::ToolOutput,
    service::ToolResult,
};
use crate::{
    call::{error::ToolError, outcome::Outcome},
    handler::{BoxHandler, Handler, extract::FromContext, reply::IntoReply},
    protocol::panic::caught,
};

/// What a [prelude](Tool::prelude) gives: it returns `()`, or a `Result` of that.
#[derive(Debug)]
pub struct Passed(());

impl IntoReply<Passed> for () {
    fn into_reply(self) -> Result<Passed, ToolError> {
        Ok(Passed(()))
    }
}

impl Tool {
    /// For a plugin: gives the tool a second handler, which runs only through
    /// [`ToolCall::run_prelude`]. If it takes `Args`, they are those of the tool's own handler.
    pub fn prelude<H, P>(mut self, handler: H) -> Self
    where
        H: Handler<P, Output: IntoReply<Passed>>,
        P: FromContext,
    {
        self.prelude = Some(Box::new(BoxHandler::new(handler)));
        self
    }
}

impl ToolCall {
    /// Runs the tool's [prelude](Tool::prelude) inside the layers of `next`. Gives `None` if it has
    /// passed or there is none, and otherwise what answers this round: a question or a failure.
    ///
    /// To those layers, a prelude that passes [needs input](ToolOutput::needs_input), since the
    /// call has no result yet.
    pub async fn run_prelude(&self, next: Next) -> Option<ToolResult> {
        self.tool.prelude.as_ref()?;
        let has_passed = Arc::new(AtomicBool::new(false));
        let call = Self { goal: Goal::Prelude(has_passed.clone()), ..self.clone() };
        let result = next.run(call).await;
        let result = result.map(ToolOutput::into_outcome);
        let is_kept_by_layers = matches!(result, Ok(Outcome::NeedsInput));
        // A layer may have asked a question of its own.
        let goes_on = has_passed.load(Relaxed) && is_kept_by_layers && !self.context.is_asking();
        (!goes_on).then(|| result.map(ToolOutput::from))
    }

    pub(super) async fn reach_prelude(&self, has_passed: &AtomicBool) -> ToolResult {
        let Some(prelude) = &self.tool.prelude else { return Err("there is no prelude".into()) };
        let result = caught(prelude.start(self.context.clone())).await;
        let outcome = self.context.outcome_of(result)?;
        has_passed.store(matches!(outcome, Outcome::Complete(_)), Relaxed);
        Ok(Outcome::NeedsInput.into())
    }
}
