//! A span for each request, named as OpenTelemetry's conventions for MCP say. It never holds
//! arguments, results or tokens.

use std::borrow::Cow;

use tracing::{Span, field::Empty};

use crate::{
    ErrorCode, Handshake, Message, ProtocolError, RequestId, Response, Revision, Server,
    protocol::{json::clip, method::Method},
};

pub(super) struct Observation {
    pub(super) span: Span,
    method: &'static str,
    /// The attribute for the name of what the method acts on.
    target_key: &'static str,
    is_answered: bool,
    #[cfg(feature = "opentelemetry")]
    measurement: super::otel::Measurement,
}

impl Observation {
    #[cfg_attr(not(feature = "opentelemetry"), expect(unused_variables))]
    pub(super) fn begin(server: &Server, message: &Message, outer: Option<Revision>) -> Self {
        let known = message.envelope.method.as_ref();
        let method = known.map_or("", Method::known_name);
        let is_tool_call = known == Some(&Method::CallTool);
        let revision = || {
            let negotiated = Handshake::of(message).map(|handshake| handshake.revision);
            negotiated.or_else(|| message.revision(outer).ok()).map(Revision::as_str)
        };
        let span = tracing::info_span!(
            "mcp.request",
            otel.name = Empty,
            otel.kind = "server",
            otel.status_code = Empty,
            mcp.method.name = method,
            mcp.protocol.version = revision(),
            mcp.resource.uri = message.target().filter(|_| known == Some(&Method::ReadResource)).map(uri_text).as_deref(),
            jsonrpc.request.id = message.id().map(id_text),
            gen_ai.operation.name = is_tool_call.then_some("execute_tool"),
            gen_ai.tool.name = Empty,
            gen_ai.prompt.name = Empty,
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
            ),
            span,
            method,
            target_key: if is_tool_call { "gen_ai.tool.name" } else { "gen_ai.prompt.name" },
            is_answered: false,
        }
    }

    /// Names the span, with the tool or prompt if it exists: a peer must not choose names.
    pub(super) fn name(&mut self, target: Option<&str>) {
        #[cfg(feature = "opentelemetry")]
        target.inspect(|target| self.measurement.add(self.target_key, target));
        match target {
            _ if self.span.is_disabled() => &self.span,
            Some(target) => self
                .span
                .record(self.target_key, target)
                .record("otel.name", format!("{} {target}", self.method)),
            None => self.span.record("otel.name", self.method),
        };
    }

    pub(super) fn end(mut self, response: Option<&Response>) {
        let Some(response) = response else { return };
        self.is_answered = true;
        if let Some(code) = response.error().map(ProtocolError::code) {
            self.add("rpc.response.status_code", &code.to_string());
            if is_servers_fault(code) {
                self.fail(&code.to_string());
            }
        } else if response.is_tool_error {
            self.fail("tool_error");
        }
    }

    fn fail(&mut self, error_type: &str) {
        self.span.record("otel.status_code", "error");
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
            self.fail("cancelled");
        }
    }
}

/// The conventions name the first five codes; the last is ours, and stands for HTTP's 401 and 403.
fn is_servers_fault(code: ErrorCode) -> bool {
    ![
        ErrorCode::PARSE_ERROR,
        ErrorCode::INVALID_REQUEST,
        ErrorCode::METHOD_NOT_FOUND,
        ErrorCode::INVALID_PARAMS,
        ErrorCode::RESOURCE_NOT_FOUND,
        ErrorCode::UNAUTHORIZED,
    ]
    .contains(&code)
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
