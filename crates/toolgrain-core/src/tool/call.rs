//! `tools/call`: the checks, then middleware and handler, then the check of the output.

use std::{fmt, sync::Arc};

use jsonschema::json::{Array as _, Node as _};
use serde::de::DeserializeOwned;
use tower::ServiceExt;

use super::{ToolEntry, no_arguments};
use crate::{
    Context, Identity, Message, ParamHeaders, ProtocolError, Response, ToolAnnotations, ToolError,
    ToolOutput, ToolService,
    ask::dialogue::Dialogue,
    catalog::Catalog,
    handler::{Work, caught},
    protocol::json::Node,
    schema::input::NO_ARGUMENTS,
    server::{
        request::Request,
        rounds::{Outcome, run},
        supervise::Holds,
    },
};

/// A call of a tool, as [middleware](crate::middleware) sees it. The caller is authorized already.
#[derive(Clone)]
pub struct ToolCall {
    context: Context,
    tool: Arc<ToolEntry>,
    /// How many of the tool's stacks of layers the call has entered.
    depth: usize,
    /// Why the handler will not run. Middleware still sees the call, to log or limit it.
    invalid: Option<Arc<str>>,
}

impl ToolCall {
    /// The tool's name, with its groups' prefixes.
    pub fn name(&self) -> &str {
        &self.tool.entry.key
    }

    /// The tool's annotations.
    pub fn annotations(&self) -> ToolAnnotations {
        self.tool.annotations
    }

    /// The caller, on a protected server, unless the caller is anonymous.
    pub fn identity(&self) -> Option<&Identity> {
        self.context.identity()
    }

    /// The arguments that the handler will get, after any repair. If they are not valid, they are
    /// as sent, and the handler will not run.
    ///
    /// # Errors
    ///
    /// When they do not fit `T`. They always fit `serde_json::Value`.
    pub fn arguments<T: DeserializeOwned>(&self) -> Result<T, ToolError> {
        match &self.tool.entry.input {
            Some(_) => self.context.arguments(),
            None => serde_json::from_slice(&self.context.0.arguments)
                .map_err(|error| ToolError::invalid_arguments(error.to_string())),
        }
    }

    /// The rest of the call: its extensions, revision and cancellation.
    pub fn context(&self) -> &Context {
        &self.context
    }

    pub(crate) fn accept(
        message: &Message,
        request: Request,
        catalog: &Catalog,
        headers: Option<&ParamHeaders>,
    ) -> Result<Self, ProtocolError> {
        let tool = request.find("tool", catalog.tools.get(&request.target))?.clone();
        let sent = message.param("arguments");
        let input = match &tool.entry.input {
            None if tool.refuses_unknown => no_arguments::schema_for(sent, tool.repair),
            input => input.as_deref(),
        };
        let checked = match input {
            None => Ok(NO_ARGUMENTS),
            Some(input) => {
                if let Some(headers) = headers {
                    input.mirrors.check(sent, headers, !request.revision.has_handshake())?;
                }
                match sent {
                    None => input.check_text(NO_ARGUMENTS),
                    Some(sent) if may_mean_an_object(sent) => {
                        input.check(sent, message.slice(sent))
                    }
                    Some(_) => {
                        return Err(ProtocolError::invalid_params(
                            "`arguments` must be an object.",
                        ));
                    }
                }
            }
        };
        let (arguments, invalid) = match checked {
            Ok(arguments) => (arguments, None),
            Err(text) => (sent.map_or(NO_ARGUMENTS, |sent| message.slice(sent)), Some(text.into())),
        };
        let dialogue = Dialogue::resume(message, &request, &arguments)?;
        Ok(Self {
            context: Context::new(request, tool.entry.clone(), arguments, dialogue),
            tool,
            depth: 0,
            invalid,
        })
    }

    pub(crate) async fn finish(self, holds: &Holds) -> Option<Response> {
        let output = match run(&self.context, holds, || self.clone().proceed()).await? {
            Outcome::Reply(response) => return Some(response),
            Outcome::Done(output) => self.checked(output),
            Outcome::Failed(error) => Err(error),
        };
        let output = output.unwrap_or_else(|error| {
            let is_read_only = self.tool.annotations.read_only == Some(true);
            let text = if is_read_only { error.read_only_text() } else { error.text() };
            ToolOutput::new().content(text).failed()
        });
        let request = &self.context.0.request;
        let mut response = request.reply_with_meta("complete", output.meta_entries(), |out| {
            output.write(out, request.revision, self.tool.output.as_deref());
        });
        response.is_tool_error = output.is_error();
        Some(response)
    }

    fn checked(&self, output: ToolOutput) -> Result<ToolOutput, ToolError> {
        match self.tool.output.as_ref().map_or(Ok(()), |schema| output.check(schema)) {
            Ok(()) => Ok(output),
            Err(error) => Err(self.context.report(error)),
        }
    }

    /// Enters the next stack of layers, or after the last, the handler.
    pub(super) fn proceed(mut self) -> Work<ToolOutput> {
        if let Some(layers) = self.tool.layers.get(self.depth).cloned() {
            self.depth += 1;
            return Box::pin(async move {
                let Ok(result) = ToolService::clone(&layers).oneshot(self).await;
                result
            });
        }
        if let Some(text) = self.invalid {
            return Box::pin(async move { Err(ToolError::invalid_arguments(text.to_string())) });
        }
        if self.depth == 0 {
            return self.tool.handler.start(self.context);
        }
        // A layer may have held the call back until nobody waits for it any more.
        if self.context.is_cancelled() {
            return Box::pin(async {
                Err(ToolError::new("The call was cancelled before it ran."))
            });
        }
        // Middleware sees a panic and an open question as results, so that it can log them.
        Box::pin(async move {
            let result = caught(self.tool.handler.start(self.context.clone())).await;
            self.context.0.dialogue.lock().interrupt(result)
        })
    }
}

/// Repair takes the object out of a string, and reads `[]` as an empty one.
fn may_mean_an_object(sent: Node<'_>) -> bool {
    sent.as_object().is_some()
        || sent.is_string()
        || sent.as_array().is_some_and(|array| array.len() == 0)
}

impl fmt::Debug for ToolCall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ToolCall")
            .field("name", &self.name())
            .field("context", &self.context)
            .finish_non_exhaustive()
    }
}
