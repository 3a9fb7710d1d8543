//! The calls that a session's `notifications/cancelled` can reach.

use std::{
    collections::BTreeMap,
    hash::{BuildHasher, RandomState},
    sync::Arc,
};

use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use super::{
    Relay,
    link::Link,
    signal::{MAX_NAME_BYTES, Signal},
};
use crate::{protocol::id::RequestId, store::StoreError};

#[derive(Default)]
pub(super) struct Cancellations {
    /// A keyed hash stands for a session and a request's id, so that an entry holds no text.
    hasher: RandomState,
    running: Mutex<Running>,
}

#[derive(Default)]
struct Running {
    /// By that hash and a serial number, since a client may use one id twice.
    calls: BTreeMap<(u64, u64), CancellationToken>,
    last_serial: u64,
}

impl Cancellations {
    /// Whether this replica runs such a call.
    pub(super) fn cancel(&self, session: &str, request: &str) -> bool {
        let hash = self.hasher.hash_one((session, request));
        let running = self.running.lock();
        let calls = running.calls.range((hash, 0)..=(hash, u64::MAX));
        calls.inspect(|(_, call)| call.cancel()).count() > 0
    }
}

/// Lets a call be cancelled until this drops.
pub(crate) struct Cancellable {
    relay: Arc<Relay>,
    key: (u64, u64),
}

impl Relay {
    pub(crate) fn make_cancellable(
        self: &Arc<Self>,
        session: &str,
        request: &RequestId,
        call: CancellationToken,
    ) -> Cancellable {
        self.link.iter().for_each(Link::listen);
        let hash = self.cancellations.hasher.hash_one((session, &*request.to_json()));
        let mut running = self.cancellations.running.lock();
        running.last_serial += 1;
        let key = (hash, running.last_serial);
        running.calls.insert(key, call);
        Cancellable { relay: self.clone(), key }
    }

    /// Cancels a session's call, on whichever replica runs it.
    pub(crate) async fn cancel(
        &self,
        session: String,
        request: &RequestId,
    ) -> Result<(), StoreError> {
        let request = request.to_json();
        if self.cancellations.cancel(&session, &request) || request.len() > MAX_NAME_BYTES {
            return Ok(());
        }
        self.tell_others(Signal::Cancel { session, request }).await
    }
}

impl Drop for Cancellable {
    fn drop(&mut self) {
        self.relay.cancellations.running.lock().calls.remove(&self.key);
    }
}
