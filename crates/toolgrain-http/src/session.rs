//! `Mcp-Session-Id`, and the GET stream of a session's notices.

use http::{HeaderName, HeaderValue, Method, StatusCode, header::ALLOW, request::Parts};
use toolgrain_core::{
    Message,
    adapter::{Handshake, Session},
};

use crate::{
    check::{media::Accepted, unrepeated},
    handler::Settings,
    refusal::Refusal,
};

/// The header that carries a session's id.
pub const SESSION_ID: HeaderName = HeaderName::from_static("mcp-session-id");

impl Settings {
    /// The session that `message` begins, if it is a handshake.
    pub(crate) fn new_session(&self, message: &Message) -> Option<Session> {
        self.has_sessions.then(|| Handshake::of(message))?.as_ref().map(Session::begin)
    }

    /// The session that a request names. An id that is not ours counts as none.
    pub(crate) fn named_session(&self, request: &Parts) -> Option<Session> {
        let mut ids = self.has_sessions.then(|| request.headers.get_all(SESSION_ID))?.into_iter();
        let id = ids.next().filter(|first| ids.all(|id| id == *first))?;
        Session::from_id(unrepeated(id.to_str().ok()?))
    }

    /// The session whose stream a GET opens, and the message that stands for that.
    pub(crate) fn stream_request(
        &self,
        request: &Parts,
    ) -> Result<Option<(Session, Message)>, Refusal> {
        if request.method != Method::GET || !self.has_sessions {
            return Ok(None);
        }
        let cause = if self.endpoint.method_info(Session::STREAM_METHOD).is_none() {
            "The server has nothing to announce, so this path takes only POST."
        } else if !Accepted::read(&request.headers).events {
            "A GET needs an Accept header that names text/event-stream. Send messages by POST."
        } else if let Some(session) = self.named_session(request) {
            return Ok(Some((session, Session::stream_request())));
        } else {
            "A GET needs the Mcp-Session-Id that `initialize` gave. Send messages by POST."
        };
        // Clients take a 405 to mean that there is no stream, and go on without one.
        Err(Refusal::invalid(StatusCode::METHOD_NOT_ALLOWED, cause)
            .with(ALLOW, HeaderValue::from_static("POST")))
    }
}
