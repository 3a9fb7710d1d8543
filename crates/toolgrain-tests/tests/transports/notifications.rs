//! What a server says unasked: progress, and that a list changed.

use serde_json::{Value, json};
use toolgrain_core::{Group, Progress, Revision, Server, Tool};
use toolgrain_transport::{connect, memory};

use crate::support::{
    now,
    rig::{Rig, builder},
    settle,
    wire::{call, initialize, said, with_progress},
};

#[tokio::test(start_paused = true)]
async fn progress_comes_while_the_call_runs_and_never_after_the_result() {
    let mut rig = Rig::new().await;
    rig.send(with_progress(call(7, "hold"))).await;
    let held = rig.started(7).await;
    let context = held.context.clone();
    context.progress(Progress::new(0.5));
    assert_eq!(rig.receive().await["params"], json!({ "progressToken": 7, "progress": 0.5 }));

    (1..=1000).for_each(|step| context.progress(Progress::new(step.into())));
    held.finish("done");
    settle().await;
    context.progress(Progress::new(2000.0));
    let mut messages = rig.drain().await;
    assert_eq!(messages.pop(), Some(said(7, "done")));
    let steps: Vec<_> = messages.iter().map(|it| it["params"]["progress"].as_f64()).collect();
    assert!(steps.is_sorted() && steps.len() < 20, "{steps:?}");
    assert_eq!(steps.last(), Some(&Some(1000.0)));
}

#[tokio::test(start_paused = true)]
async fn a_call_with_no_progress_token_reports_nothing() {
    let mut rig = Rig::new().await;
    let held = rig.hold(1).await;
    held.context.progress(Progress::new(1.0));
    held.finish("done");
    assert_eq!(rig.drain().await, [said(1, "done")]);
}

#[tokio::test(start_paused = true)]
async fn a_progress_token_too_long_to_repeat_gets_no_reports() {
    let mut rig = Rig::new().await;
    let mut request = call(1, "hold");
    request["params"]["_meta"]["progressToken"] = "x".repeat(2000).into();
    rig.send(request).await;
    let held = rig.started(1).await;
    held.context.progress(Progress::new(1.0));
    held.finish("done");
    assert_eq!(rig.drain().await, [said(1, "done")]);
}

fn offer(server: &Server, name: &str) {
    server.replace_group("live", Group::new().tool(Tool::new(name, || async { "new" }))).unwrap();
}

#[tokio::test(start_paused = true)]
async fn a_replaced_group_is_announced_to_each_client_that_made_a_handshake() {
    let mut rig = Rig::with(builder().replaceable_group("live", Group::new())).await;
    offer(&rig.server, "first");
    rig.assert_silent().await;

    rig.initialize(Revision::V2025_11_25).await;
    let (transport, mut other) = memory::pair();
    connect(rig.server.fork(), transport).await.unwrap();
    other.send(initialize(Revision::V2024_11_05).to_string()).await.unwrap();
    now(other.receive()).await.unwrap();

    offer(&rig.server, "second");
    let changed =
        json!({ "jsonrpc": "2.0", "method": "notifications/tools/list_changed", "params": {} });
    let heard = now(other.receive()).await.flatten().unwrap();
    assert_eq!(serde_json::from_slice::<Value>(&heard).unwrap(), changed);
    assert_eq!(rig.drain().await, [changed]);
    assert_eq!(rig.exchange(call(1, "second")).await, said(1, "new"));
}

#[tokio::test(start_paused = true)]
async fn changes_merge_while_a_client_does_not_read() {
    let builder = builder().replaceable_group("live", Group::new()).max_queued_bytes(2000);
    let mut rig = Rig::with(builder).await;
    rig.initialize(Revision::V2025_11_25).await;
    for version in 0..100 {
        offer(&rig.server, &format!("v{version}"));
        settle().await;
    }
    let announced = rig.drain().await.len();
    assert!((1..30).contains(&announced), "{announced}");

    offer(&rig.server, "last");
    assert_eq!(rig.drain().await.len(), 1);
}
