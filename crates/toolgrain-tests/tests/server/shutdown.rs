//! A server's life cycle: the claim, closing, and the request bytes that it holds.

use std::time::Duration;

use tokio::time::sleep;
use toolgrain_core::{
    ErrorCode, Extension, HandleOptions, State, Tool, adapter::Lifecycle, testing::Client,
};

use crate::{
    cancellation::{slow_tools, start},
    support::*,
};

async fn ten_seconds(State(events): State<Events>) -> &'static str {
    events.push("started");
    sleep(Duration::from_secs(10)).await;
    events.push("finished");
    "done"
}

#[tokio::test(start_paused = true)]
async fn calls_in_flight_finish_while_new_ones_are_refused() {
    let events = Events::default();
    let server = slow_tools(&events).tool(Tool::new("work", ten_seconds)).build().unwrap();
    let task = start(&server, &events, call(LATEST, "work"), HandleOptions::new()).await;
    server.lifecycle().close();
    let late = run(&Client::new(server.clone()), "work").await;
    assert_refused(late, ErrorCode::UNAVAILABLE, "did not run");
    server.shutdown().await;
    assert_eq!(events.all(), ["started", "finished"]);
    assert_eq!(text(&task.await.unwrap().unwrap()), "done");
}

#[tokio::test(start_paused = true)]
async fn past_the_deadline_calls_are_cancelled_and_have_their_grace_period() {
    for (tool, expected) in
        [("tidy", &["started", "told", "finished"][..]), ("stubborn", &["started", "dropped"])]
    {
        let events = Events::default();
        let server = slow_tools(&events).build().unwrap();
        let task = start(&server, &events, call(LATEST, tool), HandleOptions::new()).await;
        server.shutdown().await;
        assert_eq!(events.all(), expected);
        assert_eq!(task.await.unwrap(), None);
    }
}

#[tokio::test(start_paused = true)]
async fn the_deadline_is_a_setting() {
    let events = Events::default();
    let builder = slow_tools(&events).tool(Tool::new("work", ten_seconds));
    let server = builder.shutdown_timeout(Duration::from_secs(9)).build().unwrap();
    let task = start(&server, &events, call(LATEST, "work"), HandleOptions::new()).await;
    server.shutdown().await;
    assert_eq!(task.await.unwrap(), None);
}

#[tokio::test(start_paused = true)]
async fn shutdown_waits_for_a_call_whose_client_has_gone() {
    let events = Events::default();
    let server = slow_tools(&events).build().unwrap();
    start(&server, &events, call(LATEST, "tidy"), HandleOptions::new()).await.abort();
    tokio::join!(server.shutdown(), server.shutdown());
    assert_eq!(events.all(), ["started", "told", "finished"]);
}

#[tokio::test]
async fn a_tool_can_close_its_own_server_and_still_answer() {
    let server =
        server_of(Tool::new("stop", |Extension(lifecycle): Extension<Lifecycle>| async move {
            lifecycle.close();
            lifecycle.close();
            "stopping"
        }));
    let client = Client::new(server.clone()).extension(server.lifecycle().clone());
    assert_eq!(run(&client, "stop").await.unwrap().text(), "stopping");
    server.lifecycle().closing().await;
    assert_refused(run(&client, "stop").await, ErrorCode::UNAVAILABLE, "shutting down");
}

#[tokio::test]
async fn clones_share_a_life_cycle_and_forks_do_not() {
    let server = server_of(named("a"));
    assert!(server.lifecycle().claim());
    assert!(!server.clone().lifecycle().claim());
    server.lifecycle().release();
    assert!(server.lifecycle().claim());
    server.clone().shutdown().await;
    assert!(server.lifecycle().is_closed());

    let fork = server.fork();
    assert!(fork.lifecycle().claim());
    assert_eq!(run(&Client::new(fork), "a").await.unwrap().text(), "a");
}

#[test]
fn held_bytes_are_bounded_with_room_kept_for_small_requests() {
    const MIB: usize = 1 << 20;
    let server = builder().max_message_bytes(MIB).max_held_bytes(8 * MIB).build().unwrap();
    let reserve = |bytes| {
        let mut reservation = server.lifecycle().reserve();
        reservation.grow(bytes).map(|()| reservation)
    };
    let large: Vec<_> = (0..7).map(|_| reserve(MIB).unwrap()).collect();
    assert_refused(reserve(MIB), ErrorCode::UNAVAILABLE, "max_held_bytes");
    let small: Vec<_> = (0..1024).map(|_| reserve(1024).unwrap()).collect();
    assert_refused(reserve(1), ErrorCode::UNAVAILABLE, "max_held_bytes");
    drop((large, small));
    reserve(7 * MIB).unwrap();
}

#[test]
fn limits_that_admit_nothing_fail_the_build() {
    assert_mistake(builder().page_size(0).build(), "`page_size` must be at least 1");
    assert_mistake(builder().max_held_bytes(1).build(), "`max_held_bytes` must be at least");
}
