//! What counts, and what a refusal says.

use std::time::Duration;

use serde_json::json;
use tokio::time::advance;
use toolgrain_core::{ErrorCode, Revision, Server, store::MemoryStore, testing::Client};
use toolgrain_plugins::RateLimit;
use toolgrain_tests::direct::send;

use super::support::*;

#[tokio::test(start_paused = true)]
async fn a_refusal_names_the_limit_and_the_wait() {
    let server = open(RateLimit::per_minute(2)).build().unwrap();
    assert_eq!(admitted(&Client::new(server.clone()), 2).await, 2);
    advance(Duration::from_millis(47_600)).await;

    let expected = json!({
        "code": -31003,
        "message": "The limit is 2 requests a minute for each caller, and this one did not run. \
                    Try again in 13 s.",
        "data": { "retryAfterMs": 12_400, "limit": 2, "windowMs": 60_000, "per": "caller" },
    });
    for revision in [Revision::V2025_03_26, Revision::LATEST] {
        assert_eq!(send(&server, revision, "tools/list", json!({})).await["error"], expected);
    }
}

#[tokio::test(start_paused = true)]
async fn a_caller_who_waits_as_told_gets_a_new_allowance() {
    let client = Client::new(open(RateLimit::new(3, SECOND * 5 / 2)).build().unwrap());
    for _ in 0..3 {
        assert_eq!(admitted(&client, 5).await, 3);
        advance(Duration::from_micros(1_000_300)).await;
        let refused = refusal(&client).await.unwrap();
        assert!(refused.to_string().contains("3 requests in 2.5 s"), "{refused}");
        advance(refused.retry_after().unwrap()).await;
    }
}

#[tokio::test]
async fn every_method_counts() {
    for method in ["initialize", "ping", "tools/list", "tools/call", "no/such/method"] {
        let server = open(RateLimit::per_hour(1)).build().unwrap();
        for is_limited in [false, true] {
            let reply = send(&server, Revision::V2025_03_26, method, json!({})).await;
            let code = &reply["error"]["code"];
            assert_eq!(code == ErrorCode::RATE_LIMITED.0, is_limited, "{method}: {reply}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn limits_on_one_server_have_their_own_counters() {
    for other in [
        RateLimit::per_minute(5),
        RateLimit::per_hour(4),
        by_address(RateLimit::per_minute(4)),
        RateLimit::per_minute(4).key("caller", |_| None),
    ] {
        let server = protected(RateLimit::per_minute(4)).plugin(other).build().unwrap();
        assert_eq!(admitted(&user(&server, "ada"), 9).await, 4);
    }
}

#[tokio::test(start_paused = true)]
async fn a_refused_burst_does_not_use_up_a_later_limit() {
    let server = open(RateLimit::per_second(2)).plugin(RateLimit::per_hour(5)).build().unwrap();
    let client = Client::new(server);
    for expected in [2, 2, 1, 0] {
        assert_eq!(admitted(&client, 10).await, expected);
        advance(SECOND).await;
    }
    assert!(refusal(&client).await.unwrap().to_string().contains("5 requests an hour"));
}

#[tokio::test]
async fn servers_of_one_name_share_counts_through_their_store() {
    let store = MemoryStore::new();
    let replica = || open(RateLimit::per_hour(5)).store(store.clone()).build().unwrap();
    assert_eq!(admitted(&Client::new(replica()), 3).await, 3);
    assert_eq!(admitted(&Client::new(replica()), 3).await, 2);

    let other = Server::builder("other", "1.0.0").plugin(RateLimit::per_hour(5)).store(store);
    let reply = send(&other.build().unwrap(), Revision::V2025_03_26, "ping", json!({})).await;
    assert_eq!(reply["result"], json!({}));
}

#[tokio::test(flavor = "multi_thread")]
async fn calls_at_once_get_exactly_the_limit() {
    let client = Client::new(open(RateLimit::per_hour(300)).build().unwrap());
    let call = |client: Client| async move { admitted(&client, 50).await };
    let callers: tokio::task::JoinSet<_> = (0..16).map(|_| call(client.clone())).collect();
    assert_eq!(callers.join_all().await.into_iter().sum::<usize>(), 300);
}

#[test]
fn bad_settings_fail_the_build() {
    for (limit, cause) in [
        (RateLimit::per_minute(0), "count"),
        (RateLimit::new(1, Duration::ZERO), "window"),
        (RateLimit::new(1, Duration::from_micros(999)), "window"),
        (RateLimit::new(1, Duration::MAX), "window"),
        (RateLimit::per_minute(1).max_callers(0), "`max_callers`"),
        (RateLimit::per_minute(1).key("", |_| None), "key needs a name"),
    ] {
        let error = open(limit).build().unwrap_err().to_string();
        assert!(error.contains(&format!("a rate limit's {cause}")), "{error}");
    }
    open(RateLimit::per_second(u32::MAX).max_callers(u32::MAX)).build().unwrap();
}
