//! A client that made a handshake, and that later requests can reach again.

use std::{fmt, sync::Arc, time::Duration};

use super::{
    session_id::{Capabilities, SessionId},
    signal::unique_text,
};
use crate::{
    auth::identity::Identity,
    protocol::{handshake::Handshake, message::Message, method, revision::Revision},
    store::{self, MemoryStore, Quota, Space},
};

/// A client that made a handshake. Pass it with each of its messages, through
/// [`HandleOptions::session`](crate::HandleOptions::session). It is cheap to clone.
///
/// With one, the client can subscribe to resources, choose a log level and have a
/// [stream of notices](Self::stream_request).
#[derive(Clone)]
pub struct Session {
    /// All of the id of a session that has one, and otherwise only random bits.
    text: Arc<str>,
    revision: Revision,
    /// `None` if it has no id to tell them.
    capabilities: Option<Capabilities>,
    /// Where a connection keeps its preferences. They end with it.
    pub(super) own_space: Option<Arc<Space>>,
}

impl Session {
    /// A new session of independent requests, each of which brings its [`id`](Self::id) to any
    /// replica. The server routes its answers and cancellations to the calls that they are for.
    pub fn begin(handshake: &Handshake) -> Self {
        let text = SessionId::write(handshake);
        let capabilities = SessionId::read(&text).map(|id| id.capabilities);
        Self { text: text.into(), revision: handshake.revision, capabilities, own_space: None }
    }

    /// The session with this id, if [`begin`](Self::begin) could have made it. Anyone can make one
    /// up, so it says no more than a client's own handshake does.
    pub fn from_id(id: &str) -> Option<Self> {
        let SessionId { revision, capabilities, .. } = SessionId::read(id)?;
        Some(Self { text: id.into(), revision, capabilities: Some(capabilities), own_space: None })
    }

    /// The session of one message connection, which routes its own answers and cancellations.
    pub fn of_connection(handshake: &Handshake) -> Self {
        // It holds a record for its one caller, which `max_subscriptions` bounds.
        let quota = Quota { records: u64::MAX, bytes: u64::MAX };
        let own_space = Some(Space::new(Arc::new(MemoryStore::new()), "", "session", quota).into());
        Self {
            text: unique_text().into(),
            revision: handshake.revision,
            capabilities: None,
            own_space,
        }
    }

    /// Up to 256 bytes of visible ASCII.
    pub fn id(&self) -> &str {
        &self.text
    }

    /// The revision that the handshake settled.
    pub fn revision(&self) -> Revision {
        self.revision
    }

    /// The method of a [`stream_request`](Self::stream_request).
    pub const STREAM_METHOD: &str = method::SESSION_STREAM;

    /// The request to [`handle`](crate::Server::handle) for a session's notices, which go to the
    /// request's [`Peer`](crate::adapter::Peer). Its response is not for the client, unless it is
    /// an error. A server that has nothing to announce does not have its method.
    pub fn stream_request() -> Message {
        Message::session_stream()
    }

    pub(crate) fn is_connection(&self) -> bool {
        self.own_space.is_some()
    }

    /// Since the Unix epoch. `None` for a connection's, whose stream begins with it.
    pub(super) fn began_at(&self) -> Option<Duration> {
        SessionId::read(&self.text).map(|id| id.began_at)
    }

    /// What its id tells of the handshake.
    pub(crate) fn handshake(&self) -> Option<Handshake> {
        SessionId::read(&self.text).map(|id| id.handshake())
    }

    /// Whether its client has the capability at this path. `None` if its id does not tell.
    pub(crate) fn declares(&self, capability: &[&str]) -> Option<bool> {
        self.capabilities.map(|has| has.paths().any(|path| path == capability))
    }

    /// Names this session of this caller. Another caller who sends the same id gets another name.
    pub(crate) fn key(&self, caller: Option<&Identity>) -> String {
        store::key(self.names(caller))
    }

    pub(super) fn names<'a>(
        &'a self,
        caller: Option<&'a Identity>,
    ) -> impl Iterator<Item = &'a str> {
        let random = SessionId::split_random(&self.text).map_or(&*self.text, |(random, _)| random);
        [Some(random), caller.map(Identity::subject), caller.and_then(Identity::client)]
            .into_iter()
            .flatten()
    }
}

// The id is left out: on a server with no `auth`, it is all that tells clients apart.
impl fmt::Debug for Session {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Session").field("revision", &self.revision).finish_non_exhaustive()
    }
}
