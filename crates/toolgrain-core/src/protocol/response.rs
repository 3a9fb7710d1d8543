//! Replies, written straight to bytes.

use std::fmt;

use bytes::Bytes;

use super::{error::ProtocolError, id::RequestId, json::Writer, limits::SMALL_BYTES};

/// A finished JSON-RPC response, or a batch of them: one line of JSON.
#[derive(Clone)]
pub struct Response {
    start: Bytes,
    /// The rest of a batch's text, which is too large to join without need.
    rest: Vec<Bytes>,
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
        Self { error: Some(error), ..Self::new(out.into_bytes()) }
    }

    /// Joins the responses to a batch. A batch with nothing to answer gets no reply.
    pub(crate) fn batch(responses: Vec<Self>) -> Option<Self> {
        let mut rest = Vec::new();
        for response in responses {
            rest.extend(response.into_pieces());
            rest.push(Bytes::from_static(b","));
        }
        *rest.last_mut()? = Bytes::from_static(b"]");
        Some(Self { rest, ..Self::new(Bytes::from_static(b"[")) })
    }

    fn new(start: Bytes) -> Self {
        Self { start, rest: Vec::new(), error: None, is_tool_error: false }
    }

    pub(crate) fn result(id: &RequestId, write_members: impl FnOnce(&mut Writer)) -> Self {
        let mut out = envelope(Some(id));
        write_members(out.key("result").raw("{"));
        out.raw("}}");
        Self::new(out.into_bytes())
    }

    /// The JSON-RPC error, if this is one. A tool's own failure is a result, not an error.
    pub fn error(&self) -> Option<&ProtocolError> {
        self.error.as_ref()
    }

    /// The JSON text, which is UTF-8 and has no line break.
    pub fn into_bytes(self) -> Bytes {
        if self.rest.is_empty() {
            return self.start;
        }
        let mut joined = Vec::with_capacity(self.size());
        self.into_pieces().for_each(|piece| joined.extend_from_slice(&piece));
        joined.into()
    }

    /// The same text in pieces, which spares a batch its copy.
    pub fn into_pieces(self) -> impl Iterator<Item = Bytes> {
        std::iter::once(self.start).chain(self.rest)
    }

    /// Whether it takes more than a small request may.
    pub fn is_large(&self) -> bool {
        self.size() > SMALL_BYTES
    }

    /// The length of the text, in bytes.
    pub fn size(&self) -> usize {
        self.start.len() + self.rest.iter().map(Bytes::len).sum::<usize>()
    }
}

// The text is left out: results are the users' data.
impl fmt::Debug for Response {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Response").field("bytes", &self.size()).field("error", &self.error).finish()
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
