//! JSON-RPC errors.

use std::{fmt, time::Duration};

use serde_json::{Value, json};

use super::{auth_error::AuthError, json::clip, revision::Revision};

/// The member of an error's `data` that says when to try again.
const RETRY_AFTER: &str = "retryAfterMs";

/// The code of a JSON-RPC error.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ErrorCode(pub i32);

impl ErrorCode {
    /// The message is not JSON.
    pub const PARSE_ERROR: Self = Self(-32700);
    /// The message is not a JSON-RPC request, or is over a limit.
    pub const INVALID_REQUEST: Self = Self(-32600);
    /// The server, or the revision, has no such method.
    pub const METHOD_NOT_FOUND: Self = Self(-32601);
    /// The parameters are wrong, or name something that does not exist.
    pub const INVALID_PARAMS: Self = Self(-32602);
    /// The server failed.
    pub const INTERNAL_ERROR: Self = Self(-32603);
    /// There is no such resource, in the revisions before 2026-07-28.
    pub const RESOURCE_NOT_FOUND: Self = Self(-32002);
    /// An HTTP header is missing or disagrees with the body.
    pub const HEADER_MISMATCH: Self = Self(-32020);
    /// The call needs a capability that the client did not declare.
    pub const MISSING_CAPABILITY: Self = Self(-32021);
    /// The server does not speak the request's revision.
    pub const UNSUPPORTED_REVISION: Self = Self(-32022);
    /// The caller is not authorized. Toolgrain's own code, outside the range that JSON-RPC reserves.
    pub const UNAUTHORIZED: Self = Self(-31001);
    /// The server is closed or full; nothing ran, so it is safe to try again. Toolgrain's own code.
    pub const UNAVAILABLE: Self = Self(-31002);
    /// The caller has sent too many requests; nothing ran. Toolgrain's own code.
    pub const RATE_LIMITED: Self = Self(-31003);
}

impl fmt::Display for ErrorCode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// Why a request is refused: the `error` of a JSON-RPC response.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{} ({})", .0.message, .0.code)]
pub struct ProtocolError(pub(crate) Box<Fields>);

#[derive(Clone, Debug)]
pub(crate) struct Fields {
    pub(crate) code: ErrorCode,
    pub(crate) message: String,
    pub(crate) data: Option<Value>,
    pub(crate) auth: Option<AuthError>,
}

impl ProtocolError {
    /// An error whose `message` the peer is shown.
    pub fn new(code: ErrorCode, message: impl Into<String>) -> Self {
        Self(Box::new(Fields { code, message: message.into(), data: None, auth: None }))
    }

    /// The error's code.
    pub fn code(&self) -> ErrorCode {
        self.0.code
    }

    /// The error's message.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// Why authorization failed, if that is the cause. HTTP makes its challenge from this.
    pub fn auth_error(&self) -> Option<&AuthError> {
        self.0.auth.as_ref()
    }

    /// The refusal of a message of more than `limit` bytes.
    pub fn too_large(limit: usize) -> Self {
        Self::invalid_request(format!(
            "The message is larger than the server's `max_message_bytes`, {limit} bytes."
        ))
    }

    /// The refusal of a request to a server that is closed.
    pub fn closed() -> Self {
        Self::new(ErrorCode::UNAVAILABLE, "The server is shutting down. The request did not run.")
    }

    /// The refusal of a caller who must `wait` before it sends more. Over HTTP, it is a 429.
    pub fn rate_limited(message: impl Into<String>, wait: Duration) -> Self {
        let millis = u64::try_from(wait.as_millis()).unwrap_or(u64::MAX);
        Self::new(ErrorCode::RATE_LIMITED, message).with_data(json!({ RETRY_AFTER: millis }))
    }

    /// How long the caller must wait, if it is [rate-limited](Self::rate_limited).
    pub fn retry_after(&self) -> Option<Duration> {
        self.data()?[RETRY_AFTER].as_u64().map(Duration::from_millis)
    }

    /// The error's `data`.
    pub fn data(&self) -> Option<&Value> {
        self.0.data.as_ref()
    }

    /// Sets the error's `data`, which the peer is shown.
    #[must_use]
    pub fn with_data(mut self, data: Value) -> Self {
        self.0.data = Some(data);
        self
    }

    pub(crate) fn invalid_request(message: impl Into<String>) -> Self {
        Self::new(ErrorCode::INVALID_REQUEST, message)
    }

    pub(crate) fn invalid_params(message: impl Into<String>) -> Self {
        Self::new(ErrorCode::INVALID_PARAMS, message)
    }

    pub(crate) fn unknown(kind: &str, name: &str) -> Self {
        Self::invalid_params(format!("Unknown {kind}: {}", clip(name, 256)))
    }

    pub(crate) fn method_not_found(method: &str) -> Self {
        Self::new(ErrorCode::METHOD_NOT_FOUND, format!("Method not found: {}", clip(method, 128)))
    }

    pub(crate) fn unsupported_revision(requested: &str) -> Self {
        Self::new(ErrorCode::UNSUPPORTED_REVISION, "Unsupported protocol version")
            .with_data(json!({ "supported": Revision::names(), "requested": clip(requested, 128) }))
    }
}

impl From<AuthError> for ProtocolError {
    fn from(cause: AuthError) -> Self {
        let code = match cause {
            AuthError::Unavailable => ErrorCode::UNAVAILABLE,
            _ => ErrorCode::UNAUTHORIZED,
        };
        let mut error = Self::new(code, cause.to_string());
        error.0.auth = Some(cause);
        error
    }
}
