use std::{sync::Arc, time::Duration};

use serde::{Deserialize, Serialize};
use toolgrain_core::store::{Quota, Record, Space, Store};

pub(crate) const HOUR: Duration = Duration::from_secs(3600);
pub(crate) const ROOMY: Quota = Quota { records: 1_000_000, bytes: 1 << 30 };

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Note(pub(crate) String);

impl Record for Note {
    const VERSION: u32 = 1;
}

pub(crate) fn note(text: impl Into<String>) -> Note {
    Note(text.into())
}

pub(crate) fn space(store: impl Store) -> Space {
    space_with(store, ROOMY)
}

pub(crate) fn space_with(store: impl Store, quota: Quota) -> Space {
    Space::new(Arc::new(store), "notes", "drafts", quota)
}

pub(crate) async fn until(mut condition: impl AsyncFnMut() -> bool) {
    toolgrain_tests::in_time(async {
        while !condition().await {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    })
    .await;
}
