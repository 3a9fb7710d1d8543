//! Replies, written straight to bytes.

use std::fmt;

use bytes::Bytes;

use super::json::Writer;
use crate::{ProtocolError, RequestId};

/// A finished JSON-RPC response, or a batch of them: one line of JSON.
#[derive(Clone)]
pub struct Response {
    bytes: Bytes,
    error: Option<ProtocolError>,
    pub(crate) is_tool_error: bool,
}

impl Response {
    /// The response that refuses the request with this id, or a message whose id cannot be read.
    pub fn refusal(id: Option<&RequestId>, error: ProtocolError) -> Self {
        let mut out = envelope(id);
        out.key("error").raw("{").key("code").integer(error.code().0);
        out.key("message").string(error.message());
        if let Some(data) = &error.0.data {
            out.key("data").value(data);
        }
        out.raw("}}");
        Self { bytes: out.into_bytes(), error: Some(error), is_tool_error: false }
    }

    /// Joins the responses to a batch. A batch with nothing to answer gets no reply.
    pub fn batch(responses: Vec<Self>) -> Option<Self> {
        if responses.is_empty() {
            return None;
        }
        let mut out = Writer::new();
        out.array(responses, |out, response| _ = out.raw(response.bytes));
        Some(Self { bytes: out.into_bytes(), error: None, is_tool_error: false })
    }

    pub(crate) fn result(id: &RequestId, write_members: impl FnOnce(&mut Writer)) -> Self {
        let mut out = envelope(Some(id));
        write_members(out.key("result").raw("{"));
        out.raw("}}");
        Self { bytes: out.into_bytes(), error: None, is_tool_error: false }
    }

    /// The JSON-RPC error, if this is one. A tool's own failure is a result, not an error.
    pub fn error(&self) -> Option<&ProtocolError> {
        self.error.as_ref()
    }

    /// The JSON text, which is UTF-8 and has no line break.
    pub fn into_bytes(self) -> Bytes {
        self.bytes
    }
}

// The text is left out: results are the users' data.
impl fmt::Debug for Response {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Response")
            .field("bytes", &self.bytes.len())
            .field("error", &self.error)
            .finish()
    }
}

/// A request from the server to the client, or with no id a notification.
pub(crate) fn server_message(
    id: Option<&RequestId>,
    method: &str,
    write_params: impl FnOnce(&mut Writer),
) -> Bytes {
    let mut out = envelope(id);
    write_params(out.key("method").string(method).key("params").raw("{"));
    out.raw("}}");
    out.into_bytes()
}

fn envelope(id: Option<&RequestId>) -> Writer {
    let mut out = Writer::new();
    out.raw(r#"{"jsonrpc":"2.0""#);
    if let Some(id) = id {
        id.write(out.key("id"));
    }
    out
}
