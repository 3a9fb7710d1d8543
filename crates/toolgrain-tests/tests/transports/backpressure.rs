//! What a peer that floods, or never reads, can make a server hold.

use serde_json::{Value, json};
use toolgrain_core::{ErrorCode, Progress, Revision, ServerBuilder};

use crate::support::{
    rig::{Rig, builder},
    settle,
    wire::{
        assert_refused, by_id, call, cancel, echo, initialize, padded, ping, said, with_progress,
    },
};

/// The messages that the in-memory pair itself holds, in both directions together.
const IN_TRANSIT: u64 = 34;

fn holding_at_most(bytes: usize) -> ServerBuilder {
    builder().max_message_bytes(bytes).max_held_bytes(bytes)
}

#[tokio::test(start_paused = true)]
async fn a_full_queue_pauses_the_reader_and_loses_nothing() {
    // Even an empty request has a cost.
    for (text_bytes, most_queued) in [(0, 200), (10_000, 10)] {
        let mut rig = Rig::with(builder().max_concurrent_calls(1).max_queued_bytes(100_000)).await;
        let (held, text) = (rig.hold(9999).await, "x".repeat(text_bytes));
        let sent = rig.flood(|id| echo(id, &text)).await;
        assert!((most_queued / 2..most_queued + IN_TRANSIT).contains(&sent), "{sent}");

        held.finish("");
        let expected: Vec<_> = (0..sent).map(|id| said(id, &text)).collect();
        assert_eq!(rig.drain().await[1..], expected);
    }
}

#[tokio::test(start_paused = true)]
async fn unread_replies_of_any_kind_pause_the_reader_and_none_is_lost() {
    let floods: [fn(u64) -> Value; 5] = [
        |id| echo(id, "text"),
        ping,
        |id| json!([ping(id)]),
        |id| json!({ "id": id }),
        |_| echo(9999, "an id in flight"),
    ];
    for message in floods {
        let mut rig = Rig::with(builder().max_concurrent_calls(4).max_queued_bytes(10_000)).await;
        let _held = rig.hold(9999).await;
        let sent = rig.flood(message).await;
        assert!(sent < 100, "{sent}");
        assert_eq!(rig.drain().await.len() as u64, sent);
    }
}

#[tokio::test(start_paused = true)]
async fn no_call_starts_while_too_much_is_unread() {
    let mut rig = Rig::with(builder().max_concurrent_calls(1).max_queued_bytes(10_000)).await;
    for id in 0..IN_TRANSIT / 2 {
        rig.send(ping(id)).await;
    }
    let held = rig.hold(100).await;
    rig.send(call(101, "hold")).await;
    held.finish(&"x".repeat(10_000));
    rig.assert_none_started().await;

    rig.drain().await;
    rig.started(101).await;
}

#[tokio::test(start_paused = true)]
async fn progress_does_not_pile_up_for_a_client_that_does_not_read_and_the_last_report_is_sent() {
    let mut rig = Rig::with(builder().max_queued_bytes(10_000)).await;
    rig.send(with_progress(call(1, "hold"))).await;
    let held = rig.started(1).await;
    for step in 0..1000 {
        held.context.progress(Progress::new(step.into()));
        tokio::time::sleep(std::time::Duration::from_secs(1)).await;
    }
    held.finish("done");
    settle().await;
    let messages = rig.drain().await;
    assert!(messages.len() < 100, "{}", messages.len());
    let [.., last_report, result] = &messages[..] else { panic!("{messages:?}") };
    assert_eq!((&last_report["params"]["progress"], result), (&json!(999.0), &said(1, "done")));
}

#[tokio::test(start_paused = true)]
async fn a_call_waits_for_the_bytes_that_its_own_connection_holds_even_in_a_grace_period() {
    let mut rig = Rig::with(holding_at_most(10_000)).await;
    rig.send(padded(call(1, "hold"), 6000)).await;
    let held = rig.started(1).await;
    rig.send(padded(echo(2, "two"), 6000)).await;
    rig.send(cancel(1)).await;
    rig.assert_silent().await;

    held.finish("late");
    assert_eq!(rig.drain().await, [said(2, "two")]);
}

#[tokio::test(start_paused = true)]
async fn a_call_is_refused_when_others_hold_the_bytes() {
    let mut rig = Rig::with(holding_at_most(10_000)).await;
    let mut others = rig.server.lifecycle().reserve();
    others.grow(6000).unwrap();
    let large = padded(echo(1, "one"), 6000);
    let reply = rig.exchange(large.clone()).await;
    assert_refused(&reply, Some(1), ErrorCode::UNAVAILABLE, "max_held_bytes");

    drop(others);
    assert_eq!(rig.exchange(large).await, said(1, "one"));
}

#[tokio::test(start_paused = true)]
async fn a_small_member_holds_the_bytes_of_its_whole_batch() {
    let mut rig = Rig::with(holding_at_most(10_000)).await;
    let ballast = padded(cancel(99), 6000);
    rig.send(json!([call(1, "hold"), ballast])).await;
    let held = rig.started(1).await;
    let next = json!([echo(2, "two"), ballast]);
    let reply = rig.exchange(next.clone()).await;
    assert_refused(&reply[0], Some(2), ErrorCode::UNAVAILABLE, "max_held_bytes");

    held.finish("one");
    assert_eq!(rig.receive().await, json!([said(1, "one")]));
    assert_eq!(rig.exchange(next).await, json!([said(2, "two")]));
}

#[tokio::test(start_paused = true)]
async fn responses_that_wait_for_their_batch_pause_the_reader() {
    let mut rig = Rig::with(builder().max_queued_bytes(10_000)).await;
    rig.send(json!([call(1000, "hold"), echo(1001, &"x".repeat(5000)), call(1002, "hold")])).await;
    let slow = rig.started(1000).await;
    rig.started(1002).await.finish(&"x".repeat(5000));
    settle().await;
    let sent = rig.flood(|_| cancel(99)).await;
    assert!(sent < IN_TRANSIT, "{sent}");

    slow.finish("");
    assert_eq!(rig.receive().await.as_array().unwrap().len(), 3);
    assert_eq!(rig.exchange(echo(1, "again")).await, said(1, "again"));
}

#[tokio::test(start_paused = true)]
async fn handshakes_that_calls_keep_alive_count_as_held() {
    let mut rig = Rig::with(holding_at_most(10_000)).await;
    let handshake = padded(initialize(Revision::V2025_06_18), 2000);
    let mut running = Vec::new();
    for id in 1..=4 {
        assert!(rig.exchange(handshake.clone()).await["result"].is_object());
        running.push(rig.hold(id).await);
    }
    let reply = rig.exchange(padded(handshake.clone(), 4000)).await;
    assert_refused(&reply, Some(0), ErrorCode::UNAVAILABLE, "max_held_bytes");

    drop(running);
    assert_eq!(by_id(rig.drain().await), (1..=4).map(|id| said(id, "")).collect::<Vec<_>>());
    assert!(rig.exchange(padded(handshake, 4000)).await["result"].is_object());
}
