//! Messages that cannot be read, and finding their id all the same so that no client waits for ever.

use std::fmt;

use serde::de::{DeserializeSeed, Deserializer, IgnoredAny, MapAccess, Visitor};
use serde_json::Number;

use super::{
    error::{ErrorCode, ProtocolError},
    id::RequestId,
    response::Response,
};

/// Why bytes are not a [`Message`](crate::Message). Converts into the [`Response`] for the peer.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{error}")]
pub struct ParseError {
    id: Option<RequestId>,
    is_response: bool,
    error: ProtocolError,
}

impl ParseError {
    /// How much of either end of a message [`too_large`](Self::too_large) can use.
    pub const END_BYTES: usize = 512;

    /// The error for a message of more than `limit` bytes, which the transport did not keep.
    ///
    /// The id is looked for in `head` and `tail`, the message's first and last bytes.
    pub fn too_large(limit: usize, head: &[u8], tail: &[u8]) -> Self {
        let (id, is_response) = find_id(head, tail);
        Self { id, is_response, error: ProtocolError::too_large(limit) }
    }

    /// The server's request that the message was meant to answer, if it began as a response.
    pub fn answers(&self) -> Option<&RequestId> {
        self.id.as_ref().filter(|_| self.is_response)
    }

    /// The JSON-RPC error that the peer gets.
    pub fn error(&self) -> &ProtocolError {
        &self.error
    }

    pub(crate) fn not_json(bytes: &[u8], cause: &serde_json::Error) -> Self {
        let cause =
            cause.to_string().replace("recursion limit exceeded", "it nests 128 levels deep");
        let message = format!("The message cannot be read as JSON: {cause}.");
        let (id, is_response) = find_id(bytes, bytes);
        Self { id, is_response, error: ProtocolError::new(ErrorCode::PARSE_ERROR, message) }
    }

    pub(crate) fn invalid(id: Option<RequestId>, reason: &str) -> Self {
        Self { id, is_response: false, error: ProtocolError::invalid_request(reason) }
    }
}

impl From<ParseError> for Response {
    fn from(error: ParseError) -> Self {
        // A response's id is one of the server's; echoing it would answer some request of the client's.
        Self::refusal(error.id.as_ref().filter(|_| !error.is_response), error.error)
    }
}

/// Also tells whether the message is a response.
fn find_id(head: &[u8], tail: &[u8]) -> (Option<RequestId>, bool) {
    // Digits at the end may be a cut id: `12` of `123`.
    let uncut = head.iter().rposition(|byte| !byte.is_ascii_digit()).map_or(0, |last| last + 1);
    let (found, _) = read_members(&head[..uncut]);
    // The official TypeScript client writes the id last, past whatever is broken. The rest of
    // the text after a comma is a whole object only if that comma is the root's.
    let tail = &tail[tail.len().saturating_sub(ParseError::END_BYTES)..];
    let commas = (0..tail.len()).rev().filter(|&at| tail[at] == b',');
    let mut endings = commas.map(|at| read_members(&[b"{", &tail[at + 1..]].concat()));
    let id = found.id.or_else(|| {
        found
            .is_object
            .then(|| endings.find_map(|(found, is_whole)| found.id.filter(|_| is_whole)))?
    });
    (id, found.is_response)
}

/// Reads the members of an object for as long as they parse, and tells whether all did.
fn read_members(text: &[u8]) -> (Found, bool) {
    let mut found = Found::default();
    let mut reader = serde_json::Deserializer::from_slice(text);
    let is_whole = reader.deserialize_map(&mut found).is_ok() && reader.end().is_ok();
    (found, is_whole)
}

/// Reads an id, and stops at any other value, however large.
struct Id;

impl<'de> DeserializeSeed<'de> for Id {
    type Value = Option<RequestId>;

    fn deserialize<D: Deserializer<'de>>(self, from: D) -> Result<Self::Value, D::Error> {
        from.deserialize_any(self)
    }
}

impl Visitor<'_> for Id {
    type Value = Option<RequestId>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an id")
    }

    fn visit_str<E>(self, id: &str) -> Result<Self::Value, E> {
        Ok(Some(RequestId::String(id.into())))
    }

    fn visit_i64<E>(self, id: i64) -> Result<Self::Value, E> {
        Ok(Some(RequestId::Number(id.into())))
    }

    fn visit_u64<E>(self, id: u64) -> Result<Self::Value, E> {
        Ok(Some(RequestId::Number(id.into())))
    }

    fn visit_f64<E>(self, id: f64) -> Result<Self::Value, E> {
        Ok(Number::from_f64(id).as_ref().and_then(RequestId::from_number))
    }
}

#[derive(Default)]
struct Found {
    id: Option<RequestId>,
    is_object: bool,
    is_response: bool,
}

impl<'de> Visitor<'de> for &mut Found {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<(), A::Error> {
        self.is_object = true;
        while let Some(key) = members.next_key::<String>()? {
            if key == "id" {
                self.id = members.next_value_seed(Id)?;
            } else {
                self.is_response |= key == "result" || key == "error";
                // serde_json skips a value without a depth limit and without recursion.
                members.next_value::<IgnoredAny>()?;
            }
        }
        Ok(())
    }
}
