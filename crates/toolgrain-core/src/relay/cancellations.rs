//! The calls that a session's `notifications/cancelled` can reach.

use std::{
    collections::{BTreeMap, BTreeSet, VecDeque},
    sync::Arc,
    time::Duration,
};

use futures_util::{StreamExt, TryStreamExt, stream};
use serde::{Deserialize, Serialize};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::{Relay, address::Address};
use crate::store::{Quota, Record, StoreError};

/// A cancellation has a connection of its own, and can overtake its call. It waits this long for it.
const EARLY_LIFETIME: Duration = Duration::from_secs(5);
const MAX_EARLY: usize = 4096;

/// A cancellation that crosses the store also stays there this long, for a replica that misses it.
const RECORD_LIFETIME: Duration = Duration::from_secs(60);
pub(super) const QUOTA: Quota = Quota { records: 20_000, bytes: 2 << 20 };
const LOOK_UPS_AT_ONCE: usize = 32;

#[derive(Serialize, Deserialize)]
struct Cancelled;

impl Record for Cancelled {
    const VERSION: u32 = 1;
}

#[derive(Default)]
pub(super) struct Cancellations {
    /// With a serial number, since a client may use one id twice.
    running: BTreeMap<(Address, u64), CancellationToken>,
    last_serial: u64,
    /// The cancellations that found no call, and the same by their age.
    early: BTreeSet<Address>,
    early_since: VecDeque<(Instant, Address)>,
}

impl Cancellations {
    /// Whether this replica runs such a call.
    pub(super) fn cancel(&mut self, address: Address) -> bool {
        let calls = self.running.range((address, 0)..=(address, u64::MAX));
        let is_running = calls.inspect(|(_, call)| call.cancel()).count() > 0;
        if !is_running && self.early.insert(address) {
            self.early_since.push_back((Instant::now(), address));
            self.forget_old();
        }
        is_running
    }

    fn enter(&mut self, address: Address, call: &CancellationToken) -> (Address, u64) {
        self.forget_old();
        if self.early.remove(&address) {
            call.cancel();
        }
        self.last_serial += 1;
        let key = (address, self.last_serial);
        self.running.insert(key, call.clone());
        key
    }

    fn forget_old(&mut self) {
        while let Some((since, address)) = self.early_since.front()
            && (self.early_since.len() > MAX_EARLY || since.elapsed() > EARLY_LIFETIME)
        {
            self.early.remove(address);
            self.early_since.pop_front();
        }
    }
}

/// Lets a call be cancelled until this drops.
pub(crate) struct Cancellable {
    relay: Arc<Relay>,
    key: (Address, u64),
}

impl Relay {
    pub(crate) fn make_cancellable(
        self: &Arc<Self>,
        address: Address,
        call: &CancellationToken,
    ) -> Cancellable {
        self.listen();
        Cancellable { relay: self.clone(), key: self.cancellations.lock().enter(address, call) }
    }

    /// Cancels a session's call, on whichever replica runs it.
    pub(crate) async fn cancel(&self, address: Address) -> Result<(), StoreError> {
        let is_here = self.cancellations.lock().cancel(address);
        let Some(link) = self.link.as_ref().filter(|_| !is_here) else { return Ok(()) };
        match self.cancelled.insert(&address.to_channel(), &Cancelled, RECORD_LIFETIME).await {
            Err(outage @ StoreError::Unavailable(_)) => Err(outage),
            // With no room for its record, it still reaches every replica that listens.
            _ => link.send_cancellation(address).await,
        }
    }

    /// Cancels each running call whose cancellation is in the store.
    pub(super) async fn look_up_cancellations(&self) -> Result<(), StoreError> {
        let running = self.cancellations.lock().running.clone();
        let look_up = |((address, _), call): ((Address, u64), CancellationToken)| async move {
            if self.cancelled.get::<Cancelled>(&address.to_channel()).await?.is_some() {
                call.cancel();
            }
            Ok(())
        };
        stream::iter(running).map(Ok).try_for_each_concurrent(LOOK_UPS_AT_ONCE, look_up).await
    }
}

impl Drop for Cancellable {
    fn drop(&mut self) {
        self.relay.cancellations.lock().running.remove(&self.key);
    }
}
