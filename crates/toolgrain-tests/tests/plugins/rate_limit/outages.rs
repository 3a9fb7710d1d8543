//! The store is down or silent.

use futures_util::{FutureExt, future::join_all};
use tokio::time::advance;
use toolgrain_core::Server;
use toolgrain_plugins::RateLimit;
use toolgrain_tests::{
    direct::Reports,
    test_store::{Condition, TestStore},
};

use super::support::*;

fn replica(store: &TestStore, reports: &Reports) -> Server {
    protected(RateLimit::per_hour(4)).store(store.clone()).on_error(reports.sink()).build().unwrap()
}

#[tokio::test(start_paused = true)]
async fn each_process_counts_until_the_store_is_back() {
    for (outage, cause) in [(Condition::Down, "unplugged"), (Condition::Silent, "did not answer")] {
        let (store, reports) = (TestStore::default(), Reports::default());
        let [first, second] = [(); 2].map(|()| replica(&store, &reports));
        assert_eq!(admitted(&user(&first, "ada"), 3).await, 3);

        store.set(outage);
        assert_eq!(admitted(&user(&first, "ada"), 9).await, 1, "an outage is no new allowance");
        assert!(reports.take_one().text.contains(cause));
        for server in [&first, &second] {
            assert_eq!(admitted(&user(server, "bob"), 9).await, 4);
        }

        store.set(Condition::Up);
        advance(2 * SECOND).await;
        assert_eq!(admitted(&user(&first, "bob"), 1).await, 0, "nor is its end");
        assert_eq!(admitted(&user(&first, "eve"), 3).await, 3);
        assert_eq!(admitted(&user(&second, "eve"), 3).await, 1);
    }
}

#[tokio::test(start_paused = true)]
async fn only_one_request_waits_for_a_silent_store() {
    let store = TestStore::default();
    let ada = user(&replica(&store, &Reports::default()), "ada");
    store.set(Condition::Silent);
    refusal(&ada).await;
    for _ in 0..3 {
        store.take_tries();
        advance(SECOND).await;
        join_all((0..50).map(|_| refusal(&ada))).await;
        assert_eq!(store.take_tries().len(), 1);
    }
}

#[tokio::test(start_paused = true)]
async fn the_store_is_tried_again_after_a_try_is_dropped() {
    let store = TestStore::default();
    let ada = user(&replica(&store, &Reports::default()), "ada");
    store.set(Condition::Silent);
    refusal(&ada).await;
    advance(SECOND).await;
    assert!(refusal(&ada).now_or_never().is_none());
    assert_eq!(store.take_tries().len(), 2);

    store.set(Condition::Up);
    advance(2 * SECOND).await;
    admitted(&ada, 3).await;
    assert_eq!(store.take_tries().len(), 3);
}

#[tokio::test(start_paused = true)]
async fn a_store_that_comes_and_goes_is_reported_once_a_minute() {
    let (store, reports) = (TestStore::default(), Reports::default());
    let ada = user(&replica(&store, &reports), "ada");
    let mut total = 0;
    for condition in [Condition::Down, Condition::Up].repeat(75) {
        store.set(condition);
        total += admitted(&ada, 2).await;
        advance(SECOND).await;
    }
    assert_eq!((total, reports.take().len()), (4, 3));
}
