//! Incoming messages: one scan serves the envelope, the depth limit and validation.

use std::{borrow::Cow, fmt};

use bytes::{Buf, Bytes};
use jsonschema::json::{Array as _, JsonTextDocument, Node as _};
use serde_json::Value;

use super::{
    envelope::Envelope,
    error::ProtocolError,
    id::RequestId,
    json::{self, Node},
    limits::Limits,
    meta_key, method,
    parse_error::ParseError,
    revision::{Feature, Revision},
    scan::scan,
};

/// What some editors and shells write before UTF-8 text. A message may begin with it.
pub const BYTE_ORDER_MARK: &[u8] = b"\xEF\xBB\xBF";

self_cell::self_cell! {
    struct Scan {
        owner: Bytes,
        #[covariant]
        dependent: JsonTextDocument,
    }
}

self_cell::self_cell! {
    struct Parsed {
        owner: Scan,
        #[covariant]
        dependent: Envelope,
    }
}

/// A JSON-RPC message from a client, with its envelope checked.
///
/// ```
/// use toolgrain_core::{Message, adapter::MessageKind};
///
/// let message = Message::parse(r#"{"jsonrpc":"2.0","id":1,"method":"ping"}"#)?;
/// assert_eq!(message.kind(), MessageKind::Request);
/// assert_eq!(message.method(), Some("ping"));
/// # Ok::<(), toolgrain_core::ParseError>(())
/// ```
pub struct Message {
    parsed: Parsed,
    /// Whether the server made the message, and no client sent it.
    pub(crate) is_ours: bool,
}

/// What a [`Message`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MessageKind {
    /// It has a method and an id, and gets a response.
    Request,
    /// It has a method and no id.
    Notification,
    /// It answers a request from the server.
    Response,
    /// It is an array of messages.
    Batch,
}

impl Message {
    /// Scans `bytes` and checks the JSON-RPC envelope.
    ///
    /// # Errors
    ///
    /// When `bytes` are not JSON, nest 128 levels deep, or are no JSON-RPC message. The error
    /// converts into the [`Response`](crate::Response) that the peer should get.
    pub fn parse(bytes: impl Into<Bytes>) -> Result<Self, ParseError> {
        let mut bytes = bytes.into();
        if bytes.starts_with(BYTE_ORDER_MARK) {
            bytes.advance(BYTE_ORDER_MARK.len());
        }
        let scan = Scan::try_new_or_recover(bytes, |bytes| scan(bytes))
            .map_err(|(bytes, cause)| ParseError::not_json(&bytes, &cause))?;
        let parsed = Parsed::try_new(scan, |scan| Envelope::read(scan.borrow_dependent().root()))?;
        Ok(Self { parsed, is_ours: false })
    }

    /// Makes a message from a JSON value.
    ///
    /// # Errors
    ///
    /// As [`parse`](Self::parse).
    pub fn from_value(value: Value) -> Result<Self, ParseError> {
        Self::parse(value.to_string())
    }

    pub(crate) fn session_stream() -> Self {
        let request =
            serde_json::json!({ "jsonrpc": "2.0", "id": 0, "method": method::SESSION_STREAM });
        Self { is_ours: true, ..Self::from_value(request).expect("it is a request") }
    }

    /// What kind of message this is.
    pub fn kind(&self) -> MessageKind {
        self.envelope().kind
    }

    /// The id of a request, or of the request that a response answers.
    pub fn id(&self) -> Option<&RequestId> {
        self.envelope().id.as_ref()
    }

    /// The method of a request or a notification.
    pub fn method(&self) -> Option<&str> {
        self.envelope().method.as_deref()
    }

    /// The parameter `key`, if it is a string.
    pub fn string_param(&self, key: &str) -> Option<Cow<'_, str>> {
        self.param(key)?.as_string()
    }

    /// The length of the message's text, in bytes.
    pub fn size(&self) -> usize {
        self.text().len()
    }

    /// Checks the [`size`](Self::size) against `max_message_bytes`.
    ///
    /// # Errors
    ///
    /// When the message is larger.
    pub fn check_size(&self, limits: &Limits) -> Result<(), ProtocolError> {
        let limit = limits.max_message_bytes;
        if self.size() > limit { Err(ProtocolError::too_large(limit)) } else { Ok(()) }
    }

    /// Whether the client sent a progress token.
    pub fn wants_progress(&self) -> bool {
        self.envelope().progress_token.is_some()
    }

    /// Whether the client asks for log messages with this request, as from 2026-07-28.
    pub fn wants_logs(&self) -> bool {
        self.envelope().log_level.is_some()
    }

    /// Whether this is `initialize` or `ping`, which are about the connection and run no handler.
    pub fn is_connection_upkeep(&self) -> bool {
        matches!(self.method(), Some(method::INITIALIZE | method::PING))
    }

    /// The request that this message cancels, if it is `notifications/cancelled`.
    pub fn cancels(&self) -> Option<RequestId> {
        let is_cancellation =
            self.kind() == MessageKind::Notification && self.method() == Some(method::CANCELLED);
        is_cancellation.then(|| RequestId::read(self.param("requestId")?)).flatten()
    }

    /// The revision that `_meta` names, supported or not.
    pub fn stated_revision(&self) -> Option<&str> {
        match self.envelope().revision.as_ref()? {
            Ok(known) => Some(known.as_str()),
            Err(unknown) => Some(unknown),
        }
    }

    /// Whether the request is one that describes itself in `_meta`, as from 2026-07-28.
    ///
    /// `outer` is the revision that the transport knows, from a header or a handshake.
    ///
    /// # Errors
    ///
    /// When it is such a request but lacks a required field.
    pub fn is_self_describing(&self, outer: Option<Revision>) -> Result<bool, ProtocolError> {
        let Envelope { revision, has_capabilities, .. } = self.envelope();
        let is_self_describing = match (revision, outer) {
            (Some(Ok(stated)), _) if stated.has_handshake() => false,
            (Some(_), _) => true,
            (None, _) if self.method() == Some(method::INITIALIZE) => false,
            (None, Some(outer)) => !outer.has_handshake(),
            (None, None) => *has_capabilities || self.method() == Some(method::DISCOVER),
        };
        if is_self_describing && (revision.is_none() || !has_capabilities) {
            return Err(ProtocolError::invalid_params(format!(
                "`params._meta` must have the string `{}` and the object `{}`.",
                meta_key::REVISION,
                meta_key::CAPABILITIES,
            )));
        }
        Ok(is_self_describing)
    }

    /// Splits a batch into its messages. `revision` is the one that the transport knows.
    pub(crate) fn split_batch(
        &self,
        revision: Option<Revision>,
        limits: &Limits,
    ) -> Result<Vec<Result<Self, ParseError>>, ProtocolError> {
        let revision = revision.unwrap_or(Revision::UNSTATED);
        if !revision.has(Feature::Batches) {
            return Err(ProtocolError::invalid_request(format!(
                "Revision {revision} has no batches."
            )));
        }
        let allowed = 1..=limits.max_batch_len;
        let Some(batch) = self.root().as_array().filter(|batch| allowed.contains(&batch.len()))
        else {
            return Err(ProtocolError::invalid_request(format!(
                "A batch holds from 1 to {} messages, the server's `max_batch_len`.",
                allowed.end(),
            )));
        };
        let parse = |node| {
            let message = Self::parse(self.slice(node))?;
            let fits = message.kind() != MessageKind::Batch
                && message.method() != Some(method::INITIALIZE)
                && message.stated_revision().is_none_or(|stated| stated == revision.as_str());
            if fits {
                return Ok(message);
            }
            let reason =
                "A batch cannot hold a batch, `initialize`, or a request of another revision.";
            Err(ParseError::invalid(message.id().cloned(), reason))
        };
        Ok(batch.elements().map(parse).collect())
    }

    /// The revision in which the request is served.
    pub(crate) fn revision(&self, outer: Option<Revision>) -> Result<Revision, ProtocolError> {
        self.is_self_describing(outer)?;
        match &self.envelope().revision {
            Some(Ok(stated)) => Ok(*stated),
            Some(Err(unknown)) => Err(ProtocolError::unsupported_revision(unknown)),
            // Only `initialize` gets here under a revision with no handshake.
            None => {
                Ok(outer
                    .map_or(Revision::UNSTATED, |outer| outer.min(Revision::LAST_WITH_HANDSHAKE)))
            }
        }
    }

    pub(crate) fn envelope(&self) -> &Envelope<'_> {
        self.parsed.borrow_dependent()
    }

    pub(crate) fn text(&self) -> &Bytes {
        self.parsed.borrow_owner().borrow_owner()
    }

    pub(crate) fn root(&self) -> Node<'_> {
        self.parsed.borrow_owner().borrow_dependent().root()
    }

    pub(crate) fn param(&self, key: &str) -> Option<Node<'_>> {
        self.envelope().param(key)
    }

    /// Whether `text` is a [`slice`](Self::slice) of this message, and not a copy.
    pub(crate) fn holds(&self, text: &[u8]) -> bool {
        self.text().as_ptr_range().contains(&text.as_ptr())
    }

    pub(crate) fn slice(&self, node: Node<'_>) -> Bytes {
        json::slice(self.text(), node)
    }
}

// The text is left out: arguments are the users' data.
impl fmt::Debug for Message {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Message")
            .field("kind", &self.kind())
            .field("id", &self.id())
            .field("method", &self.method())
            .finish_non_exhaustive()
    }
}
