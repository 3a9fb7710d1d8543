//! The headers that repeat parts of the body, by which gateways route. They must agree with it.

use std::borrow::Cow;

use http::{HeaderMap, HeaderValue};
use toolgrain_core::{ErrorCode, Handshake, Message, ParamHeaders, ProtocolError, Revision};

const PARAM_PREFIX: &str = "mcp-param-";

/// The `Mcp-*` headers of a request, found in one pass.
#[derive(Default)]
pub(crate) struct Mirrors<'a> {
    revision: Sent<'a>,
    method: Sent<'a>,
    name: Sent<'a>,
    pub(crate) params: ParamHeaders,
}

/// What the headers and the body settle together.
#[derive(Clone, Copy, Default)]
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

impl<'a> Mirrors<'a> {
    pub(crate) fn read(headers: &'a HeaderMap) -> Self {
        let mut mirrors = Self::default();
        for (name, value) in headers {
            match name.as_str() {
                "mcp-protocol-version" => mirrors.revision.add(value),
                "mcp-method" => mirrors.method.add(value),
                "mcp-name" => mirrors.name.add(value),
                other => {
                    if let Some(param) = other.strip_prefix(PARAM_PREFIX) {
                        let decoded = value.to_str().ok().and_then(decode);
                        mirrors.params.push(param, decoded.map(Cow::into_owned));
                    }
                }
            }
        }
        mirrors
    }

    /// Checks a request or a batch. Before 2026-07-28 each header is optional, but binding.
    pub(crate) fn check(&self, message: &Message) -> Result<Agreed, ProtocolError> {
        let revision = match self.revision {
            Sent::Text(name) => Some(name.parse::<Revision>()),
            _ => None,
        };
        let known = revision.as_ref().and_then(|revision| revision.as_ref().ok().copied());
        let is_self_describing = message.method().is_some() && message.is_self_describing(known)?;

        let stated = message.stated_revision();
        self.revision.check("MCP-Protocol-Version", is_self_describing, |sent| {
            stated.is_none_or(|stated| stated == sent)
        })?;
        self.method
            .check("Mcp-Method", is_self_describing, |sent| message.method() == Some(sent))?;
        // No one name stands for a batch.
        if message.target().is_some() || message.method().is_none() {
            self.name.check("Mcp-Name", is_self_describing, |sent| {
                decode(sent).is_some_and(|sent| message.target() == Some(&sent))
            })?;
        }

        // `initialize` is where a client newer than we are learns our revisions.
        match revision {
            Some(Err(unsupported)) if Handshake::of(message).is_none() => Err(unsupported),
            _ => Ok(Agreed { revision: known, is_self_describing }),
        }
    }
}

impl<'a> Sent<'a> {
    fn add(&mut self, value: &'a HeaderValue) {
        *self = match (*self, value.to_str().map(str::trim_ascii)) {
            (Self::Absent, Ok(text)) => Self::Text(text),
            (Self::Text(first), Ok(text)) if first == text => Self::Text(text),
            _ => Self::Malformed,
        };
    }

    fn check(
        self,
        header: &str,
        is_required: bool,
        agrees: impl FnOnce(&str) -> bool,
    ) -> Result<(), ProtocolError> {
        let problem = match self {
            Self::Absent if !is_required => return Ok(()),
            Self::Absent => "is missing",
            Self::Text(sent) if agrees(sent) => return Ok(()),
            Self::Text(_) => "does not match the body",
            Self::Malformed => "is repeated, or is not ASCII text",
        };
        Err(ProtocolError::new(
            ErrorCode::HEADER_MISMATCH,
            format!("The header {header} {problem}."),
        ))
    }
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
