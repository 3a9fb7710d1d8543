//! What one stream follows, and what it has yet to tell its client. Equal notices merge, so a slow
//! client never has more waiting than it follows.

use std::{
    collections::{BTreeMap, BTreeSet, VecDeque},
    mem,
    sync::Arc,
    task::{Context, Poll, Waker},
};

use tokio::sync::Notify;

use crate::{auth::identity::Identity, relay::signal::List};

/// What a stream must do before it sends more.
pub(crate) enum Task {
    /// Its session has opened another stream.
    End,
    /// Check again what its caller may read.
    Review,
}

pub(crate) enum Notice {
    ListChanged(List),
    Updated(Arc<str>),
}

#[derive(Default)]
pub(super) struct Followed {
    /// Whether the caller may read it.
    is_allowed: bool,
    /// Whether a notice of it is queued.
    is_waiting: bool,
}

pub(super) struct Inbox {
    pub(super) caller: Option<Identity>,
    pub(super) session: Option<String>,
    pub(super) lists: BTreeSet<List>,
    /// By each URI as the client spelled it.
    pub(super) uris: BTreeMap<Arc<str>, Followed>,
    changed_lists: BTreeSet<List>,
    /// In the order of their changes, so one that changes all the time cannot keep the others waiting.
    updated: VecDeque<Arc<str>>,
    needs_review: bool,
    is_superseded: bool,
    /// For a [`Task`].
    wake: Arc<Notify>,
    /// For a [`Notice`].
    reader: Waker,
}

impl Inbox {
    pub(super) fn new(
        caller: Option<Identity>,
        session: Option<String>,
        lists: BTreeSet<List>,
        wake: Arc<Notify>,
    ) -> Self {
        let (uris, changed_lists, updated, needs_review, is_superseded) = Default::default();
        Self {
            caller,
            session,
            lists,
            uris,
            changed_lists,
            updated,
            needs_review,
            is_superseded,
            wake,
            reader: Waker::noop().clone(),
        }
    }

    pub(super) fn task(&self) -> Option<Task> {
        self.is_superseded.then_some(Task::End).or(self.needs_review.then_some(Task::Review))
    }

    pub(super) fn poll_notice(&mut self, cx: &Context<'_>) -> Poll<Notice> {
        self.reader.clone_from(cx.waker());
        self.next_notice().map_or(Poll::Pending, Poll::Ready)
    }

    fn next_notice(&mut self) -> Option<Notice> {
        if self.task().is_some() {
            return None;
        }
        if let Some(list) = self.changed_lists.pop_first() {
            return Some(Notice::ListChanged(list));
        }
        loop {
            let uri = self.updated.pop_front()?;
            let Some(followed) = self.uris.get_mut(&uri) else { continue };
            followed.is_waiting = false;
            if followed.is_allowed {
                return Some(Notice::Updated(uri));
            }
        }
    }

    pub(super) fn resource_updated(&mut self, uri: &Arc<str>) {
        if self.uris.get_mut(uri).is_some_and(|it| !mem::replace(&mut it.is_waiting, true)) {
            self.updated.push_back(uri.clone());
            self.reader.wake_by_ref();
        }
    }

    pub(super) fn list_changed(&mut self, list: List) {
        self.changed_lists.insert(list);
        self.reader.wake_by_ref();
    }

    pub(super) fn refresh_lists(&mut self) {
        self.changed_lists = self.lists.clone();
        self.reader.wake_by_ref();
    }

    pub(super) fn refresh_resources(&mut self) {
        self.updated = self.uris.keys().cloned().collect();
        self.uris.values_mut().for_each(|followed| followed.is_waiting = true);
        self.reader.wake_by_ref();
    }

    pub(super) fn ask_for_review(&mut self) {
        self.needs_review = true;
        self.wake.notify_one();
    }

    pub(super) fn supersede(&mut self) {
        self.is_superseded = true;
        self.wake.notify_one();
    }

    pub(super) fn suspend(&mut self) -> Vec<(String, bool)> {
        self.needs_review = false;
        self.uris
            .iter_mut()
            .map(|(uri, followed)| (uri.to_string(), mem::take(&mut followed.is_allowed)))
            .collect()
    }

    pub(super) fn allow(&mut self, uri: &str, may_have_changed: bool) {
        let Some(uri) = self.uris.get_key_value(uri).map(|(uri, _)| uri.clone()) else { return };
        if may_have_changed {
            self.resource_updated(&uri);
        }
        self.uris.entry(uri).or_default().is_allowed = true;
    }

    /// Removes `uri`, and gives it back if it was there.
    pub(super) fn forget(&mut self, uri: &str) -> Option<Arc<str>> {
        let (uri, followed) = self.uris.remove_entry(uri)?;
        if followed.is_waiting {
            self.updated.retain(|waiting| *waiting != uri);
        }
        Some(uri)
    }
}
