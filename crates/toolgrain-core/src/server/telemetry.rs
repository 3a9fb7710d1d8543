//! A span for each request, named as OpenTelemetry's conventions for MCP say. It never holds
//! arguments, results or tokens.

use tracing::{Span, field::Empty};

use crate::{
    ErrorCode, Message, RequestId, Response, Revision, Server,
    protocol::{json::clip, method::Method},
};

pub(super) struct Observation {
    pub(super) span: Span,
    method: &'static str,
    /// The attribute for the name of what the method acts on.
    target_key: &'static str,
    #[cfg(feature = "opentelemetry")]
    measurement: super::otel::Measurement,
}

impl Observation {
    #[cfg_attr(not(feature = "opentelemetry"), expect(unused_variables))]
    pub(super) fn begin(server: &Server, message: &Message, outer: Option<Revision>) -> Self {
        let known = message.envelope.method.as_ref();
        let method = known.map_or("", Method::known_name);
        let is_tool_call = known == Some(&Method::CallTool);
        let revision = || message.revision(outer).ok().map(Revision::as_str);
        let span = tracing::info_span!(
            "mcp.request",
            otel.name = Empty,
            otel.kind = "server",
            otel.status_code = Empty,
            mcp.method.name = method,
            mcp.protocol.version = revision(),
            mcp.resource.uri = message.target().filter(|_| known == Some(&Method::ReadResource)).map(|uri| clip(uri, 512)).as_deref(),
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
        match response
            .map(|response| (response.error().map(|error| error.code()), response.is_tool_error))
        {
            Some((Some(code), _)) => {
                self.add("rpc.response.status_code", &code.to_string());
                if is_servers_fault(code) {
                    self.fail(&code.to_string());
                }
            }
            Some((None, true)) => self.fail("tool_error"),
            Some((None, false)) => {}
            None => self.add("error.type", "cancelled"),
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

fn is_servers_fault(code: ErrorCode) -> bool {
    ![
        ErrorCode::PARSE_ERROR,
        ErrorCode::INVALID_REQUEST,
        ErrorCode::METHOD_NOT_FOUND,
        ErrorCode::INVALID_PARAMS,
        ErrorCode::RESOURCE_NOT_FOUND,
    ]
    .contains(&code)
}

fn id_text(id: &RequestId) -> String {
    match id {
        RequestId::Number(number) => number.to_string(),
        RequestId::String(text) => clip(text, 128).into(),
    }
}
