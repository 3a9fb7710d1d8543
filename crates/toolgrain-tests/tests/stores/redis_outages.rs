//! Redis goes away and comes back.

use std::{
    sync::{
        Arc,
        atomic::{AtomicI64, Ordering::Relaxed},
    },
    time::Duration,
};

use futures_util::FutureExt;
use tokio::task::JoinSet;
use toolgrain_core::{
    CancellationToken,
    store::{Delivery, Space, StoreError, Subscription},
};
use toolgrain_tests::{in_time, redis::Redis};

use crate::support::*;

/// Callers that add to one counter until they are stopped.
struct Load {
    tally: Arc<Tally>,
    stop: CancellationToken,
    callers: JoinSet<()>,
}

#[derive(Default)]
struct Tally {
    added: AtomicI64,
    failed: AtomicI64,
}

impl Load {
    fn start(spaces: &[Space]) -> Self {
        let (tally, stop) = (Arc::<Tally>::default(), CancellationToken::new());
        let call = |space: &Space| {
            let (space, tally, stop) = (space.clone(), tally.clone(), stop.clone());
            async move {
                while !stop.is_cancelled() {
                    let outcome = in_time(space.add("calls", 1, HOUR)).await;
                    let count = if outcome.is_ok() { &tally.added } else { &tally.failed };
                    count.fetch_add(1, Relaxed);
                    outcome.err().into_iter().for_each(assert_clear);
                    tokio::time::sleep(Duration::from_millis(2)).await;
                }
            }
        };
        let callers = spaces.iter().cycle().take(32).map(call).collect();
        Self { tally, stop, callers }
    }

    async fn sees_service(&self) {
        let before = self.tally.added.load(Relaxed);
        until(async || self.tally.added.load(Relaxed) > before + 200).await;
    }

    async fn sees_errors(&self) {
        let before = self.tally.failed.load(Relaxed);
        until(async || self.tally.failed.load(Relaxed) > before + 200).await;
    }

    /// Each confirmed addition is in the counter. One that failed may be, but only once.
    async fn finish(self, space: &Space) {
        self.stop.cancel();
        self.callers.join_all().await;
        let (added, failed) = (self.tally.added.load(Relaxed), self.tally.failed.load(Relaxed));
        let total = space.add("calls", 0, HOUR).await.unwrap().total;
        assert!((added..=added + failed).contains(&total), "{total}, of {added} and {failed}");
    }
}

fn assert_clear(error: StoreError) {
    let text = error.to_string();
    assert!(text.starts_with("the store is unavailable: Redis at 127.0.0.1:"), "{text}");
    assert!(!format!("{error:?}").contains("hunter"), "{error:?}");
}

/// Once the outage is known, no operation waits for anything.
async fn assert_fails_at_once(space: &Space) {
    until(async || space.get::<Note>("k").now_or_never().is_some()).await;
    assert_clear(space.get::<Note>("k").now_or_never().unwrap().unwrap_err());
    assert_clear(space.insert("k", &note(""), HOUR).now_or_never().unwrap().unwrap_err());
    assert_clear(space.claim(1, HOUR).now_or_never().unwrap().unwrap_err());
    assert_clear(space.publish("news", &note("")).now_or_never().unwrap().unwrap_err());
    assert_clear(space.subscribe::<Note>("news").now_or_never().unwrap().unwrap_err());
}

/// The subscriber is told, can refresh straight away, and gets messages again.
async fn assert_resumes(space: &Space, subscription: &mut Subscription<Note>) {
    assert_eq!(in_time(subscription.recv()).await, Delivery::Missed);
    assert_eq!(space.get("k").await.unwrap(), Some(note("kept")));
    space.publish("news", &note("back")).await.unwrap();
    assert_eq!(in_time(subscription.recv()).await, Delivery::Message(note("back")));
}

async fn follow(redis: &Redis) -> (Space, Subscription<Note>) {
    let space = space(redis.connect().await);
    space.insert("k", &note("kept"), HOUR).await.unwrap();
    let subscription = space.subscribe("news").await.unwrap();
    (space, subscription)
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs redis-server"]
async fn service_resumes_after_each_restart_under_load() {
    for mut redis in [Redis::start().await, Redis::start_secure("127.0.0.1").await] {
        let (one, mut subscription) = follow(&redis).await;
        let load = Load::start(&[one.clone(), space(redis.connect().await)]);
        for _ in 0..3 {
            load.sees_service().await;
            redis.stop().await;
            load.sees_errors().await;
            assert_fails_at_once(&one).await;
            redis.restart().await;
            assert_resumes(&one, &mut subscription).await;
        }
        load.sees_service().await;
        load.finish(&one).await;
    }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs redis-server"]
async fn a_redis_that_goes_silent_hangs_nothing() {
    let redis = Redis::start().await;
    let (space, mut subscription) = follow(&redis).await;
    let load = Load::start(std::slice::from_ref(&space));
    load.sees_service().await;

    redis.freeze().await;
    load.sees_errors().await;
    assert_fails_at_once(&space).await;
    redis.thaw().await;

    assert_resumes(&space, &mut subscription).await;
    load.sees_service().await;
    load.finish(&space).await;
}

#[tokio::test]
#[ignore = "needs redis-server"]
async fn an_idle_subscriber_is_told_when_only_its_connection_was_cut() {
    let redis = Redis::start().await;
    let (space, mut subscription) = follow(&redis).await;
    assert_eq!(redis.cli(&["CLIENT", "KILL", "TYPE", "pubsub"]).await, "1");
    assert_resumes(&space, &mut subscription).await;
}

#[tokio::test]
#[ignore = "needs redis-server"]
async fn a_primary_that_became_a_replica_is_dialled_anew() {
    let (redis, primary) = (Redis::start().await, Redis::start().await);
    let (space, mut subscription) = follow(&redis).await;
    let url = primary.url();
    redis.cli(&["REPLICAOF", "127.0.0.1", url.rsplit(':').next().unwrap()]).await;

    assert_clear(space.add("n", 1, HOUR).await.unwrap_err());
    assert_eq!(in_time(subscription.recv()).await, Delivery::Missed);
    redis.cli(&["REPLICAOF", "NO", "ONE"]).await;
    assert_eq!(space.add("n", 1, HOUR).await.unwrap().total, 1);
}

#[tokio::test]
#[ignore = "needs redis-server"]
async fn a_full_redis_refuses_new_records_and_keeps_the_rest() {
    let redis = Redis::start().await;
    let (space, _) = follow(&redis).await;
    redis.cli(&["CONFIG", "SET", "maxmemory", "1"]).await;
    let error = space.insert("new", &note(""), HOUR).await.unwrap_err();
    assert!(error.to_string().contains("maxmemory"), "{error}");
    assert_eq!(space.take("k").await.unwrap(), Some(note("kept")));
}
