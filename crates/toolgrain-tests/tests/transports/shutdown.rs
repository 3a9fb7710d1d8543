//! The ways in which a message connection ends.

use std::time::Duration;

use tokio::time::sleep;
use toolgrain_core::ErrorCode;

use crate::support::{
    now,
    rig::{Rig, builder},
    wire::{assert_refused, call, cancel, echo, ping, pong, said},
};

const AN_HOUR: Duration = Duration::from_secs(3600);

#[tokio::test(start_paused = true)]
async fn closing_refuses_what_has_not_started_and_lets_the_rest_finish() {
    let mut rig = Rig::with(builder().max_concurrent_calls(1)).await;
    let held = rig.hold(1).await;
    rig.send(echo(2, "queued")).await;
    rig.connection.close();
    assert_refused(&rig.receive().await, Some(2), ErrorCode::UNAVAILABLE, "did not run");
    let reply = rig.exchange(echo(3, "new")).await;
    assert_refused(&reply, Some(3), ErrorCode::UNAVAILABLE, "did not run");
    assert!(!rig.has_closed().await && !held.context.is_cancelled());

    held.finish("one");
    assert_eq!(rig.receive().await, said(1, "one"));
    assert!(rig.has_closed().await);
    assert_eq!(rig.client.receive().await, None);
    rig.client.send(ping(4).to_string()).await.unwrap_err();
}

#[tokio::test(start_paused = true)]
async fn at_the_deadline_calls_are_cancelled_and_then_have_their_grace_period() {
    let mut rig = Rig::new().await;
    let held = rig.hold(1).await;
    rig.connection.close();
    sleep(Duration::from_secs(14)).await;
    assert!(!held.context.is_cancelled());

    sleep(Duration::from_secs(10)).await;
    assert!(held.context.is_cancelled() && !held.was_dropped() && !rig.has_closed().await);

    sleep(Duration::from_secs(2)).await;
    assert!(held.was_dropped() && rig.has_closed().await);
    rig.assert_silent().await;
}

#[tokio::test(start_paused = true)]
async fn closing_waits_for_a_slow_reader_but_not_for_ever() {
    for does_read in [true, false] {
        let mut rig = Rig::new().await;
        for id in 0..50 {
            rig.send(ping(id)).await;
        }
        rig.connection.close();
        assert!(!rig.has_closed().await);
        if does_read {
            assert_eq!(rig.drain().await, (0..50).map(pong).collect::<Vec<_>>());
        } else {
            sleep(rig.server.limits().grace_period).await;
        }
        assert!(rig.has_closed().await);
    }
}

#[tokio::test(start_paused = true)]
async fn at_the_end_of_input_every_call_is_answered_however_long_that_takes() {
    let mut rig = Rig::with(builder().max_concurrent_calls(1)).await;
    let held = rig.hold(0).await;
    for id in 1..50 {
        rig.send(echo(id, "text")).await;
    }
    rig.client.end_input();
    sleep(AN_HOUR).await;
    assert!(!held.context.is_cancelled());
    held.finish("text");
    sleep(AN_HOUR).await;

    assert_eq!(rig.drain().await, (0..50).map(|id| said(id, "text")).collect::<Vec<_>>());
    assert!(rig.has_closed().await && rig.server.lifecycle().is_closed());
}

#[tokio::test(start_paused = true)]
async fn the_end_of_input_waits_for_a_call_in_its_grace_period() {
    let mut rig = Rig::new().await;
    let held = rig.hold(1).await;
    rig.send(cancel(1)).await;
    rig.client.end_input();
    assert!(!rig.has_closed().await);
    held.finish("late");
    assert!(rig.has_closed().await);
}

#[tokio::test(start_paused = true)]
async fn a_client_that_leaves_cancels_its_calls_even_while_the_reader_is_paused() {
    let mut rig = Rig::with(builder().max_concurrent_calls(1).max_queued_bytes(2000)).await;
    let held = rig.hold(9999).await;
    rig.flood(|id| call(id, "hold")).await;
    let Rig { client, connection, reports, .. } = rig;
    drop(client);

    now(held.context.cancelled()).await.expect("the call goes on");
    held.finish("late");
    now(connection.closed()).await.expect("it is still open");
    assert_eq!(reports.take(), []);
}
