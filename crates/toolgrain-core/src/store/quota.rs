//! How much a space may hold.

use super::error::StoreError;

/// The most that a space may hold, over all replicas. A live record is never evicted to make room.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Quota {
    /// Live records and counters.
    pub records: u64,
    /// The size of their keys and values together.
    pub bytes: u64,
}

/// What a space holds. Only a [`Store`](super::Store) needs this.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    /// Live records and counters.
    pub records: u64,
    /// The size of their keys and values together.
    pub bytes: u64,
}

impl Quota {
    /// For a [`Store`](super::Store): checks that a record may go from `old_size` (`None` for a new
    /// one) to `new_size`. A write that does not grow a record always passes, even if the quota was
    /// lowered.
    pub fn admit(
        self,
        space: &str,
        used: Usage,
        old_size: Option<u64>,
        new_size: u64,
    ) -> Result<(), StoreError> {
        if old_size.is_none() && used.records >= self.records {
            return Err(StoreError::TooManyRecords { space: space.into(), limit: self.records });
        }
        let growth = new_size.saturating_sub(old_size.unwrap_or(0));
        if growth > 0 && used.bytes + growth > self.bytes {
            return Err(StoreError::TooManyBytes { space: space.into(), limit: self.bytes });
        }
        Ok(())
    }
}
