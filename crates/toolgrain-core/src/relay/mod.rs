//! What crosses from one request to another, on this replica or any other: answers, cancellations
//! and notices, and the sessions that they are addressed to.
//!
//! Whatever a session id routes is keyed by the caller's identity too, so an id is no credential.

pub(crate) mod address;
pub(crate) mod answers;
pub(crate) mod cancellations;
mod link;
mod list_changes;
pub(crate) mod notifier;
pub(crate) mod preferences;
pub(crate) mod session;
mod session_id;
pub(crate) mod signal;
pub(crate) mod streams;

use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::Semaphore;
use tokio_util::task::TaskTracker;

use crate::{
    memory::Reservation,
    protocol::limits::Limits,
    store::{MemoryStore, Quota, Space, Store, StoreError},
};
use answers::OpenQuestions;
use cancellations::Cancellations;
use link::Link;
use signal::Signal;
use streams::Streams;

/// Thousands of streams can check at once, and get this part of `max_running_calls`.
const CHECKS_PART: usize = 4;

/// For a space that holds only channels.
const NO_RECORDS: Quota = Quota { records: 0, bytes: 0 };

/// One for a server and its forks.
pub(crate) struct Relay {
    pub(crate) streams: Streams,
    /// Turns for the reads by which streams check their access.
    pub(crate) checks: Semaphore,
    cancellations: Mutex<Cancellations>,
    questions: Mutex<OpenQuestions>,
    answers: Space,
    /// The cancellations that crossed the store lately.
    cancelled: Space,
    preferences: Space,
    limits: Limits,
    /// `None` if no store is set, since there is then no other replica to reach.
    link: Option<Link>,
}

impl Relay {
    pub(crate) fn new(
        store: Option<Arc<dyn Store>>,
        server_name: &str,
        limits: &Limits,
        held: Reservation,
        in_flight: TaskTracker,
    ) -> Arc<Self> {
        let is_shared = store.is_some();
        let store = store.unwrap_or_else(|| Arc::new(MemoryStore::new()));
        let space = |concern, quota| Space::new(store.clone(), server_name, concern, quota);
        Arc::new_cyclic(|relay| Self {
            streams: Streams::new(limits.clone(), held),
            checks: Semaphore::new(
                limits.max_running_calls.div_ceil(CHECKS_PART).min(Semaphore::MAX_PERMITS),
            ),
            cancellations: Mutex::default(),
            questions: Mutex::default(),
            answers: space("answers", NO_RECORDS),
            cancelled: space("cancelled", cancellations::QUOTA),
            preferences: space("sessions", preferences::quota(limits)),
            limits: limits.clone(),
            link: is_shared.then(|| {
                Link::new(space("signals", list_changes::QUOTA), relay.clone(), in_flight)
            }),
        })
    }

    /// Whether there may be other replicas.
    pub(crate) fn is_shared(&self) -> bool {
        self.link.is_some()
    }

    /// Acts on `signal` here at once, and on the other replicas as soon as the store takes it.
    pub(crate) fn send(&self, signal: Signal) {
        self.apply(&signal);
        self.link.iter().for_each(|link| link.send_later(signal.clone()));
    }

    /// A server that was built outside a runtime needs one, to pass on what plain threads announce.
    pub(crate) fn adopt_runtime(&self) {
        self.link.iter().for_each(Link::adopt_runtime);
    }

    /// Tells only the other replicas, and waits until the store has taken `signal`.
    async fn tell_others(&self, signal: Signal) -> Result<(), StoreError> {
        match &self.link {
            Some(link) => link.send(vec![signal]).await,
            None => Ok(()),
        }
    }

    /// Returns once signals from other replicas arrive, or the store is known to be down.
    pub(crate) async fn hear_others(&self) {
        if let Some(link) = &self.link {
            link.listening().await;
        }
    }

    /// Begins to listen to the other replicas, unless it has.
    pub(crate) fn listen(&self) {
        self.link.iter().for_each(Link::listen);
    }

    /// Acts on a signal that the store brings, in the order in which all replicas sent theirs.
    ///
    /// An update made here is applied at once, and so can overtake a subscription that another replica
    /// has acknowledged. Its echo comes behind that subscription, and makes up for it.
    fn hear(&self, signal: &Signal, is_echo: bool) {
        match (signal, is_echo) {
            (Signal::Updated { uri, only }, true) => self.streams.echoed(uri, only.as_deref()),
            (_, true) => {}
            (Signal::Subscribed { session, uri }, false) => {
                self.streams.subscribed(session, uri, true);
            }
            (_, false) => self.apply(signal),
        }
    }

    fn apply(&self, signal: &Signal) {
        match signal {
            Signal::Updated { uri, only } => self.streams.resource_updated(uri, only.as_deref()),
            Signal::ListChanged { list, only } => self.streams.list_changed(*list, |caller| {
                only.as_ref().is_none_or(|only| caller.is_some_and(|it| it.subject() == only))
            }),
            Signal::Opened { session, stream } => self.streams.supersede(session, *stream),
            Signal::Subscribed { session, uri } => self.streams.subscribed(session, uri, false),
            Signal::Unsubscribed { session, uri } => self.streams.unsubscribed(session, uri),
            Signal::Missed => self.streams.refresh_all(),
        }
    }
}
