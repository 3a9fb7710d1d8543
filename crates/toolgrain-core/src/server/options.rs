//! What a transport passes along with a message.

use std::{any::Any, fmt, sync::Arc};

use bytes::Bytes;
use http::Extensions;
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use crate::{
    auth::scope::AuthScope,
    call::{
        network::Network,
        peer::{FnPeer, Peer},
    },
    memory::Reservation,
    protocol::{handshake::Handshake, revision::Revision},
    relay::session::Session,
    schema::mirror::ParamHeaders,
};

/// What [`Server::handle`](crate::Server::handle) needs besides the message.
#[derive(Default)]
#[must_use]
pub struct HandleOptions {
    pub(super) auth: Option<AuthScope>,
    /// Boxed, since each future on the way to the handler holds a copy.
    pub(super) shared: Box<SharedOptions>,
}

/// The options that every message of a batch gets.
#[derive(Clone, Default)]
pub(super) struct SharedOptions {
    pub(super) cancel: Option<CancellationToken>,
    pub(super) extensions: Extensions,
    pub(super) revision: Option<Revision>,
    pub(super) handshake: Option<Handshake>,
    pub(super) session: Option<Session>,
    pub(super) peer: Option<Arc<dyn Peer>>,
    pub(super) param_headers: Option<ParamHeaders>,
    pub(super) memory: Option<Arc<Mutex<Reservation>>>,
    pub(super) network: Option<&'static Network>,
    pub(super) is_in_batch: bool,
    pub(super) hold: Option<Arc<dyn Any + Send + Sync>>,
}

impl HandleOptions {
    /// No options: enough for a server with no `auth`.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the caller, from [`Server::authorize`](crate::Server::authorize).
    pub fn auth(mut self, scope: AuthScope) -> Self {
        self.auth = Some(scope);
        self
    }

    /// Sets a token that cancels the call. So does dropping the future of `handle`.
    pub fn cancel(mut self, token: CancellationToken) -> Self {
        self.shared.cancel = Some(token);
        self
    }

    /// Sets the values for [`Extension<T>`](crate::Extension).
    pub fn extensions(mut self, extensions: Extensions) -> Self {
        self.shared.extensions = extensions;
        self
    }

    /// Sets the revision of a request that names none itself. The default is 2025-03-26.
    pub fn revision(mut self, revision: Revision) -> Self {
        self.shared.revision = Some(revision);
        self
    }

    /// Sets the [`revision`](Self::revision), and the client's name and capabilities, from the
    /// connection's `initialize`.
    pub fn handshake(mut self, handshake: Handshake) -> Self {
        self.shared.revision = Some(handshake.revision);
        self.shared.handshake = Some(handshake);
        self
    }

    /// Sets the session that the message belongs to. A request of 2026-07-28 has none, and ignores it.
    pub fn session(mut self, session: Session) -> Self {
        self.shared.revision.get_or_insert(session.revision());
        self.shared.session = Some(session);
        self
    }

    /// Takes the call's notifications: its progress, if the request has a progress token, its log
    /// messages, and those of a method that streams. `send` must not block. It is never called after `handle` returns.
    pub fn progress(self, send: impl Fn(Bytes) + Send + Sync + 'static) -> Self {
        self.peer(Arc::new(FnPeer(send)))
    }

    /// Sets the way out to the client, in place of [`progress`](Self::progress). Revisions before
    /// 2026-07-28 also ask their questions by it.
    pub fn peer(mut self, peer: Arc<dyn Peer>) -> Self {
        self.shared.peer = Some(peer);
        self
    }

    /// Says how the message arrived, for its span.
    pub fn network(mut self, network: &'static Network) -> Self {
        self.shared.network = Some(network);
        self
    }

    /// Has a tool's arguments checked against an HTTP request's `Mcp-Param-*` headers.
    pub fn param_headers(mut self, headers: ParamHeaders) -> Self {
        self.shared.param_headers = Some(headers);
        self
    }

    /// Hands over the message's share of `max_held_bytes`, for a transport that counted its text
    /// and [its parsing](Reservation::grow_for) as it arrived. Otherwise `handle` counts them.
    pub fn reservation(mut self, reservation: Reservation) -> Self {
        self.shared.memory = Some(Arc::new(Mutex::new(reservation)));
        self
    }

    /// Keeps `permit` until the call's work has ended. After a cancellation, that can be up to
    /// the grace period later than `handle` returns.
    pub fn hold(mut self, permit: impl Any + Send + Sync) -> Self {
        self.shared.hold = Some(Arc::new(permit));
        self
    }
}

impl fmt::Debug for HandleOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("HandleOptions")
            .field("auth", &self.auth)
            .field("revision", &self.shared.revision)
            .finish_non_exhaustive()
    }
}
