//! One limit's counters in one store.

use std::time::Duration;

use toolgrain_core::store::{Count, Quota, Space, StoreError};

use super::caller::{Caller, Hash};

/// How many counters the subjects that have none of their own are spread over. Keys have as many.
const OVERFLOW_COUNTERS: u16 = 4096;
/// More than a counter's name and value take, so that only the number of counters fills a quota.
const COUNTER_BYTES: u64 = 64;

/// Subjects and keys have a quota each, so that a flood of keys, such as addresses, takes no room
/// from those who have signed in.
pub(super) struct Counters {
    subjects: Space,
    keys: Space,
    /// The overflow counters and the anonymous one. It has room for them all.
    common: Space,
}

impl Counters {
    pub(super) fn new(max_callers: u32, mut space: impl FnMut(&str, Quota) -> Space) -> Self {
        let quota = |records| Quota { records, bytes: records * COUNTER_BYTES };
        Self {
            subjects: space("subjects", quota(max_callers.into())),
            keys: space("keys", quota(max_callers.into())),
            common: space("common", quota(2 * u64::from(OVERFLOW_COUNTERS) + 1)),
        }
    }

    /// Counts a request on the caller's own counter.
    pub(super) async fn add(&self, caller: Caller, ttl: Duration) -> Result<Count, StoreError> {
        let (space, name) = match caller {
            Caller::Anonymous => (&self.common, "anonymous".into()),
            Caller::Subject(Hash(hash)) => (&self.subjects, format!("{hash:032x}")),
            Caller::Key(Hash(hash)) => (&self.keys, format!("{hash:032x}")),
        };
        space.add(&name, 1, ttl).await
    }

    /// As [`add`](Self::add), but a caller for whom there is no room shares a counter with a few
    /// others. `on_full` is then told.
    pub(super) async fn add_or_overflow(
        &self,
        caller: Caller,
        ttl: Duration,
        on_full: impl FnOnce(),
    ) -> Result<Count, StoreError> {
        let added = self.add(caller, ttl).await;
        let (kind, hash) = match (&added, caller) {
            (Err(StoreError::TooManyRecords { .. }), Caller::Subject(hash)) => ("subject", hash),
            (Err(StoreError::TooManyRecords { .. }), Caller::Key(hash)) => ("key", hash),
            _ => return added,
        };
        on_full();
        let name = format!("{kind}-{}", hash.0 % u128::from(OVERFLOW_COUNTERS));
        self.common.add(&name, 1, ttl).await
    }
}
