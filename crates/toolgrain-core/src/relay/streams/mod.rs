//! The open streams of notices in this process, and which of them a signal is for.

pub(crate) mod inbox;
mod index;

use std::{
    collections::BTreeSet,
    sync::Arc,
    task::{Context, Poll},
};

use parking_lot::Mutex;
use tokio::{sync::Notify, time::Instant};

use super::{
    Relay,
    signal::{LATELY, List},
};
use crate::{
    auth::identity::Identity,
    memory::Reservation,
    protocol::{error::ProtocolError, limits::Limits, panic::catch},
};
use inbox::{Inbox, Notice, Task};
use index::Index;

pub(crate) struct Streams {
    index: Mutex<Index>,
    list_changed_at: Mutex<Option<Instant>>,
}

/// Who opens a stream, and for what.
pub(crate) struct Opening<'a> {
    pub(crate) caller: Option<Identity>,
    pub(crate) is_server_protected: bool,
    /// Its session's key, if it has a session.
    pub(crate) session: Option<String>,
    pub(crate) lists: BTreeSet<List>,
    /// None of these is announced until it is [allowed](Stream::allow).
    pub(crate) uris: &'a [String],
}

impl Streams {
    pub(super) fn new(limits: Limits, held: Reservation) -> Self {
        Self { index: Mutex::new(Index::new(limits, held)), list_changed_at: Mutex::default() }
    }

    pub(super) fn check_room(&self) -> Result<(), ProtocolError> {
        self.index.lock().check_room()
    }

    pub(super) fn resource_updated(&self, key: &str, only: Option<&str>) {
        self.index.lock().for_followers(key, |inbox, uri| {
            if only.is_none_or(|only| inbox.caller.as_ref().is_some_and(|it| it.subject() == only))
            {
                inbox.resource_updated(uri);
            }
        });
    }

    /// Tells the streams on this replica whose caller it `concerns`.
    pub(crate) fn list_changed(&self, list: List, concerns: impl Fn(Option<&Identity>) -> bool) {
        *self.list_changed_at.lock() = Some(Instant::now());
        // `concerns` runs users' rules, which may be slow, panic, or use a notifier.
        let mut callers = self.index.lock().callers_following(list);
        callers.retain(|(_, caller)| catch(|| concerns(caller.as_ref())).unwrap_or(false));
        let mut index = self.index.lock();
        for (id, _) in callers {
            index.inbox(id).into_iter().for_each(|inbox| inbox.list_changed(list));
        }
    }

    pub(super) fn lists_changed_lately(&self) -> bool {
        self.list_changed_at.lock().is_some_and(|at| at.elapsed() < LATELY)
    }

    /// Has every stream check again what its caller may read.
    pub(crate) fn review_all(&self) {
        self.index.lock().inboxes().for_each(Inbox::ask_for_review);
    }

    pub(super) fn refresh_all(&self) {
        *self.list_changed_at.lock() = Some(Instant::now());
        for inbox in self.index.lock().inboxes() {
            inbox.ask_for_review();
            inbox.refresh_lists();
            inbox.refresh_resources();
        }
    }

    /// Ends only earlier streams, since word of an opening comes late after an outage.
    pub(super) fn supersede(&self, session: &str, opened: u64) {
        let mut index = self.index.lock();
        for id in index.of_session(session).into_iter().filter(|id| *id < opened) {
            index.inbox(id).into_iter().for_each(Inbox::supersede);
        }
    }

    pub(super) fn subscribed(&self, session: &str, uri: &str) {
        let mut index = self.index.lock();
        for id in index.of_session(session) {
            index.follow(id, uri);
            index.inbox(id).into_iter().for_each(|inbox| inbox.allow(uri, false));
        }
    }

    pub(super) fn unsubscribed(&self, session: &str, uri: &str) {
        let mut index = self.index.lock();
        for id in index.of_session(session) {
            index.unfollow(id, uri);
        }
    }
}

/// An open stream, for the task that sends its notices. Dropping it closes the stream.
pub(crate) struct Stream {
    pub(crate) id: u64,
    relay: Arc<Relay>,
    wake: Arc<Notify>,
}

impl Stream {
    pub(crate) fn open(relay: &Arc<Relay>, opening: Opening<'_>) -> Result<Self, ProtocolError> {
        let wake = Arc::new(Notify::new());
        let inbox = Inbox::new(opening.caller, opening.session, opening.lists, wake.clone());
        let mut index = relay.streams.index.lock();
        let id = index.add(inbox, opening.is_server_protected)?;
        opening.uris.iter().for_each(|uri| index.follow(id, uri));
        Ok(Self { id, relay: relay.clone(), wake })
    }

    pub(crate) fn poll_notice(&self, cx: &Context<'_>) -> Poll<Notice> {
        self.with(|inbox| inbox.poll_notice(cx))
    }

    /// Waits until notices must stop. They go on after the next [`suspend`](Self::suspend).
    pub(crate) async fn next_task(&self) -> Task {
        loop {
            if let Some(task) = self.with(|inbox| inbox.task()) {
                return task;
            }
            self.wake.notified().await;
        }
    }

    /// Holds back the notices of all resources, and gives each URI with whether it was allowed.
    pub(crate) fn suspend(&self) -> Vec<(String, bool)> {
        self.with(Inbox::suspend)
    }

    /// Keeps track of the updates of `uri`, which go out once it is allowed.
    pub(crate) fn follow(&self, uri: &str) {
        self.relay.streams.index.lock().follow(self.id, uri);
    }

    pub(crate) fn unfollow(&self, uri: &str) {
        self.relay.streams.index.lock().unfollow(self.id, uri);
    }

    /// Lets the notices of `uri` go out, beginning with one now if it `may_have_changed`.
    pub(crate) fn allow(&self, uri: &str, may_have_changed: bool) {
        self.with(|inbox| inbox.allow(uri, may_have_changed));
    }

    pub(crate) fn refresh_lists(&self) {
        self.with(Inbox::refresh_lists);
    }

    fn with<T>(&self, act: impl FnOnce(&mut Inbox) -> T) -> T {
        act(self.relay.streams.index.lock().inbox(self.id).expect("it is there until this drops"))
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        self.relay.streams.index.lock().remove(self.id);
    }
}
