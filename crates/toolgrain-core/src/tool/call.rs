//! `tools/call`: the checks, then middleware and handler, then the check of the output.

use std::sync::Arc;

use bytes::Bytes;
use jsonschema::json::{Array as _, Node as _};

use super::{
    ToolEntry, layered::ToolCall, output::ToolOutput, service::ToolResult, shorten::shorten,
};
use crate::{
    call::{context::Context, rounds::respond},
    protocol::{error::ProtocolError, json::Node, response::Response},
    registry::{
        shelf::Shelf,
        table::{Incoming, Plan},
    },
    schema::{input::NO_ARGUMENTS, no_arguments},
};

pub(super) fn accept(
    mut incoming: Incoming<'_>,
    tools: &Shelf<ToolEntry>,
) -> Result<Plan, ProtocolError> {
    let tool = tools.find("tool", &mut incoming.request)?.clone();
    let checked = check_arguments(&tool, &incoming)?;
    let Incoming { message, request, admission, .. } = incoming;
    // Invalid arguments still pass through middleware, as they were sent.
    let as_sent = || message.param("arguments").map_or(NO_ARGUMENTS, |sent| message.slice(sent));
    let (arguments, invalid) = match checked {
        Ok(arguments) => (arguments, None),
        Err(text) => (as_sent(), Some(Arc::from(text))),
    };
    let context = Context::begin(message, request, &tool.entry, arguments, &admission)?;
    Ok(Plan::run(&tool.entry.clone(), async move {
        let start = || ToolCall::start(&context, &tool, invalid.clone());
        respond(&context, &admission, start, |result| reply(result, &tool, &context)).await
    }))
}

/// Gives the text that the handler may read, or what the model is told is wrong with it.
fn check_arguments(
    tool: &ToolEntry,
    incoming: &Incoming<'_>,
) -> Result<Result<Bytes, String>, ProtocolError> {
    let Incoming { message, request, param_headers, .. } = incoming;
    let sent = message.param("arguments");
    let input = match &tool.entry.input {
        None if tool.refuses_unknown => no_arguments::schema_for(sent, tool.repair),
        input => input.as_deref(),
    };
    let Some(input) = input else { return Ok(Ok(NO_ARGUMENTS)) };
    if let Some(headers) = param_headers {
        input.mirrors.check(sent, headers, !request.revision.has_handshake())?;
    }
    match sent {
        None => Ok(input.check_text(NO_ARGUMENTS)),
        Some(sent) if may_mean_an_object(sent) => Ok(input.check(sent, message.slice(sent))),
        Some(_) => Err(ProtocolError::invalid_params("`arguments` must be an object.")),
    }
}

/// Repair takes the object out of a string, and reads `[]` as an empty one.
fn may_mean_an_object(sent: Node<'_>) -> bool {
    sent.as_object().is_some()
        || sent.is_string()
        || sent.as_array().is_some_and(|array| array.len() == 0)
}

fn reply(result: ToolResult, tool: &ToolEntry, context: &Context) -> Response {
    let (request, schema) = (context.request(), tool.output.as_deref());
    let checked = result.and_then(|output| match schema.map(|schema| output.check(schema)) {
        Some(Err(error)) => Err(context.report(error)),
        _ => Ok(output),
    });
    let mut output = checked.unwrap_or_else(|error| {
        let is_read_only = tool.annotations.read_only == Some(true);
        let text = if is_read_only { error.read_only_text() } else { error.text() };
        ToolOutput::new().content(text).failed()
    });
    if let Some(limit) = tool.settings.max_result_text {
        shorten(&mut output, limit);
    }
    let mut response = request.reply_with_meta("complete", output.meta_entries(), |out| {
        output.write(out, request.revision, schema);
    });
    response.is_tool_error = output.is_error();
    response
}
