//! Redis: connecting, secrets, and what is left in it.

use std::{env, fs, sync::Arc, time::Duration};

use futures_util::future::try_join_all;
use tokio::process::Command;
use toolgrain_core::store::{Delivery, Lifetime, Quota, Space, StoreError};
use toolgrain_stores::RedisStore;
use toolgrain_tests::{log::LogText, redis::Redis};

use crate::support::*;

#[track_caller]
fn assert_refused(connected: Result<RedisStore, StoreError>, cause: &str) {
    let error = connected.unwrap_err();
    assert!(error.to_string().contains(cause), "{error}");
    assert!(!format!("{error} {error:?}").contains("hunter"), "{error:?}");
}

#[tokio::test]
async fn a_malformed_url_is_refused_without_quoting_it() {
    for url in [
        "",
        "hunter2@127.0.0.1",
        "http://:hunter2@127.0.0.1",
        "redis://:hunter2@",
        "redis://:hunter2@127.0.0.1:port",
        "redis://:hunter2@127.0.0.1/first",
        "redis://:hunter/2@127.0.0.1",
        "rediss://:hunter2@127.0.0.1/#insecure",
    ] {
        assert_refused(RedisStore::connect(url).await, "a Redis URL looks like");
    }
}

#[tokio::test]
#[ignore = "needs redis-server"]
async fn a_failed_connection_gives_the_cause_and_never_the_password() {
    let mut redis = Redis::start_secure("127.0.0.1").await;
    let (url, roots) = (redis.url(), redis.certificate().unwrap().to_owned());
    let connect = |url: String| RedisStore::connect_with_roots(url, &roots);
    assert!(!format!("{:?}", redis.connect().await).contains("hunter"));

    assert_refused(connect(url.replace("hunter2", "hunter3")).await, "WRONGPASS");
    assert_refused(connect(url.replace(":hunter2%2F%40%23@", "")).await, "NOAUTH");
    assert_refused(connect(url.replace("rediss", "redis")).await, "must be a `rediss://` one");
    assert_refused(RedisStore::connect(url.replace("rediss", "redis")).await, "Redis at 127.0.0.1");
    assert_refused(RedisStore::connect(&url).await, "certificate");
    assert_refused(RedisStore::connect_with_roots(&url, "junk").await, "no root certificates");
    redis.stop().await;
    assert_refused(connect(url).await, "refused");

    let other = Redis::start_secure("other.test").await;
    let connected = RedisStore::connect_with_roots(other.url(), other.certificate().unwrap());
    assert_refused(connected.await, "not valid for name");

    let old = Redis::start_with("rename-command HELLO \"\"").await;
    assert_refused(RedisStore::connect(old.url().replace("//", "//:hunter2@")).await, "HELLO");
}

#[tokio::test]
#[ignore = "needs redis-server"]
async fn the_documented_permissions_are_enough() {
    let rules =
        "~toolgrain:* &* +@read +@write +@scripting +@pubsub +@connection +time -@dangerous";
    assert!(include_str!("../../../../docs/stores.md").contains(rules));
    let redis = Redis::start_with(&format!("user default off\nuser app on >hunter2 {rules}")).await;
    let store = RedisStore::connect(redis.url().replace("//", "//app:hunter2@")).await.unwrap();
    toolgrain_core::store::suite::run(store.clone(), store).await;
}

#[tokio::test]
#[ignore = "needs redis-server"]
async fn all_subscriptions_share_one_connection_which_closes_with_the_store() {
    let redis = Redis::start().await;
    let store = redis.connect().await;
    let mut subscriptions = Vec::new();
    for n in 0..1000 {
        let space = Space::new(Arc::new(store.clone()), "notes", &(n % 3).to_string(), ROOMY);
        subscriptions.push(space.subscribe::<Note>(&n.to_string()).await.unwrap());
    }
    let clients = async |kind| redis.cli(&["CLIENT", "LIST", "TYPE", kind]).await.lines().count();
    // `redis-cli` is a normal client too.
    assert_eq!((clients("pubsub").await, clients("normal").await), (1, 2));

    drop((store, subscriptions));
    until(async || (clients("pubsub").await, clients("normal").await) == (0, 1)).await;
}

#[tokio::test]
#[ignore = "needs redis-server"]
async fn databases_share_no_records_and_no_messages() {
    let redis = Redis::start().await;
    let first = space(redis.connect().await);
    let second = space(RedisStore::connect(format!("{}/1", redis.url())).await.unwrap());
    let mut subscription = second.subscribe("news").await.unwrap();
    first.insert("k", &note("a"), HOUR).await.unwrap();
    first.publish("news", &note("a")).await.unwrap();
    second.publish("news", &note("b")).await.unwrap();
    assert_eq!(second.get::<Note>("k").await.unwrap(), None);
    assert_eq!(subscription.recv().await, Delivery::Message(note("b")));
}

#[tokio::test]
#[ignore = "needs redis-server"]
async fn every_key_expires_with_the_last_record() {
    let redis = Redis::start().await;
    let space = space(redis.connect().await);
    let due = |ttl| Lifetime::new(ttl).due_in(Duration::ZERO);
    space.insert("k", &note("a"), due(HOUR)).await.unwrap();
    assert_eq!(redis.cli(&["GET", "toolgrain:1:{notes:drafts}:value:r:k"]).await, "1:\"a\"");

    space.insert("short", &note("b"), due(Duration::from_millis(300))).await.unwrap();
    space.add("n", 1, Duration::from_millis(300)).await.unwrap();
    space.claim(9, HOUR).await.unwrap();
    space.take::<Note>("k").await.unwrap();
    until(async || redis.cli(&["KEYS", "*"]).await.is_empty()).await;
}

#[tokio::test]
#[ignore = "needs redis-server"]
async fn thousands_of_records_that_expire_together_make_room() {
    let redis = Redis::start().await;
    let store = redis.connect().await;
    let (roomy, text) = (space(store.clone()), note(""));
    let ttl = Duration::from_secs(2);
    roomy.insert("live", &text, HOUR).await.unwrap();
    for batch in 0..30 {
        let keys: Vec<_> = (0..100).map(|n| format!("{batch}-{n}")).collect();
        try_join_all(keys.iter().map(|key| roomy.insert(key, &text, ttl))).await.unwrap();
    }
    tokio::time::sleep(ttl + Duration::from_millis(50)).await;
    let tight = space_with(store, Quota { records: 2, ..ROOMY });
    assert!(tight.insert("new", &text, HOUR).await.unwrap());
}

#[tokio::test]
#[ignore = "needs redis-server"]
async fn a_redis_that_evicts_is_warned_of() {
    for (policy, warns) in [("volatile-lru", true), ("noeviction", false)] {
        let log = LogText::default();
        let _guard = tracing::subscriber::set_default(
            tracing_subscriber::fmt().with_writer(log.clone()).finish(),
        );
        let redis = Redis::start_with(&format!("maxmemory 64mb\nmaxmemory-policy {policy}")).await;
        redis.connect().await;
        assert_eq!(log.read().contains("set maxmemory-policy to noeviction"), warns);
    }
}

/// The environment names the roots, so this test runs itself in a child process.
#[tokio::test]
#[ignore = "needs redis-server"]
async fn rediss_trusts_the_roots_in_ssl_cert_file() {
    if let Ok(url) = env::var("TOOLGRAIN_TEST_REDIS_URL") {
        let space = space(RedisStore::connect(url).await.unwrap());
        space.add("children", 1, HOUR).await.unwrap();
        return;
    }
    let redis = Redis::start_secure("127.0.0.1").await;
    let roots = tempfile::NamedTempFile::new().unwrap();
    fs::write(&roots, redis.certificate().unwrap()).unwrap();

    let mut child = Command::new(env::current_exe().unwrap());
    child.args(["redis::rediss_trusts_the_roots_in_ssl_cert_file", "--exact", "--ignored"]);
    child.env("TOOLGRAIN_TEST_REDIS_URL", redis.url()).env("SSL_CERT_FILE", roots.path());
    let output = child.output().await.unwrap();
    let count = space(redis.connect().await).add("children", 0, HOUR).await.unwrap();
    assert_eq!(count.total, 1, "{output:?}");
}
