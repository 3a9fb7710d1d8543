//! Notices and log messages on a message connection.

use std::time::Duration;

use serde_json::{Value, json};
use toolgrain_core::{ErrorCode, Revision};
use toolgrain_tests::{
    direct,
    talkative::{extra_tool, gist, talkative},
};

use crate::support::{
    rig::{Rig, builder},
    settle,
    wire::{assert_refused, call, cancel, echo, pong, request, said, with_id},
};

const INBOX: &str = "notes://inbox";
const DAY: Duration = Duration::from_secs(24 * 3600);

fn listen(id: u64) -> Value {
    let params = json!({ "notifications": { "resourceSubscriptions": [INBOX] } });
    with_id(id, direct::request(Revision::LATEST, "subscriptions/listen", params))
}

async fn subscribed() -> Rig {
    let mut rig = Rig::with(talkative(builder())).await;
    rig.initialize(Revision::V2025_11_25).await;
    let subscribe = request(1, "resources/subscribe", json!({ "uri": INBOX }));
    assert_eq!(rig.exchange(subscribe).await, pong(1));
    rig
}

#[tokio::test(start_paused = true)]
async fn a_listen_takes_no_slot_and_ends_silently_when_cancelled() {
    let limited = talkative(builder()).max_concurrent_calls(1).max_running_calls(1);
    let mut rig = Rig::with(limited).await;
    for id in 1..=3 {
        let first = rig.exchange(listen(id)).await;
        assert_eq!(first["method"], "notifications/subscriptions/acknowledged");
    }
    assert_eq!(rig.exchange(echo(4, "hi")).await, said(4, "hi"));
    assert_refused(
        &rig.exchange(listen(2)).await,
        Some(2),
        ErrorCode::INVALID_REQUEST,
        "in flight",
    );
    rig.send(cancel(1)).await;
    rig.send(cancel(3)).await;
    tokio::time::sleep(DAY).await;
    rig.server.notifier().resource_updated(INBOX);
    let notice = rig.receive().await;
    assert_eq!(notice["params"]["_meta"]["io.modelcontextprotocol/subscriptionId"], 2);
    rig.assert_silent().await;
}

#[tokio::test(start_paused = true)]
async fn the_end_of_input_ends_every_stream_and_then_the_connection() {
    let mut rig = subscribed().await;
    rig.exchange(listen(2)).await;
    rig.client.end_input();
    let last = rig.drain().await;
    assert_eq!((last.len(), &last[0]["result"]["resultType"]), (1, &json!("complete")));
    assert!(rig.has_closed().await);
    assert_eq!(rig.reports.take(), []);
}

#[tokio::test(start_paused = true)]
async fn a_subscription_lasts_until_it_is_ended_and_lists_come_unasked() {
    let mut rig = subscribed().await;
    tokio::time::sleep(DAY).await;
    rig.server.replace_group("extras", extra_tool()).unwrap();
    rig.server.notifier().resource_updated(INBOX);
    assert_eq!(gist(&rig.drain().await), ["notifications/tools/list_changed", INBOX]);
    let unsubscribe = request(2, "resources/unsubscribe", json!({ "uri": INBOX }));
    assert_eq!(rig.exchange(unsubscribe).await, pong(2));
    rig.server.notifier().resource_updated(INBOX);
    rig.assert_silent().await;
}

#[tokio::test(start_paused = true)]
async fn a_subscription_right_behind_the_handshake_holds() {
    let mut rig = Rig::with(talkative(builder())).await;
    let hello = crate::support::wire::initialize(Revision::V2025_11_25);
    for message in [hello, request(1, "resources/subscribe", json!({ "uri": INBOX }))] {
        rig.client.send(message.to_string()).await.unwrap();
    }
    assert_eq!(rig.receive().await["id"], 0);
    rig.drain().await;
    rig.server.notifier().resource_updated(INBOX);
    assert_eq!(gist(&rig.drain().await), [INBOX]);
}

#[tokio::test(start_paused = true)]
async fn notices_for_a_client_that_does_not_read_merge() {
    let mut rig = Rig::with(talkative(builder()).max_queued_bytes(1000)).await;
    rig.exchange(listen(1)).await;
    for _ in 0..2_000 {
        rig.server.notifier().resource_updated(INBOX);
        settle().await;
    }
    let count = rig.drain().await.len();
    assert!((1..200).contains(&count), "{count}");
}

#[tokio::test(start_paused = true)]
async fn a_log_level_lasts_as_long_as_the_connection() {
    let log = |context: toolgrain_core::Context| async move {
        context.log(toolgrain_core::LogLevel::Debug, "Opening.").await;
    };
    // This server has nothing to announce, and so no stream that would renew the level.
    let mut rig =
        Rig::with(builder().client_logging().tool(toolgrain_core::Tool::new("log", log))).await;
    rig.initialize(Revision::V2025_11_25).await;
    assert_eq!(rig.exchange(call(1, "log")).await["id"], 1);
    let set_level = request(2, "logging/setLevel", json!({ "level": "debug" }));
    assert_eq!(rig.exchange(set_level).await, pong(2));
    tokio::time::sleep(DAY).await;
    rig.send(call(3, "log")).await;
    assert_eq!(gist(&rig.drain().await), ["debug", "response"]);
}
