//! Batches on a message connection.

use serde_json::{Value, json};
use toolgrain_core::{ErrorCode, Revision};

use crate::support::{
    rig::{Rig, builder},
    wire::{assert_refused, by_id, call, cancel, echo, padded, ping, pong, said},
};

fn members(reply: Value) -> Vec<Value> {
    by_id(serde_json::from_value(reply).unwrap())
}

#[tokio::test(start_paused = true)]
async fn a_batch_has_one_reply_when_its_last_member_is_done() {
    let mut rig = Rig::new().await;
    rig.initialize(Revision::V2025_03_26).await;
    rig.send(json!([call(1, "hold"), ping(2), cancel(99), 5])).await;
    rig.assert_silent().await;

    rig.started(1).await.finish("one");
    let replies = members(rig.receive().await);
    assert_refused(&replies[0], None, ErrorCode::INVALID_REQUEST, "jsonrpc");
    assert_eq!(replies[1..], [said(1, "one"), pong(2)]);
}

#[tokio::test(start_paused = true)]
async fn members_count_toward_the_limit_and_are_cancelled_one_by_one() {
    let mut rig = Rig::with(builder().max_concurrent_calls(1)).await;
    rig.send(json!([call(1, "hold"), call(2, "hold"), call(3, "hold")])).await;
    let first = rig.started(1).await;
    rig.assert_none_started().await;

    rig.send(json!([cancel(1), cancel(2)])).await;
    first.finish("late");
    rig.started(3).await.finish("three");
    assert_eq!(rig.drain().await, [json!([said(3, "three")])]);
}

#[tokio::test(start_paused = true)]
async fn cancelling_the_last_waiting_member_releases_the_reply() {
    let mut rig = Rig::with(builder().max_concurrent_calls(1)).await;
    let _running = rig.hold(1).await;
    rig.send(json!([ping(2), call(3, "hold")])).await;
    rig.assert_silent().await;
    assert_eq!(rig.exchange(cancel(3)).await, json!([pong(2)]));
}

#[tokio::test(start_paused = true)]
async fn a_batch_with_nothing_to_answer_has_no_reply() {
    let mut rig = Rig::new().await;
    rig.send(json!([cancel(99)])).await;
    rig.send(json!([call(1, "hold"), cancel(1)])).await;
    rig.client.end_input();
    assert!(rig.has_closed().await);
    rig.assert_silent().await;
}

#[tokio::test(start_paused = true)]
async fn an_id_that_is_repeated_in_a_batch_is_refused_once() {
    let mut rig = Rig::new().await;
    let reply = rig.exchange(json!([echo(1, "first"), echo(1, "second")])).await;
    assert_refused(&reply[0], Some(1), ErrorCode::INVALID_REQUEST, "in flight");
    assert_eq!(members(reply)[1..], [said(1, "first")]);
}

#[tokio::test(start_paused = true)]
async fn a_batch_whose_replies_exceed_the_queue_still_finishes() {
    let mut rig = Rig::with(builder().max_concurrent_calls(1).max_queued_bytes(1000)).await;
    let text = "x".repeat(1000);
    let reply = rig.exchange((0..20).map(|id| echo(id, &text)).collect()).await;
    assert_eq!(members(reply), (0..20).map(|id| said(id, &text)).collect::<Vec<_>>());
}

#[tokio::test(start_paused = true)]
async fn a_batch_is_refused_whole_past_a_limit_or_in_another_revision() {
    let mut rig = Rig::with(builder().max_batch_len(2).max_message_bytes(1000)).await;
    let cases = [
        (json!([]), "max_batch_len"),
        (json!([ping(1), ping(2), ping(3)]), "max_batch_len"),
        (json!([padded(ping(1), 600), padded(ping(2), 600)]), "max_message_bytes"),
    ];
    for (batch, cause) in cases {
        assert_refused(&rig.exchange(batch).await, None, ErrorCode::INVALID_REQUEST, cause);
    }
    rig.initialize(Revision::V2025_06_18).await;
    let reply = rig.exchange(json!([ping(1)])).await;
    assert_refused(&reply, None, ErrorCode::INVALID_REQUEST, "no batches");
    rig.assert_silent().await;
}
