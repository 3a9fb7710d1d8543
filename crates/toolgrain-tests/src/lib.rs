//! What the tests in `tests/` share.

pub mod countdown;
pub mod direct;
#[cfg(doctest)]
mod docs;
pub mod listening;
pub mod log;
pub mod redis;
pub mod talkative;
pub mod test_store;

/// On a real clock: makes a test that would hang fail.
pub async fn in_time<T>(future: impl Future<Output = T>) -> T {
    let patience = std::time::Duration::from_secs(120);
    tokio::time::timeout(patience, future).await.expect("it never happened")
}
