//! One call of an operation's tool: its request, and what comes of it.

use std::sync::Arc;

use toolgrain_core::{Context, ToolError, ToolOutput};

use crate::{
    backend::Backend,
    reply::{ReplySettings, ResponseReader},
    request::{Route, siblings::Paths},
};

pub(crate) struct Exchange {
    pub(crate) route: Route,
    /// All of the URL before the operation's path.
    pub(crate) prefix: String,
    pub(crate) has_output_schema: bool,
    /// `None` if no value can make its path another operation's.
    pub(crate) paths: Option<Arc<Paths>>,
    pub(crate) backend: Arc<Backend>,
    pub(crate) replies: Arc<ReplySettings>,
}

impl Exchange {
    pub(crate) async fn run(self: Arc<Self>, context: Context) -> Result<ToolOutput, ToolError> {
        tokio::select! {
            biased;
            result = self.send(&context) => result,
            // A time limit cancels too. Either drops the request.
            () = context.cancelled() => Err(ToolError::new("The call was cancelled.")),
        }
    }

    async fn send(&self, context: &Context) -> Result<ToolOutput, ToolError> {
        let mut draft = self.route.draft(context, self.paths.as_deref())?;
        let secrets = self.backend.complete(&mut draft, context).await?;
        let reader = ResponseReader {
            settings: &self.replies,
            tool: context.target(),
            is_read_only: self.route.method.is_safe(),
            has_output_schema: self.has_output_schema,
            may_challenge: self.backend.is_in_process && context.identity().is_some(),
            secrets: &secrets,
        };
        match self.backend.send(draft.into_request(&self.prefix)?, context).await {
            Ok(response) => reader.read(response).await,
            Err(cause) => Err(reader.unreachable(cause)),
        }
    }
}
