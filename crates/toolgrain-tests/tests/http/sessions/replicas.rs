//! Two servers that share a store.

use std::time::Duration;

use serde_json::json;
use toolgrain_core::store::MemoryStore;
use toolgrain_tests::talkative::gist;

use super::host::*;
use crate::support::*;

#[tokio::test(start_paused = true)]
async fn a_cancellation_crosses() {
    let probe = Probe::new();
    let [(_, here), (_, there)] = replicas(&probe);
    let host = Host::join(&there).await;
    let mut call = stream(&here, host.wait()).await;
    assert_eq!(heard(&mut call).await, ["notifications/progress"]);
    assert_eq!(answer(&there, host.cancel(1)).await.status, 202);
    assert_eq!(heard(&mut call).await, ["end"]);
    probe.cancelled().await;
}

#[tokio::test(start_paused = true)]
async fn subscriptions_and_notices_cross_once() {
    let [(near, here), (far, there)] = replicas(&Probe::new());
    let host = Host::join(&here).await;
    let mut notices = host.follow(&here, INBOX).await;
    answer(&there, host.subscribe("notes://ann/1")).await;
    for server in [&far, &near] {
        server.notifier().resource_updated("notes://ann/1");
        assert_eq!(heard(&mut notices).await, ["notes://ann/1"]);
        server.notifier().only("bob").tools_changed();
        server.notifier().only("ann").prompts_changed();
        assert_eq!(heard(&mut notices).await, [LISTS[1]]);
    }
    answer(&there, host.request("resources/unsubscribe", json!({ "uri": INBOX }))).await;
    far.notifier().resource_updated(INBOX);
    assert_silent(&mut notices).await;
}

#[tokio::test(start_paused = true)]
async fn a_second_stream_ends_the_first_on_any_replica() {
    let [(server, here), (_, there)] = replicas(&Probe::new());
    let host = Host::join(&here).await;
    let mut first = host.follow(&here, INBOX).await;
    for mcp in [&here, &there] {
        let mut second = host.listen(mcp).await;
        assert_eq!(heard(&mut first).await, ["end"]);
        heard(&mut second).await;
        server.notifier().resource_updated(INBOX);
        assert_eq!(heard(&mut second).await, [INBOX]);
        first = second;
    }
}

#[tokio::test(start_paused = true)]
async fn a_session_outlives_its_replica() {
    let [(first, here), (_, there)] = replicas(&Probe::new());
    let host = Host::join(&here).await;
    answer(&here, host.subscribe(INBOX)).await;
    answer(&here, host.request("logging/setLevel", json!({ "level": "error" }))).await;
    first.shutdown().await;
    let host = host.a_minute_older();
    assert_eq!(heard(&mut host.listen(&there).await).await, [&LISTS[..], &[INBOX]].concat());
    assert_eq!(gist(&stream(&there, host.tool("log")).await.rest().await), ["error", "response"]);
}

#[tokio::test(start_paused = true)]
async fn a_flood_of_notices_loses_no_last_change() {
    let [(_, here), (far, _)] = replicas(&Probe::new());
    let mut notices = Host::join(&here).await.follow(&here, INBOX).await;
    far.notifier().resource_updated(INBOX);
    (0..50_000).for_each(|id| far.notifier().resource_updated(format!("notes://bob/{id}")));
    assert!(heard(&mut notices).await.iter().any(|it| it == INBOX));
}

#[tokio::test(start_paused = true)]
async fn a_flood_of_cancellations_disturbs_no_stream() {
    let [(_, here), (_, there)] = replicas(&Probe::new());
    let host = Host::join(&here).await;
    let mut notices = host.follow(&here, INBOX).await;
    let flood = async {
        for id in 0..2000 {
            answer(&there, host.as_caller("bob+read").cancel(id)).await;
        }
    };
    tokio::task::unconstrained(flood).await;
    assert_silent(&mut notices).await;
}

#[test]
fn a_plain_thread_notifies_for_a_server_that_was_built_outside_any_runtime() {
    let [(_, here), (far, there)] = replicas_on(&Probe::new(), MemoryStore::new());
    let runtime =
        tokio::runtime::Builder::new_current_thread().enable_all().start_paused(true).build();
    let notifier = far.notifier();
    runtime.unwrap().block_on(async {
        let mut notices = Host::join(&here).await.follow(&here, INBOX).await;
        answer(&there, Call::echo("hi").token("bob+read")).await;
        std::thread::spawn(move || notifier.resource_updated(INBOX)).join().unwrap();
        tokio::time::sleep(Duration::from_secs(1)).await;
        assert_eq!(heard(&mut notices).await, [INBOX]);
    });
}
