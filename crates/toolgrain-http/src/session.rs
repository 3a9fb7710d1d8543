//! `Mcp-Session-Id`, and the GET stream of a session's notices.

use http::{HeaderName, Method, request::Parts};
use toolgrain_core::{
    Message,
    adapter::{Handshake, Session},
};

use crate::{
    check::{media::Accepted, unrepeated},
    handler::Settings,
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

    /// The session whose stream a request opens, and the message that stands for that.
    ///
    /// `None` also if the server has nothing to announce. Its 405 then spares both sides a connection.
    pub(crate) fn stream_request(&self, request: &Parts) -> Option<(Session, Message)> {
        if request.method != Method::GET || !Accepted::read(&request.headers).events {
            return None;
        }
        self.endpoint.method_info(Session::STREAM_METHOD)?;
        Some((self.named_session(request)?, Session::stream_request()))
    }
}
