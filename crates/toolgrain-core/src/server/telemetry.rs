//! A span for each request and notification, named as OpenTelemetry's conventions for MCP say. It never holds
//! arguments, results or tokens.

use std::borrow::Cow;

use tracing::{Span, field::Empty};

use super::{Server, options::SharedOptions};
use crate::{
    call::entry::Entry,
    protocol::{
        error::{ErrorCode, ProtocolError},
        handshake::Handshake,
        id::RequestId,
        json::clip,
        message::Message,
        response::Response,
        revision::Revision,
    },
};

pub(super) struct Observation {
    pub(super) span: Span,
    method: &'static str,
    is_answered: bool,
    #[cfg(feature = "opentelemetry")]
    measurement: super::otel::Measurement,
}

impl Observation {
    #[cfg_attr(not(feature = "opentelemetry"), expect(unused_variables))]
    pub(super) fn begin(
        server: &Server,
        message: &Message,
        known_method: Option<&'static str>,
        options: &SharedOptions,
    ) -> Self {
        // A peer must not choose the names in telemetry.
        let method = known_method.unwrap_or("_OTHER");
        let (outer, network) = (options.revision, options.network);
        let is_tool_call = method == "tools/call";
        let uri = || (method == "resources/read").then(|| message.string_param("uri")).flatten();
        let revision = || {
            let negotiated = Handshake::of(message).map(|handshake| handshake.revision);
            negotiated.or_else(|| message.revision(outer).ok()).map(Revision::as_str)
        };
        let span = tracing::info_span!(
            "mcp.request",
            otel.name = Empty,
            otel.kind = "server",
            otel.status_code = Empty,
            otel.status_description = Empty,
            mcp.method.name = method,
            mcp.protocol.version = revision(),
            mcp.resource.uri = uri().as_deref().map(uri_text).as_deref(),
            jsonrpc.request.id = message.id().map(id_text),
            gen_ai.operation.name = is_tool_call.then_some("execute_tool"),
            gen_ai.tool.name = Empty,
            gen_ai.prompt.name = Empty,
            network.transport = network.map(|it| it.transport),
            network.protocol.name = network.and_then(|it| it.protocol),
            network.protocol.version = network.and_then(|it| it.version),
            error.type = Empty,
            rpc.response.status_code = Empty,
        );
        Self {
            #[cfg(feature = "opentelemetry")]
            measurement: super::otel::Measurement::begin(
                server,
                message,
                &span,
                method,
                revision(),
                network,
            ),
            span,
            method,
            is_answered: false,
        }
    }

    /// Names the span, with the tool or the prompt that runs.
    pub(super) fn name(&mut self, running: Option<&Entry>) {
        let (key, target) = match (self.method, running) {
            ("tools/call", Some(tool)) => ("gen_ai.tool.name", &tool.key),
            ("prompts/get", Some(prompt)) => ("gen_ai.prompt.name", &prompt.key),
            _ => {
                self.span.record("otel.name", self.method);
                return;
            }
        };
        self.add(key, target);
        if !self.span.is_disabled() {
            self.span.record("otel.name", format!("{} {target}", self.method));
        }
    }

    /// `None` for a request that was cancelled.
    pub(super) fn end(&mut self, response: Option<&Response>) {
        let Some(response) = response else { return };
        self.is_answered = true;
        if let Some(code) = response.error().map(ProtocolError::code) {
            self.add("rpc.response.status_code", &code.to_string());
            if let Some(description) = servers_fault(code) {
                self.fail(&code.to_string(), description);
            }
        } else if response.is_tool_error {
            self.fail("tool_error", "The tool's result is an error.");
        }
    }

    /// A notification has a response only if it is refused.
    pub(super) fn end_notification(mut self, refusal: Option<&Response>) {
        self.is_answered = true;
        self.end(refusal);
    }

    fn fail(&mut self, error_type: &str, description: &'static str) {
        self.span.record("otel.status_code", "error");
        self.span.record("otel.status_description", description);
        self.add("error.type", error_type);
    }

    fn add(&mut self, key: &'static str, value: &str) {
        self.span.record(key, value);
        #[cfg(feature = "opentelemetry")]
        self.measurement.add(key, value);
    }
}

// Here, so that a dropped connection counts as well as a token.
impl Drop for Observation {
    fn drop(&mut self) {
        if !self.is_answered {
            self.fail("cancelled", "The request was cancelled.");
        }
    }
}

/// The span's status, unless the fault is the client's. The error's own text may quote arguments.
fn servers_fault(code: ErrorCode) -> Option<&'static str> {
    match code {
        // The conventions name the first five codes; the others are ours, for HTTP's 401, 403 and 429.
        ErrorCode::PARSE_ERROR
        | ErrorCode::INVALID_REQUEST
        | ErrorCode::METHOD_NOT_FOUND
        | ErrorCode::INVALID_PARAMS
        | ErrorCode::RESOURCE_NOT_FOUND
        | ErrorCode::UNAUTHORIZED
        | ErrorCode::RATE_LIMITED => None,
        ErrorCode::INTERNAL_ERROR => Some("The handler failed."),
        ErrorCode::UNAVAILABLE => Some("The server is closed, at a limit, or without its store."),
        ErrorCode::HEADER_MISMATCH => Some("A header does not match the message."),
        ErrorCode::MISSING_CAPABILITY => Some("The client lacks a capability."),
        ErrorCode::UNSUPPORTED_REVISION => Some("The revision is not supported."),
        _ => Some("The request was refused."),
    }
}

/// The query is left out: it holds arguments.
fn uri_text(uri: &str) -> Cow<'_, str> {
    clip(uri.split_once('?').map_or(uri, |(path, _)| path), 512)
}

fn id_text(id: &RequestId) -> String {
    match id {
        RequestId::Number(number) => number.to_string(),
        RequestId::String(text) => clip(text, 128).into(),
    }
}
