//! A store that goes down, and comes back.

use std::time::Duration;

use serde_json::json;
use tokio::time::sleep;
use toolgrain_tests::{
    talkative::gist,
    test_store::{Condition, TestStore},
};

use super::host::*;
use crate::support::*;

#[tokio::test(start_paused = true)]
async fn plain_calls_go_on_and_the_rest_fails_clearly() {
    let (probe, store) = (Probe::new(), TestStore::default());
    let [(_, here), (_, there)] = replicas_on(&probe, store.clone());
    store.set(Condition::Down);
    let host = Host::join(&here).await;
    assert_eq!(answer(&here, host.tool("echo")).await.text(), "");
    assert_eq!(last_text(stream(&here, host.tool("log")).await).await, "logged");
    let failure = answer(&here, host.tool("ask_name")).await.json();
    assert!(text(&failure).contains("store") && failure["result"]["isError"] == true);
    assert!(probe.reports.take_one().text.contains("unplugged"));

    let _call = stream(&here, host.wait()).await;
    for call in [
        host.cancel(1),
        host.reply(&json!({ "id": "ask-1" }), "Ada"),
        host.subscribe(INBOX),
        host.request("logging/setLevel", json!({ "level": "error" })),
    ] {
        answer(&there, call).await.assert_refused(503, "store");
    }
    assert_eq!(answer(&here, host.cancel(1)).await.status, 202);
    probe.cancelled().await;

    store.restart().await;
    let (call, question) = host.ask(&here).await;
    answer(&there, host.reply(&question, "Ada")).await;
    assert_eq!(last_text(call).await, "Ada");
}

#[tokio::test(start_paused = true)]
async fn an_open_question_is_withdrawn_and_its_call_fails() {
    let store = TestStore::default();
    let [(_, mcp), _] = replicas_on(&Probe::new(), store.clone());
    let (call, question) = Host::join(&mcp).await.ask(&mcp).await;
    store.set(Condition::Down);
    let rest = in_time(call.rest()).await;
    assert_eq!(rest[0]["params"]["requestId"], question["id"]);
    assert!(text(&rest[1]).contains("store"));
}

#[tokio::test(start_paused = true)]
async fn a_stream_hears_its_own_replica_and_refreshes_afterwards() {
    let store = TestStore::default();
    let [(near, here), (far, _)] = replicas_on(&Probe::new(), store.clone());
    let mut notices = Host::join(&here).await.follow(&here, INBOX).await;
    store.set(Condition::Down);
    far.notifier().resource_updated(INBOX);
    assert_silent(&mut notices).await;
    near.notifier().resource_updated(INBOX);
    assert_eq!(heard(&mut notices).await, [INBOX]);
    store.restart().await;
    assert_eq!(heard(&mut notices).await[..4], [&LISTS[..], &[INBOX]].concat());
}

#[tokio::test(start_paused = true)]
async fn a_stream_that_opens_in_an_outage_gets_its_subscriptions_afterwards() {
    let store = TestStore::default();
    let [(_, here), (far, there)] = replicas_on(&Probe::new(), store.clone());
    let host = Host::join(&there).await;
    answer(&there, host.subscribe(INBOX)).await;
    store.set(Condition::Down);
    let mut notices = host.listen(&here).await;
    assert_eq!(heard(&mut notices).await, LISTS);
    store.restart().await;
    assert!(heard(&mut notices).await.iter().any(|it| it == INBOX));
    far.notifier().resource_updated(INBOX);
    assert_eq!(heard(&mut notices).await, [INBOX]);
}

#[tokio::test(start_paused = true)]
async fn of_the_streams_that_a_session_opens_in_an_outage_the_last_stays() {
    let store = TestStore::default();
    let [(_, here), (_, there)] = replicas_on(&Probe::new(), store.clone());
    let host = Host::join(&here).await;
    drop((host.follow(&there, INBOX).await, host.follow(&here, INBOX).await));
    store.set(Condition::Down);
    drop(host.listen(&here).await);
    let mut last = host.listen(&there).await;
    sleep(Duration::from_secs(5)).await;
    store.restart().await;
    assert_eq!(heard(&mut last).await.last().unwrap(), INBOX);
}

#[tokio::test(start_paused = true)]
async fn a_session_whose_level_cannot_be_read_gets_nothing_below_a_warning() {
    let store = TestStore::default();
    let [(_, mcp), _] = replicas_on(&Probe::new(), store.clone());
    let host = Host::join(&mcp).await;
    answer(&mcp, host.request("logging/setLevel", json!({ "level": "error" }))).await;
    store.set(Condition::Down);
    assert_eq!(gist(&stream(&mcp, host.tool("log")).await.rest().await), ["error", "response"]);
}
