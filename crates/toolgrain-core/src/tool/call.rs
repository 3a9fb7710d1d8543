//! `tools/call`: the checks, then middleware and handler, then the check of the output.

use std::sync::Arc;

use bytes::Bytes;
use jsonschema::json::{Array as _, Node as _};

use super::{
    ToolEntry,
    forward::{InnerArguments, NotForwarded},
    layered::ToolCall,
    output::ToolOutput,
    service::ToolResult,
    shorten::shorten,
};
use crate::{
    call::{context::Context, rounds::respond},
    protocol::{
        error::ProtocolError,
        json::{self, Node},
        response::Response,
        scan::scan,
    },
    registry::{
        shelf::Shelf,
        table::{Incoming, Plan},
    },
    schema::{input::NO_ARGUMENTS, mirror::ParamHeaders, no_arguments},
};

/// A call's arguments, before any check.
struct Sent<'a> {
    /// `None` if they are left out.
    arguments: Option<Node<'a>>,
    /// The text that they are a part of.
    source: &'a Bytes,
    /// Whether the client knew which of them to mirror in headers.
    must_be_mirrored: bool,
}

pub(super) fn accept(
    mut incoming: Incoming<'_>,
    tools: &Shelf<ToolEntry>,
) -> Result<Plan, ProtocolError> {
    let (message, request) = (incoming.message, &mut incoming.request);
    let named = tools.find_seen("tool", request)?;
    let forwarded = match named.forward(message, request.caller.identity.as_ref()) {
        Ok(forwarded) => forwarded,
        Err(reason) => {
            request.permit(&named.entry)?;
            // What an anonymous caller cannot find may exist for one who signs in.
            if let Some(guard) = request.guard().filter(|_| reason == NotForwarded::Unknown) {
                guard.protection.require_sign_in(request.caller.identity.as_ref())?;
            }
            let sent = Sent {
                arguments: message.param("arguments"),
                source: message.text(),
                must_be_mirrored: !request.revision.has_handshake(),
            };
            return plan(named.clone(), sent, incoming);
        }
    };
    request.target = forwarded.name;
    // The real tool goes first, so that a challenge names its scopes.
    let tool = tools.find("tool", request)?.clone();
    request.permit(&named.entry)?;
    let plan_for = |arguments: Option<Node<'_>>, source: &Bytes| {
        plan(tool, Sent { arguments, source, must_be_mirrored: false }, incoming)
    };
    match forwarded.arguments {
        InnerArguments::InMessage(arguments) => plan_for(arguments, message.text()),
        InnerArguments::Unquoted(text) => {
            let scan =
                scan(&text).map_err(|cause| ProtocolError::invalid_params(cause.to_string()))?;
            plan_for(Some(scan.root()), &text)
        }
    }
}

fn plan(
    tool: Arc<ToolEntry>,
    sent: Sent<'_>,
    incoming: Incoming<'_>,
) -> Result<Plan, ProtocolError> {
    let Incoming { message, request, admission, param_headers } = incoming;
    let (arguments, invalid) = check_arguments(&tool, sent, param_headers)?;
    let context = Context::begin(message, request, &tool.entry, arguments, &admission)?;
    Ok(Plan::run(tool.entry.clone(), async move {
        let start = || ToolCall::start(&context, &tool, invalid.clone());
        respond(&context, &admission, start, |result| reply(result, &tool, &context)).await
    }))
}

/// Gives the text that the handler may read. Invalid arguments still pass through middleware: they
/// are given as sent, with what the model is told is wrong with them.
fn check_arguments(
    tool: &ToolEntry,
    sent: Sent<'_>,
    param_headers: Option<&ParamHeaders>,
) -> Result<(Bytes, Option<Arc<str>>), ProtocolError> {
    let node = sent.arguments;
    let text = || node.map_or(NO_ARGUMENTS, |node| json::slice(sent.source, node));
    let input = match &tool.entry.input {
        None if tool.refuses_unknown => no_arguments::schema_for(node, tool.repair),
        input => input.as_deref(),
    };
    let Some(input) = input else { return Ok((NO_ARGUMENTS, None)) };
    if let Some(headers) = param_headers {
        input.mirrors.check(node, headers, sent.must_be_mirrored)?;
    }
    let checked = match node {
        None => input.check_text(NO_ARGUMENTS),
        Some(node) if may_mean_an_object(node) => input.check(node, text()),
        Some(_) => return Err(ProtocolError::invalid_params("`arguments` must be an object.")),
    };
    Ok(checked.map_or_else(|wrong| (text(), Some(wrong.into())), |valid| (valid, None)))
}

/// Repair takes the object out of a string, and reads `[]` as an empty one.
pub(super) fn may_mean_an_object(sent: Node<'_>) -> bool {
    sent.as_object().is_some()
        || sent.is_string()
        || sent.as_array().is_some_and(|array| array.len() == 0)
}

/// The output that the client gets: checked, cut, and with a failure as its text.
pub(super) fn finish(result: ToolResult, tool: &ToolEntry, context: &Context) -> ToolOutput {
    let schema = tool.output.as_deref();
    let checked = match result {
        Ok(output) if output.is_unchecked => return output,
        Ok(output) => match schema.map(|schema| output.check(schema)) {
            Some(Err(error)) => Err(context.report(error)),
            _ => Ok(output),
        },
        Err(error) => Err(error),
    };
    let mut output =
        checked.unwrap_or_else(|error| ToolOutput::new().content(tool.text_of(&error)).failed());
    if let Some(limit) = tool.settings.max_result_text {
        shorten(&mut output, limit, schema.is_some());
    }
    output
}

fn reply(result: ToolResult, tool: &ToolEntry, context: &Context) -> Response {
    let (request, output) = (context.request(), finish(result, tool, context));
    let schema = tool.output.as_deref().filter(|_| !output.is_unchecked);
    let mut response = request.reply_with_meta("complete", output.meta_entries(), |out| {
        output.write(out, request.revision, schema);
    });
    response.is_tool_error = output.is_error();
    response
}
