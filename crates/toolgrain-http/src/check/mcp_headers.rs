//! The headers that repeat parts of the body, by which gateways route. They must agree with it.

use std::borrow::Cow;

use http::HeaderMap;
use toolgrain_core::{
    ErrorCode, Message, ProtocolError, Revision,
    adapter::{Handshake, MessageKind, MethodInfo, ParamHeaders},
};

use super::unrepeated;

const PARAM_PREFIX: &str = "mcp-param-";

/// The `Mcp-*` headers of a request, found in one pass.
#[derive(Default)]
pub(crate) struct McpHeaders<'a> {
    revision: Sent<'a>,
    method: Sent<'a>,
    name: Sent<'a>,
    pub(crate) params: ParamHeaders,
}

/// What the headers and the body settle together.
#[derive(Clone, Copy)]
pub(crate) struct Agreed {
    /// The revision in the header.
    pub(crate) revision: Option<Revision>,
    pub(crate) is_self_describing: bool,
}

#[derive(Clone, Copy, Default)]
enum Sent<'a> {
    #[default]
    Absent,
    Text(&'a str),
    Malformed,
}

impl<'a> McpHeaders<'a> {
    pub(crate) fn read(headers: &'a HeaderMap) -> Self {
        let mut mcp_headers = Self::default();
        for (name, value) in headers {
            match name.as_str() {
                "mcp-protocol-version" => {
                    mcp_headers.revision.add(value.to_str().ok().map(unrepeated))
                }
                "mcp-method" => mcp_headers.method.add(value.to_str().ok().map(unrepeated)),
                // A URI may have commas of its own.
                "mcp-name" => mcp_headers.name.add(value.to_str().ok()),
                other => {
                    if let Some(param) = other.strip_prefix(PARAM_PREFIX) {
                        let decoded = value.to_str().ok().and_then(decode);
                        mcp_headers.params.push(param, decoded.map(Cow::into_owned));
                    }
                }
            }
        }
        mcp_headers
    }

    /// Checks a message or a batch. Each header that is sent is binding, and only a request of
    /// 2026-07-28 must send them.
    pub(crate) fn check(
        &self,
        message: &Message,
        info: Option<MethodInfo>,
    ) -> Result<Agreed, ProtocolError> {
        let revision = match self.revision {
            Sent::Text(name) => Some(name.parse::<Revision>()),
            _ => None,
        };
        let known = revision.as_ref().and_then(|revision| revision.as_ref().ok().copied());
        let is_self_describing =
            message.kind() == MessageKind::Request && message.is_self_describing(known)?;

        let stated = message.stated_revision();
        self.revision.check("MCP-Protocol-Version", is_self_describing, stated, |sent| {
            stated.is_none_or(|stated| stated == sent)
        })?;
        let (method, target) =
            (message.method(), info.and_then(|info| message.string_param(info.target_key?)));
        let target = target.as_deref();
        if message.kind() != MessageKind::Response {
            self.method
                .check("Mcp-Method", is_self_describing, method, |sent| method == Some(sent))?;
        }
        // No one name stands for a batch.
        if target.is_some() || message.kind() == MessageKind::Batch {
            self.name.check("Mcp-Name", is_self_describing, target, |sent| {
                let is_target = |sent| decode(sent).is_some_and(|sent| target == Some(&sent));
                is_target(sent) || is_target(unrepeated(sent))
            })?;
        }

        // `initialize` is where a client newer than we are learns our revisions.
        match revision.or_else(|| stated.map(str::parse)) {
            Some(Err(unsupported)) if Handshake::of(message).is_none() => Err(unsupported),
            _ => Ok(Agreed { revision: known, is_self_describing }),
        }
    }
}

impl<'a> Sent<'a> {
    fn add(&mut self, value: Option<&'a str>) {
        *self = match (*self, value.map(str::trim_ascii)) {
            (Self::Absent, Some(text)) => Self::Text(text),
            (Self::Text(first), Some(text)) if first == text => Self::Text(text),
            _ => Self::Malformed,
        };
    }

    /// `in_body` is what the header stands for, if the body has one such value.
    fn check(
        self,
        header: &str,
        is_required: bool,
        in_body: Option<&str>,
        agrees: impl FnOnce(&'a str) -> bool,
    ) -> Result<(), ProtocolError> {
        let problem = match (self, in_body) {
            (Self::Absent, _) if !is_required => return Ok(()),
            (Self::Absent, _) => "is missing".to_owned(),
            (Self::Text(sent), _) if agrees(sent) => return Ok(()),
            (Self::Text(sent), Some(in_body)) => {
                format!("is {}, which does not match the body's {}", quoted(sent), quoted(in_body))
            }
            (Self::Text(sent), None) => {
                format!("is {}, which does not match the body", quoted(sent))
            }
            (Self::Malformed, _) => "has different values, or is not ASCII text".to_owned(),
        };
        Err(ProtocolError::new(
            ErrorCode::HEADER_MISMATCH,
            format!("The header {header} {problem}."),
        ))
    }
}

/// A client's text, cut short so that quoting it cannot inflate the reply.
fn quoted(text: &str) -> String {
    format!("`{text:.200}`")
}

/// Undoes the `=?base64?…?=` form, in which a header carries any text. `None` if it is broken.
fn decode(value: &str) -> Option<Cow<'_, str>> {
    let value = value.trim_ascii();
    match value.strip_prefix("=?base64?").and_then(|rest| rest.strip_suffix("?=")) {
        None => Some(value.into()),
        Some(encoded) => {
            let bytes = base64_simd::STANDARD.decode_to_vec(encoded).ok()?;
            String::from_utf8(bytes).ok().map(Cow::Owned)
        }
    }
}
