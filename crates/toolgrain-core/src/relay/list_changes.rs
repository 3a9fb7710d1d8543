//! When each list last changed. A new session's stream is told only of changes since its handshake.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use serde::{Deserialize, Serialize};

use super::{
    Relay,
    session::Session,
    signal::{List, now},
};
use crate::store::{Change, Quota, Record, Space, StoreError};

pub(super) const QUOTA: Quota = Quota { records: 1, bytes: 1024 };
const KEY: &str = "lists";
/// The record outlasts every session that was new when it was written.
const LIFETIME: Duration = Duration::from_secs(60);
/// A client opens its first stream within this long of its handshake.
const NEW_FOR: Duration = Duration::from_secs(10);
/// How far the clocks of replicas may differ.
const CLOCK_SKEW: Duration = Duration::from_secs(2);

/// Each time is counted from the Unix epoch.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct ListChanges(BTreeMap<List, Duration>);

impl Record for ListChanges {
    const VERSION: u32 = 1;
}

impl ListChanges {
    pub(super) fn note(&mut self, list: List) {
        self.0.insert(list, now());
    }

    fn since(self, time: Duration) -> impl Iterator<Item = List> {
        self.0.into_iter().filter(move |(_, at)| *at >= time).map(|(list, _)| list)
    }
}

/// Notes the changes in the store too, for the replicas that do not listen yet.
pub(super) async fn record(space: &Space, lists: &[List]) -> Result<(), StoreError> {
    let note = |found: Option<ListChanges>| {
        let mut changes = found.unwrap_or_default();
        lists.iter().for_each(|list| changes.note(*list));
        (Change::Put(changes, LIFETIME.into()), ())
    };
    space.update(KEY, note).await
}

impl Relay {
    /// The lists that may have changed while `session` had no stream.
    pub(crate) async fn lists_to_refresh(&self, session: &Session) -> BTreeSet<List> {
        let Some(began_at) = session.began_at() else { return BTreeSet::new() };
        // An older session may have listed them before a deployment.
        if now().abs_diff(began_at) > NEW_FOR {
            return List::ALL.into();
        }
        let here = self.streams.list_changes();
        let Some(link) = &self.link else { return here.since(began_at).collect() };
        let Ok(elsewhere) = link.space.get::<ListChanges>(KEY).await else {
            return List::ALL.into();
        };
        let earliest = began_at.saturating_sub(CLOCK_SKEW);
        here.since(earliest).chain(elsewhere.unwrap_or_default().since(earliest)).collect()
    }
}
