//! Cancellation fires the token and drops the reply, but leaves the handler its grace period.

use std::{future::pending, time::Duration};

use serde_json::{Value, json};
use tokio::{task::JoinHandle, time::sleep};
use toolgrain_core::{
    CancellationToken, Context, HandleOptions, Prompt, Resource, Server, ServerBuilder, State,
    Tool, ToolError, ToolErrorKind,
};
use toolgrain_tests::direct::{Reports, request};

use crate::support::*;

/// Needs five seconds to wind down.
async fn tidy(State(events): State<Events>, context: Context) -> &'static str {
    events.push("started");
    context.cancelled().await;
    events.push("told");
    sleep(Duration::from_secs(5)).await;
    events.push("finished");
    "late"
}

async fn stubborn(State(events): State<Events>) {
    let _guard = events.on_drop("dropped");
    events.push("started");
    pending().await
}

pub(crate) fn slow_tools(events: &Events) -> ServerBuilder {
    builder()
        .state(events.clone())
        .tool(Tool::new("tidy", tidy))
        .tool(Tool::new("stubborn", stubborn))
}

/// Sends `message` from a task, and waits until its handler has started.
pub(crate) async fn start(
    server: &Server,
    events: &Events,
    message: Value,
    options: HandleOptions,
) -> JoinHandle<Option<Value>> {
    let server = server.clone();
    let task = tokio::spawn(async move { handle(&server, message, options).await });
    events.wait_for("started").await;
    task
}

#[tokio::test(start_paused = true)]
async fn a_token_ends_the_wait_at_once_and_the_handler_still_finishes() {
    for message in [
        call(LATEST, "tidy"),
        request(LATEST, "prompts/get", json!({ "name": "tidy" })),
        request(LATEST, "resources/read", json!({ "uri": "a://tidy" })),
        json!([call(BATCHING, "tidy")]),
    ] {
        let (events, token) = (Events::default(), CancellationToken::new());
        let server = slow_tools(&events)
            .prompt(Prompt::new("tidy", tidy))
            .resource(Resource::new("a://tidy", "tidy", tidy))
            .build()
            .unwrap();
        let options = HandleOptions::new().cancel(token.clone()).hold(events.on_drop("released"));
        let task = start(&server, &events, message, options).await;
        token.cancel();
        assert_eq!(task.await.unwrap(), None);
        assert!(!events.all().contains(&"finished"));
        events.wait_for("released").await;
        assert_eq!(events.all(), ["started", "told", "finished", "released"]);
    }
}

#[tokio::test(start_paused = true)]
async fn dropping_the_future_cancels_the_call() {
    let events = Events::default();
    let server = slow_tools(&events).build().unwrap();
    let options = HandleOptions::new().hold(events.on_drop("released"));
    start(&server, &events, call(LATEST, "tidy"), options).await.abort();
    events.wait_for("released").await;
    assert_eq!(events.all(), ["started", "told", "finished", "released"]);
}

#[tokio::test(start_paused = true)]
async fn a_handler_is_dropped_when_its_grace_period_ends() {
    for (tool, expected) in [
        ("stubborn", ["started", "dropped", "released"]),
        ("tidy", ["started", "told", "released"]),
    ] {
        let events = Events::default();
        let server = slow_tools(&events).grace_period(Duration::from_secs(4)).build().unwrap();
        let options = HandleOptions::new().hold(events.on_drop("released"));
        start(&server, &events, call(LATEST, tool), options).await.abort();
        events.wait_for("released").await;
        assert_eq!(events.all(), expected);
    }
}

#[tokio::test]
async fn a_call_that_is_cancelled_beforehand_never_runs() {
    let (events, token) = (Events::default(), CancellationToken::new());
    token.cancel();
    let options = HandleOptions::new().cancel(token);
    assert_eq!(handle(&server_of(events.tool("run")), call(LATEST, "run"), options).await, None);
    assert!(events.all().is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_timeout_answers_and_cancels_only_its_own_call() {
    let (events, reports, shared) =
        (Events::default(), Reports::default(), CancellationToken::new());
    let server = slow_tools(&events)
        .timeout(Duration::from_secs(1))
        .on_error(reports.sink())
        .build()
        .unwrap();
    let options = HandleOptions::new().cancel(shared.clone());
    let response = handle(&server, call(LATEST, "tidy"), options).await.unwrap();
    assert_contains(text(&response), "may already have had its effect");
    events.wait_for("finished").await;
    assert!(!shared.is_cancelled());
    assert_eq!(reports.take_one().kind, ToolErrorKind::Timeout);
}

#[tokio::test(start_paused = true)]
async fn a_failure_during_the_grace_period_is_reported() {
    async fn fail(State(events): State<Events>, context: Context) -> Result<(), ToolError> {
        events.push("started");
        context.cancelled().await;
        Err("the rollback failed".into())
    }
    let (events, reports) = (Events::default(), Reports::default());
    let server =
        slow_tools(&events).tool(Tool::new("fail", fail)).on_error(reports.sink()).build().unwrap();
    start(&server, &events, call(LATEST, "fail"), HandleOptions::new()).await.abort();
    server.shutdown().await;
    assert_contains(reports.take_one().text, "the rollback failed");
}

#[tokio::test(start_paused = true)]
async fn a_cancellation_notice_does_nothing_without_a_connection() {
    let events = Events::default();
    let server = slow_tools(&events).build().unwrap();
    let task = start(&server, &events, call(LATEST, "tidy"), HandleOptions::new()).await;
    let notice = json!({ "jsonrpc": "2.0", "method": "notifications/cancelled", "params": { "requestId": 1 } });
    assert_eq!(handle(&server, notice, HandleOptions::new()).await, None);
    sleep(Duration::from_secs(3600)).await;
    assert!(!task.is_finished());
    assert_eq!(events.all(), ["started"]);
}
