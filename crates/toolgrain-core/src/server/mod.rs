//! The server: its definitions, its life cycle, and the way of a message through it.

mod about;
mod batch;
pub(crate) mod builder;
pub(crate) mod changes;
pub(crate) mod dispatch;
pub(crate) mod holds;
pub(crate) mod lifecycle;
pub(crate) mod limits;
pub(crate) mod memory;
pub(crate) mod options;
#[cfg(feature = "opentelemetry")]
mod otel;
pub(crate) mod report;
pub(crate) mod request;
pub(crate) mod rounds;
pub(crate) mod supervise;
mod telemetry;

use std::{
    fmt,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
};

use crate::{
    AuthError, AuthScope, CacheHint, Credentials, Lifecycle, Limits, Protection, ServerBuilder,
    ask::seal::Keys,
    auth::{guard::Guard, scope::Caller},
};
use about::About;
use changes::LiveCatalog;
use report::OnError;

/// An MCP server. Cloning is cheap, and gives the same server.
///
/// Give it to an adapter, such as `toolgrain-axum` or `toolgrain-stdio`, or call
/// [`handle`](Self::handle) yourself.
#[derive(Clone)]
pub struct Server(Arc<Instance>);

struct Instance {
    id: u64,
    shared: Arc<Shared>,
    lifecycle: Lifecycle,
}

/// What a server has in common with its forks.
struct Shared {
    about: About,
    catalog: LiveCatalog,
    guard: Option<Guard>,
    limits: Limits,
    list_cache: CacheHint,
    keys: Keys,
    accepts_answers_without_state: bool,
    on_error: OnError,
    #[cfg(feature = "opentelemetry")]
    metrics: otel::Metrics,
}

impl Server {
    /// Begins a server with the name and version that clients are told.
    pub fn builder(name: impl Into<String>, version: impl Into<String>) -> ServerBuilder {
        ServerBuilder::new(name.into(), version.into())
    }

    fn new(shared: Arc<Shared>, lifecycle: Lifecycle) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        Self(Arc::new(Instance { id: NEXT_ID.fetch_add(1, Ordering::Relaxed), shared, lifecycle }))
    }

    /// A new, open and unclaimed server with the same definitions: one for each WebSocket, or stdio
    /// beside HTTP. It closes by itself, follows [`replace_group`](Self::replace_group), and
    /// shares `max_held_bytes` and `max_running_calls` with this one.
    #[must_use]
    pub fn fork(&self) -> Self {
        Self::new(self.0.shared.clone(), self.lifecycle().fork())
    }

    /// Checks a caller's credentials, for one call of [`handle`](Self::handle) on this server.
    ///
    /// # Errors
    ///
    /// When the caller is refused. A server with no `auth` has nothing to check credentials with:
    /// it gives [`AuthError::Unavailable`], and tells `on_error`.
    pub async fn authorize<'a>(
        &self,
        credentials: impl Into<Credentials<'a>>,
    ) -> Result<AuthScope, AuthError> {
        let identified = match self.guard() {
            Some(guard) => guard.identify(credentials.into()).await,
            None => Err("`authorize` was called on a server with no `auth`".into()),
        };
        self.scope_for(identified.unwrap_or_else(|error| {
            self.report_failure("authorization", None, None, error);
            Err(AuthError::Unavailable)
        })?)
    }

    pub(crate) fn scope_for(&self, caller: Caller) -> Result<AuthScope, AuthError> {
        let caller = match self.guard() {
            Some(guard) => guard.admit(caller, self.catalog().anything_is_public)?,
            None => caller,
        };
        Ok(AuthScope { server_id: self.0.id, caller })
    }

    /// Shuts down gracefully, and returns when no call is left.
    ///
    /// New requests are refused at once. Calls have the
    /// [`shutdown_timeout`](ServerBuilder::shutdown_timeout) to finish; the rest are cancelled and
    /// have their grace period. A handler that wants to stop its own server calls
    /// [`Lifecycle::close`] instead, since this would wait for that handler.
    pub async fn shutdown(&self) {
        self.lifecycle().shutdown().await;
    }

    /// Whether the server is claimed or closed, and what it holds. Adapters use this.
    pub fn lifecycle(&self) -> &Lifecycle {
        &self.0.lifecycle
    }

    /// The limits in force.
    pub fn limits(&self) -> &Limits {
        &self.0.shared.limits
    }

    /// How the server is protected, if it has `auth`.
    pub fn protection(&self) -> Option<&Protection> {
        self.guard().map(|guard| &guard.protection)
    }

    pub(crate) fn guard(&self) -> Option<&Guard> {
        self.0.shared.guard.as_ref()
    }

    pub(crate) fn name(&self) -> &str {
        &self.0.shared.about.name
    }

    pub(crate) fn keys(&self) -> &Keys {
        &self.0.shared.keys
    }

    pub(crate) fn accepts_answers_without_state(&self) -> bool {
        self.0.shared.accepts_answers_without_state
    }

    /// On a protected server, even a list that is the same for all is not for strangers.
    pub(crate) fn list_cache(&self) -> CacheHint {
        self.0.shared.list_cache.private_if(self.guard().is_some())
    }
}

impl fmt::Debug for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Server")
            .field("name", &self.name())
            .field("protection", &self.protection())
            .finish_non_exhaustive()
    }
}
