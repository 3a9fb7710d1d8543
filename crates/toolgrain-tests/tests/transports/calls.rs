//! How the calls of one connection run: at once, in turn, and each with its own id.

use futures_util::future::BoxFuture;
use serde_json::json;
use toolgrain_core::{
    AuthError, AuthScope, BoxError, Context, Credentials, ErrorCode, Extension, HandleOptions,
    Identity, Message, Response, Revision, Server, Tool,
    adapter::{Lifecycle, Limits, MethodInfo, Protection},
};
use toolgrain_tests::direct::{self, Reports};
use toolgrain_transport::Endpoint;

use crate::support::{
    probe::{Kind, Probe, Step},
    rig::{Rig, builder},
    settle,
    wire::{assert_refused, by_id, call, echo, initialize, padded, ping, pong, said},
};

#[tokio::test(start_paused = true)]
async fn calls_run_at_once_and_are_answered_as_they_finish() {
    let mut rig = Rig::new().await;
    let (first, second) = (rig.hold(1).await, rig.hold(2).await);
    assert_eq!(rig.exchange(echo(3, "three")).await, said(3, "three"));
    second.finish("two");
    assert_eq!(rig.receive().await, said(2, "two"));
    first.finish("one");
    assert_eq!(rig.receive().await, said(1, "one"));
}

#[tokio::test(start_paused = true)]
async fn calls_past_256_wait_and_start_in_their_order() {
    let mut rig = Rig::new().await;
    let mut running = Vec::new();
    for id in 0..256 {
        running.push(rig.hold(id).await);
    }
    for id in 256..260 {
        rig.send(call(id, "hold")).await;
    }
    for id in 256..260 {
        rig.assert_none_started().await;
        drop(running.remove(0));
        running.push(rig.started(id).await);
    }
}

#[tokio::test(start_paused = true)]
async fn a_ping_passes_the_queue() {
    let mut rig = Rig::with(builder().max_concurrent_calls(1)).await;
    let _running = rig.hold(1).await;
    rig.send(echo(2, "waits")).await;
    assert_eq!(rig.exchange(ping(3)).await, pong(3));
    rig.assert_silent().await;
}

#[tokio::test(start_paused = true)]
async fn a_repeated_id_is_refused_and_the_first_call_goes_on() {
    let mut rig = Rig::with(builder().max_concurrent_calls(1)).await;
    let running = rig.hold(1).await;
    rig.send(echo(2, "queued")).await;
    for id in [1, 2] {
        let reply = rig.exchange(echo(id, "again")).await;
        assert_refused(&reply, Some(id), ErrorCode::INVALID_REQUEST, "in flight");
    }
    let as_text = json!({ "jsonrpc": "2.0", "id": "1", "method": "ping" });
    assert_eq!(rig.exchange(as_text).await, json!({ "jsonrpc": "2.0", "id": "1", "result": {} }));

    assert!(!running.context.is_cancelled());
    running.finish("first");
    assert_eq!(rig.drain().await, [said(1, "first"), said(2, "queued")]);
    assert_eq!(rig.exchange(echo(1, "free")).await, said(1, "free"));
}

#[tokio::test(start_paused = true)]
async fn a_call_has_the_handshake_that_came_before_it_unless_it_names_its_revision() {
    let revision = |context: Context| async move { context.revision().as_str() };
    let builder = builder().tool(Tool::new("revision", revision)).max_concurrent_calls(1);
    let mut rig = Rig::with(builder).await;
    let running = rig.hold(9).await;
    rig.send(call(2, "revision")).await;
    rig.initialize(Revision::V2025_06_18).await;
    rig.send(direct::call_request(Revision::V2026_07_28, "revision", json!({}))).await;
    rig.send(call(3, "revision")).await;

    running.finish("");
    let replies = by_id(rig.drain().await);
    assert_eq!(replies[0]["result"]["content"][0]["text"], "2026-07-28");
    assert_eq!(replies[1..3], [said(2, "2025-03-26"), said(3, "2025-06-18")]);
}

#[tokio::test(start_paused = true)]
async fn a_message_that_the_transport_let_past_the_limit_is_refused_unqueued() {
    let builder = builder().max_message_bytes(1000).max_held_bytes(1000).max_concurrent_calls(1);
    let mut rig = Rig::with(builder).await;
    let _running = rig.hold(1).await;
    for (id, message) in [(2, echo(2, "")), (0, initialize(Revision::V2025_06_18))] {
        let reply = rig.exchange(padded(message, 1000)).await;
        assert_refused(&reply, Some(id), ErrorCode::INVALID_REQUEST, "max_message_bytes");
    }
}

#[tokio::test(start_paused = true)]
async fn every_call_gets_the_extensions_of_its_transport() {
    let who = |Extension(name): Extension<&'static str>| async move { name };
    let server = builder().tool(Tool::new("who", who)).build().unwrap();
    let mut probe = Probe::default();
    probe.extensions.insert("Ada");
    probe.run(Kind::Messages, &server).await.unwrap();
    probe.deliver(call(1, "who"));
    probe.deliver(call(2, "who"));
    settle().await;
    assert_eq!(probe.sent(), [said(1, "Ada"), said(2, "Ada")]);
    assert_eq!(probe.steps().last(), Some(&Step::Flush));
}

#[tokio::test(start_paused = true)]
async fn a_thread_outside_the_runtime_can_deliver() {
    let probe = Probe::default();
    probe.run(Kind::Messages, &builder().build().unwrap()).await.unwrap();
    settle().await;
    std::thread::scope(|scope| _ = scope.spawn(|| probe.deliver(ping(1))));
    settle().await;
    assert_eq!(probe.sent(), [pong(1)]);
}

/// An outsider's endpoint, which panics at a `ping`. With `true`, it panics again at the report.
#[derive(Clone)]
struct Touchy(Server, bool);

impl Endpoint for Touchy {
    fn handle(&self, message: Message, options: HandleOptions) -> BoxFuture<'_, Option<Response>> {
        assert_ne!(message.method(), Some("ping"), "a secret");
        Endpoint::handle(&self.0, message, options)
    }

    fn authorize<'a>(
        &'a self,
        credentials: Credentials<'a>,
    ) -> BoxFuture<'a, Result<AuthScope, AuthError>> {
        Endpoint::authorize(&self.0, credentials)
    }

    fn authorize_as(&self, identity: Identity) -> Result<AuthScope, AuthError> {
        self.0.authorize_as(identity)
    }

    fn method_info(&self, method: &str) -> Option<MethodInfo> {
        self.0.method_info(method)
    }

    fn protection(&self) -> Option<&Protection> {
        self.0.protection()
    }

    fn lifecycle(&self) -> &Lifecycle {
        self.0.lifecycle()
    }

    fn limits(&self) -> &Limits {
        self.0.limits()
    }

    fn report(&self, error: BoxError) {
        self.0.report(error);
        assert!(!self.1, "the report failed too");
    }
}

#[tokio::test(start_paused = true)]
async fn a_panic_in_an_endpoint_costs_one_request() {
    let (probe, reports) = (Probe::default(), Reports::default());
    let server = builder().max_concurrent_calls(1).on_error(reports.sink()).build().unwrap();
    probe.run(Kind::Messages, &Touchy(server, false)).await.unwrap();
    probe.deliver(ping(1));
    probe.deliver(echo(2, "next"));
    settle().await;

    let sent = probe.sent();
    assert_refused(&sent[0], Some(1), ErrorCode::INTERNAL_ERROR, "The server failed.");
    assert_eq!(sent[1..], [said(2, "next")]);
    assert!(reports.take_one().text.contains("a secret"));
}

#[tokio::test(start_paused = true)]
async fn a_second_panic_stops_no_other_request() {
    let probe = Probe::default();
    probe.run(Kind::Messages, &Touchy(builder().build().unwrap(), true)).await.unwrap();
    probe.deliver(ping(1));
    probe.deliver(echo(2, "next"));
    settle().await;
    assert_eq!(probe.sent(), [said(2, "next")]);
}

#[tokio::test(start_paused = true)]
async fn on_one_thread_a_reply_does_not_wait_for_the_calls_behind_it() {
    let probe = Probe::default();
    let watched = probe.clone();
    let compute = move || async move {
        std::thread::sleep(std::time::Duration::from_millis(2));
        watched.sent().len().to_string()
    };
    let server = builder().tool(Tool::new("compute", compute)).build().unwrap();
    probe.run(Kind::Messages, &server).await.unwrap();
    (0..5).for_each(|id| probe.deliver(call(id, "compute")));
    settle().await;
    let each_after_those_before: Vec<_> = (0..5).map(|id| said(id, &id.to_string())).collect();
    assert_eq!(probe.sent(), each_after_those_before);
}
