//! A reader that has paused never keeps back what the calls wait for.

use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::sleep;
use toolgrain_core::{ErrorCode, Revision, Tool};
use toolgrain_transport::{connect, memory};

use crate::support::{
    now,
    rig::{Rig, builder},
    wire::{assert_refused, by_id, call, cancel, echo, padded, ping, pong, said},
};

const A_FEW_SECONDS: Duration = Duration::from_secs(7);

fn large(id: u64) -> Value {
    padded(echo(id, "large"), 2 << 20)
}

#[tokio::test(start_paused = true)]
async fn cancellations_get_past_a_full_queue_and_what_does_not_fit_is_refused() {
    let mut rig = Rig::new().await;
    let mut stuck = Vec::new();
    for id in 0..256 {
        stuck.push(rig.hold(id).await);
    }
    for message in [large(300), large(301), echo(302, "no room"), ping(303), cancel(0)] {
        rig.send(message).await;
    }
    rig.assert_silent().await;

    sleep(A_FEW_SECONDS).await;
    let replies = by_id(rig.drain().await);
    assert_refused(&replies[0], Some(302), ErrorCode::UNAVAILABLE, "`max_queued_bytes`");
    assert_eq!(replies[1..], [pong(303)]);
    assert!(stuck[0].context.is_cancelled());

    stuck.remove(0).finish("late");
    assert_eq!(rig.drain().await, [said(300, "large"), said(301, "large")]);
    assert_eq!(rig.exchange(echo(302, "room")).await, said(302, "room"));
}

#[tokio::test(start_paused = true)]
async fn calls_that_wait_for_answers_let_large_ones_and_their_answers_through() {
    let mut rig = Rig::new().await;
    rig.initialize(Revision::V2025_06_18).await;
    let mut questions = Vec::new();
    for id in 1..=256 {
        questions.push(rig.exchange(call(id, "ask")).await["id"].take());
    }
    assert_eq!(rig.exchange(large(300)).await, said(300, "large"));
    assert_eq!(rig.exchange(large(301)).await, said(301, "large"));
    for (id, question) in (1..).zip(questions) {
        let answer = json!({ "jsonrpc": "2.0", "id": question, "result": { "action": "decline" } });
        assert_eq!(rig.exchange(answer).await, said(id, "declined"));
    }
}

#[tokio::test(start_paused = true)]
async fn a_cancellation_gets_past_responses_that_wait_for_their_batch() {
    let mut rig = Rig::with(builder().max_queued_bytes(10_000)).await;
    rig.send(json!([call(1, "hold"), echo(2, &"x".repeat(20_000))])).await;
    let stuck = rig.started(1).await;
    rig.send(cancel(99)).await;
    rig.send(cancel(1)).await;
    sleep(A_FEW_SECONDS).await;
    assert!(stuck.context.is_cancelled());
}

#[tokio::test(start_paused = true)]
async fn a_queue_that_moves_slowly_refuses_nothing() {
    let slow = Tool::new("slow", || async {
        sleep(Duration::from_secs(2)).await;
        "done"
    });
    let mut rig = Rig::with(builder().tool(slow).max_concurrent_calls(1).max_queued_bytes(1)).await;
    for id in 0..10 {
        rig.send(call(id, "slow")).await;
    }
    sleep(Duration::from_secs(21)).await;
    assert_eq!(rig.drain().await, (0..10).map(|id| said(id, "done")).collect::<Vec<_>>());
}

#[tokio::test(start_paused = true)]
async fn a_client_that_does_not_read_stays_paused_and_loses_nothing() {
    let mut rig = Rig::with(builder().max_queued_bytes(10_000)).await;
    let sent = rig.flood(|id| echo(id, "text")).await;
    sleep(Duration::from_secs(3600)).await;
    assert_eq!(rig.flood(ping).await, 0);
    assert_eq!(rig.drain().await, (0..sent).map(|id| said(id, "text")).collect::<Vec<_>>());
}

#[tokio::test(start_paused = true)]
async fn a_fork_whose_unread_replies_fill_the_memory_is_closed() {
    closes_a_deaf_fork(1 << 20).await;
}

#[tokio::test(start_paused = true)]
async fn so_is_one_whose_own_queue_has_room() {
    closes_a_deaf_fork(64 << 20).await;
}

async fn closes_a_deaf_fork(max_queued_bytes: usize) {
    let big = Tool::new("big", || async { "x".repeat(2 << 20) });
    let builder = builder().tool(big).max_message_bytes(1 << 20).max_held_bytes(2 << 20);
    let mut rig = Rig::with(builder.max_queued_bytes(max_queued_bytes)).await;
    let (transport, deaf) = memory::pair();
    let connection = connect(rig.server.fork(), transport).await.unwrap();
    // These fill the pair's own buffer.
    for id in 100..120 {
        deaf.send(echo(id, "small").to_string()).await.unwrap();
    }
    for id in 0..20 {
        now(deaf.send(call(id, "big").to_string())).await;
    }
    let medium = padded(echo(1, "served"), 100_000);
    let refused = rig.exchange(medium.clone()).await;
    assert_refused(&refused, Some(1), ErrorCode::UNAVAILABLE, "`max_held_bytes`");
    assert_eq!(rig.exchange(echo(2, "small")).await, said(2, "small"));

    toolgrain_tests::in_time(connection.closed()).await;
    drop(deaf);
    assert_eq!(rig.exchange(medium).await, said(1, "served"));
    assert!(rig.reports.take_one().text.contains("takes no replies"));
}
