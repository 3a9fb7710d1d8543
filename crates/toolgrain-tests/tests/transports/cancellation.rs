//! `notifications/cancelled`, and the grace period.

use std::time::Duration;

use tokio::time::sleep;
use toolgrain_core::Progress;
use toolgrain_transport::{connect, memory};

use crate::support::{
    rig::{Rig, builder},
    settle,
    wire::{call, cancel, echo, padded, ping, pong, said, with_progress},
};

#[tokio::test(start_paused = true)]
async fn a_cancelled_call_is_told_and_nothing_more_is_sent_for_it() {
    let mut rig = Rig::new().await;
    rig.send(with_progress(call(1, "hold"))).await;
    let (cancelled, other) = (rig.started(1).await, rig.hold(2).await);
    rig.send(cancel(1)).await;
    assert!(cancelled.context.is_cancelled() && !other.context.is_cancelled());

    cancelled.context.progress(Progress::new(1.0));
    cancelled.finish("late");
    other.finish("two");
    assert_eq!(rig.drain().await, [said(2, "two")]);
}

#[tokio::test(start_paused = true)]
async fn the_cancellation_of_an_id_that_is_not_in_flight_does_nothing() {
    let mut rig = Rig::new().await;
    for _ in 0..2 {
        rig.send(cancel(1)).await;
        assert_eq!(rig.exchange(ping(1)).await, pong(1));
    }
}

#[tokio::test(start_paused = true)]
async fn a_cancellation_counts_only_on_its_own_connection() {
    let mut rig = Rig::new().await;
    let (transport, stranger) = memory::pair();
    connect(rig.server.fork(), transport).await.unwrap();
    let held = rig.hold(1).await;
    stranger.send(cancel(1).to_string()).await.unwrap();
    settle().await;
    assert!(!held.context.is_cancelled());
}

#[tokio::test(start_paused = true)]
async fn it_is_heard_at_the_limit_and_the_call_keeps_its_place_until_it_returns() {
    let mut rig = Rig::with(builder().max_concurrent_calls(1)).await;
    let held = rig.hold(1).await;
    rig.send(echo(2, "queued")).await;
    rig.send(cancel(1)).await;
    assert!(held.context.is_cancelled());
    rig.assert_silent().await;

    held.finish("late");
    assert_eq!(rig.drain().await, [said(2, "queued")]);
}

#[tokio::test(start_paused = true)]
async fn a_call_that_outlasts_its_grace_period_is_dropped_and_frees_its_place() {
    let mut rig = Rig::with(builder().max_concurrent_calls(1)).await;
    let held = rig.hold(1).await;
    rig.send(echo(2, "queued")).await;
    rig.send(cancel(1)).await;
    sleep(Duration::from_secs(9)).await;
    assert!(!held.was_dropped());
    rig.assert_silent().await;

    sleep(Duration::from_secs(1)).await;
    assert_eq!(rig.drain().await, [said(2, "queued")]);
    assert!(held.was_dropped());
}

#[tokio::test(start_paused = true)]
async fn a_call_that_timed_out_is_answered_but_keeps_its_place() {
    let limit = Duration::from_secs(1);
    let mut rig = Rig::with(builder().max_concurrent_calls(1).timeout(limit)).await;
    let held = rig.hold(1).await;
    rig.send(echo(2, "queued")).await;
    sleep(limit).await;
    assert_eq!(rig.receive().await["result"]["isError"], true);
    rig.assert_silent().await;

    held.finish("late");
    assert_eq!(rig.drain().await, [said(2, "queued")]);
}

#[tokio::test(start_paused = true)]
async fn queued_calls_that_are_cancelled_never_run_and_do_not_fill_the_queue() {
    let mut rig = Rig::with(builder().max_concurrent_calls(1).max_queued_bytes(10_000)).await;
    let held = rig.hold(1).await;
    for id in 2..100 {
        rig.send(padded(call(id, "hold"), 1000)).await;
        rig.send(cancel(id)).await;
    }
    held.finish("one");
    assert_eq!(rig.drain().await, [said(1, "one")]);
    rig.assert_none_started().await;
}
