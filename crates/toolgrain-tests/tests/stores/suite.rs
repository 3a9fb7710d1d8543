//! The suite passes on each store, and fails on one that breaks a rule.

use std::time::Duration;

use toolgrain_core::{
    Bytes,
    store::{Count, Key, MemoryStore, Quota, Store, StoreFuture, Subscriber, Write, suite},
};
use toolgrain_stores::SqliteStore;
use toolgrain_tests::redis::Redis;

use crate::support::*;

#[tokio::test(flavor = "multi_thread")]
async fn memory_passes() {
    let store = MemoryStore::new();
    suite::run(store.clone(), store).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn sqlite_passes() {
    let folder = tempfile::tempdir().unwrap();
    let store = SqliteStore::open(folder.path().join("state.db")).unwrap();
    suite::run(store.clone(), store).await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs redis-server"]
async fn redis_passes() {
    let redis = Redis::start().await;
    suite::run(redis.connect().await, redis.connect().await).await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs redis-server"]
async fn redis_passes_with_tls_and_a_password() {
    let redis = Redis::start_secure("127.0.0.1").await;
    suite::run(redis.connect().await, redis.connect().await).await;
}

#[tokio::test(start_paused = true)]
async fn a_faulty_store_fails_with_the_checks_name() {
    for (fault, check) in [
        (Fault::SwapsBlindly, "records_are_written_read_and_deleted"),
        (Fault::SwapsInTwoSteps, "updates_are_atomic"),
        (Fault::NeverExpires, "records_expire"),
        (Fault::HasNoQuota, "records_past_the_quota_are_refused"),
        (Fault::KeepsNoLease, "a_record_returns_after_its_lease"),
        (Fault::LosesMessages, "messages_reach_every_replica_in_order"),
    ] {
        let store = Faulty(MemoryStore::new(), fault);
        let failure = tokio::spawn(suite::run(store.clone(), store)).await.unwrap_err();
        assert!(failure.to_string().contains(&format!("fails `{check}`")), "{fault:?}: {failure}");
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Fault {
    SwapsBlindly,
    SwapsInTwoSteps,
    NeverExpires,
    HasNoQuota,
    KeepsNoLease,
    LosesMessages,
}

#[derive(Clone)]
struct Faulty(MemoryStore, Fault);

impl Store for Faulty {
    fn get<'a>(&'a self, key: Key<'a>) -> StoreFuture<'a, Option<Bytes>> {
        self.0.get(key)
    }

    fn swap<'a>(
        &'a self,
        key: Key<'a>,
        mut expected: Option<Bytes>,
        mut write: Write,
        mut quota: Quota,
    ) -> StoreFuture<'a, bool> {
        Box::pin(async move {
            match (self.1, &mut write) {
                (Fault::SwapsBlindly, _) => expected = self.0.get(key).await?,
                (Fault::SwapsInTwoSteps, _) if self.0.get(key).await? == expected => {
                    tokio::task::yield_now().await;
                    expected = self.0.get(key).await?;
                }
                (Fault::NeverExpires, Write::Put(_, lifetime)) => *lifetime = HOUR.into(),
                (Fault::HasNoQuota, _) => quota = ROOMY,
                _ => {}
            }
            self.0.swap(key, expected, write, quota).await
        })
    }

    fn add<'a>(
        &'a self,
        key: Key<'a>,
        amount: i32,
        ttl: Duration,
        quota: Quota,
    ) -> StoreFuture<'a, Count> {
        self.0.add(key, amount, ttl, quota)
    }

    fn claim<'a>(
        &'a self,
        space: &'a str,
        limit: u32,
        lease: Duration,
    ) -> StoreFuture<'a, Vec<String>> {
        self.0.claim(space, limit, if self.1 == Fault::KeepsNoLease { HOUR } else { lease })
    }

    fn publish<'a>(&'a self, channel: Key<'a>, message: Bytes) -> StoreFuture<'a, ()> {
        let name = if self.1 == Fault::LosesMessages { "nowhere" } else { channel.name };
        self.0.publish(Key { name, ..channel }, message)
    }

    fn subscribe<'a>(&'a self, channel: Key<'a>) -> StoreFuture<'a, Subscriber> {
        self.0.subscribe(channel)
    }
}
