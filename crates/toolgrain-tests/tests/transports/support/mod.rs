//! What the tests of transports share.

pub(crate) mod child;
pub(crate) mod probe;
pub(crate) mod rig;
pub(crate) mod wire;

use std::time::Duration;

pub(crate) use toolgrain_tests::in_time;

/// On a paused clock: the output of `future`, unless it still waits when nothing else can run.
pub(crate) async fn now<T>(future: impl Future<Output = T>) -> Option<T> {
    tokio::time::timeout(Duration::from_millis(1), future).await.ok()
}

/// On a paused clock: returns when nothing else can run.
pub(crate) async fn settle() {
    now(std::future::pending::<()>()).await;
}
