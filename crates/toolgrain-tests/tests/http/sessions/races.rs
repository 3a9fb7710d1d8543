//! What crosses the store late, or not at all.

use std::time::Duration;

use serde_json::json;
use tokio::time::sleep;
use toolgrain_tests::test_store::{Condition, TestStore};

use super::host::*;
use crate::support::*;

const SECOND: Duration = Duration::from_secs(1);

#[tokio::test(start_paused = true)]
async fn an_update_that_overtakes_its_subscription_is_announced_once() {
    let store = TestStore::default();
    let [(near, here), (_, there)] = replicas_on(&Probe::new(), store.clone());
    let host = Host::join(&here).await;
    let mut notices = host.listen(&here).await;
    near.notifier().resource_updated("notes://ann/1");
    assert_silent(&mut notices).await;
    store.hold_messages();
    for uri in [INBOX, "notes://ann/1"] {
        assert_eq!(answer(&there, host.subscribe(uri)).await.outcome(), (200, None));
    }
    near.notifier().resource_updated(INBOX);
    near.notifier().only("bob").resource_updated("notes://ann/1");
    sleep(60 * SECOND).await;
    store.release_messages();
    assert_eq!(heard(&mut notices).await, [INBOX]);
    near.notifier().resource_updated(INBOX);
    assert_eq!(heard(&mut notices).await, [INBOX]);
}

#[tokio::test(start_paused = true)]
async fn a_subscription_that_ends_while_its_stream_opens_is_not_followed() {
    let store = TestStore::default();
    let [(server, here), (_, there)] = replicas_on(&Probe::new(), store.clone());
    let host = Host::join(&here).await.a_minute_older();
    drop(host.follow(&here, INBOX).await);
    store.set(Condition::Slow(2 * SECOND));
    let unsubscribe = async {
        // The stream has renewed the subscriptions, and waits for the store's reply.
        sleep(3 * SECOND).await;
        store.set(Condition::Up);
        answer(&there, host.request("resources/unsubscribe", json!({ "uri": INBOX }))).await;
    };
    let (mut notices, ()) = tokio::join!(stream(&here, host.get()), unsubscribe);
    while notices.block().await.unwrap() != "retry: 15000" {}
    server.notifier().resource_updated(INBOX);
    assert!(!heard(&mut notices).await.iter().any(|it| it == INBOX));
}

#[tokio::test(start_paused = true)]
async fn a_repeated_answer_does_not_overtake_the_first() {
    let store = TestStore::default();
    let [(_, here), (_, there)] = replicas_on(&Probe::new(), store.clone());
    let host = Host::join(&here).await;
    let (call, question) = host.ask(&here).await;
    store.hold_messages();
    for (mcp, name) in [(&there, "first"), (&here, "second")] {
        assert_eq!(answer(mcp, host.reply(&question, name)).await.status, 202);
    }
    sleep(SECOND).await;
    store.release_messages();
    assert_eq!(last_text(call).await, "first");
}

#[tokio::test(start_paused = true)]
async fn a_cancellation_reaches_a_replica_that_does_not_listen_yet() {
    let (probe, store) = (Probe::new(), TestStore::default());
    let [(_, here), (_, there)] = replicas_on(&probe, store.clone());
    let host = Host::join(&there).await;
    store.set(Condition::Slow(SECOND));
    let mut call = stream(&here, host.wait()).await;
    assert_eq!(heard(&mut call).await, ["notifications/progress"]);
    store.set(Condition::Up);
    assert_eq!(answer(&there, host.cancel(1)).await.status, 202);
    probe.cancelled().await;
}

#[tokio::test(start_paused = true)]
async fn a_cancellation_whose_message_is_lost_stops_its_call_and_no_other() {
    let store = TestStore::default();
    let [(_, here), (_, there)] = replicas_on(&Probe::new(), store.clone());
    let (host, other) = (Host::join(&here).await, Host::join(&here).await);
    let mut call = stream(&here, host.wait()).await;
    let mut bystander = stream(&here, other.wait()).await;
    sleep(SECOND).await;
    store.hold_messages();
    assert_eq!(answer(&there, host.cancel(1)).await.status, 202);
    sleep(SECOND).await;
    assert_eq!(heard(&mut call).await, ["notifications/progress"]);
    store.restart().await;
    assert_eq!(heard(&mut call).await, ["end"]);
    assert_eq!(heard(&mut bystander).await, ["notifications/progress"]);
}

#[tokio::test(start_paused = true)]
async fn a_flood_of_cancellations_does_not_crowd_out_a_real_one() {
    let probe = Probe::new();
    let store = TestStore::default();
    let [here, there] = [(); 2].map(|()| serve(open_server(&probe).store(store.clone())).1);
    let host = Host::join(&here).await;
    let _call = stream(&here, host.wait()).await;
    sleep(SECOND).await;
    // With no sign-in to wait for, nothing lets the other replica read meanwhile.
    let flood = async {
        for id in 1..1500 {
            answer(&there, host.cancel(id)).await;
        }
    };
    tokio::task::unconstrained(flood).await;
    probe.cancelled().await;
}

#[tokio::test(start_paused = true)]
async fn a_stream_restores_what_the_store_lost_but_not_what_was_unsubscribed() {
    let store = TestStore::default();
    let [(_, here), (_, there)] = replicas_on(&Probe::new(), store.clone());
    let host = Host::join(&here).await;
    let mut notices = host.follow(&here, INBOX).await;
    store.lose_records();
    store.hold_messages();
    answer(&there, host.subscribe("notes://ann/1")).await;
    store.restart().await;
    let refreshed = heard(&mut notices).await;
    assert!([INBOX, "notes://ann/1"].iter().all(|uri| refreshed.iter().any(|it| it == uri)));

    store.hold_messages();
    answer(&there, host.request("resources/unsubscribe", json!({ "uri": INBOX }))).await;
    store.restart().await;
    assert_eq!(heard(&mut notices).await, [&LISTS[..], &["notes://ann/1"]].concat());
}
