//! Plugins: what a method gets with no code of its own, and what else a plugin can add.

use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::sleep;
use toolgrain_core::{
    CancellationToken, Context, ErrorCode, HandleOptions, Identity, Outcome, ProtocolError,
    Resource, Revision, Server, ServerBuilder, State, Structured, Tool, ToolCall, ToolError,
    ask::Answer,
    middleware::{self, Next},
    plugin::{Arrival, Gate, Method, Plugin, PluginResult, Registry},
    store::{MemoryStore, Quota, Space},
    testing::Client,
};
use toolgrain_tests::{
    countdown::Countdown,
    direct::{Reports, request, result, send},
};

use crate::support::*;

struct FnPlugin<F>(F);

impl<F: FnOnce(&mut Registry) + Send + 'static> Plugin for FnPlugin<F> {
    fn register(self, registry: &mut Registry) {
        self.0(registry);
    }
}

fn with(register: impl FnOnce(&mut Registry) + Send + 'static) -> ServerBuilder {
    builder().plugin(FnPlugin(register))
}

fn with_method(method: Method) -> ServerBuilder {
    with(|registry| registry.method(method))
}

fn launch(seconds: u8) -> Value {
    json!({ "name": "launch", "seconds": seconds })
}

#[test]
fn the_manual_shows_the_whole_plugin_in_under_60_lines() {
    let (_, source) = include_str!("../../src/countdown.rs").split_once("\n\n").unwrap();
    assert!(include_str!("../../../../docs/plugins.md").contains(source));
    assert!(source.lines().count() < 60);
}

#[tokio::test(start_paused = true)]
async fn a_method_answers_and_notifies_in_every_revision() {
    for revision in revisions() {
        let client = client(builder().plugin(Countdown)).revision(revision);
        let reply = client.request("countdown/run", launch(2)).await.unwrap();
        assert_eq!(reply.result["finished"], "launch");
        assert_eq!(reply.result["resultType"] == "complete", revision == LATEST);
        let left: Vec<_> = reply.notifications.iter().map(|sent| &sent["params"]["left"]).collect();
        assert_eq!(left, [2, 1]);
    }
}

#[tokio::test]
async fn its_capability_is_announced() {
    let logging = FnPlugin(|registry: &mut Registry| registry.capability("logging", json!({})));
    let server = builder().plugin(Countdown).plugin(logging).build().unwrap();
    let discovered = result(&server, LATEST, "server/discover", json!({})).await;
    let initialized =
        result(&server, Revision::V2025_11_25, "initialize", hello("2025-11-25")).await;
    for capabilities in [&discovered["capabilities"], &initialized["capabilities"]] {
        assert_eq!(
            capabilities["extensions"]["com.example/countdown"],
            json!({ "maxSeconds": 60 })
        );
        assert_eq!(capabilities["logging"], json!({}));
    }
}

#[tokio::test]
async fn its_parameters_are_checked() {
    let client = client(builder().plugin(Countdown));
    let refused = client.request("countdown/run", launch(61)).await;
    assert_refused(refused, ErrorCode::INVALID_PARAMS, "`seconds` must be an integer");
    let refused = client.request("countdown/run", json!({ "seconds": 0 })).await;
    assert_refused(refused, ErrorCode::INVALID_PARAMS, "`params.name` must be a string");
}

#[tokio::test]
async fn it_is_authorized_even_where_something_else_is_public() {
    let protected = builder().auth(auth().required_scopes(["use"])).tool(named("open").public());
    let client = client(protected.plugin(Countdown));
    let run = async |client: Client| client.request("countdown/run", launch(0)).await;
    assert_eq!(run(client.clone()).await.unwrap_err().code(), ErrorCode::UNAUTHORIZED);
    assert!(run(client.clone().token("ann:other")).await.unwrap_err().auth_error().is_some());
    assert_eq!(run(client.token("ann:use")).await.unwrap().result["finished"], "launch");
}

#[tokio::test]
async fn a_method_takes_scopes_and_visibility_rules() {
    let method = Method::new("admin/reset", || async {})
        .required_scopes(["admin"])
        .visible_if(|caller: &Identity| caller.subject() != "bob");
    let client = client(with_method(method).auth(auth()));
    let reset = async |token| client.clone().token(token).request("admin/reset", json!({})).await;
    assert!(reset("ann:admin").await.is_ok());
    assert!(reset("ann:").await.unwrap_err().auth_error().is_some());
    assert_eq!(reset("bob:admin").await.unwrap_err().code(), ErrorCode::METHOD_NOT_FOUND);
}

#[tokio::test(start_paused = true)]
async fn it_is_held_to_the_servers_limits() {
    let limited = builder().max_running_calls(1).timeout(Duration::from_secs(20));
    let client = client(limited.on_error(|_| {}).plugin(Countdown));
    let (first, second) = tokio::join!(client.request("countdown/run", launch(60)), async {
        sleep(Duration::from_secs(1)).await;
        client.request("countdown/run", launch(0)).await
    });
    assert_refused(first, ErrorCode::INTERNAL_ERROR, "`timeout`");
    assert_refused(second, ErrorCode::UNAVAILABLE, "`max_running_calls`");
}

#[tokio::test(start_paused = true)]
async fn it_is_cancelled() {
    let server = builder().plugin(Countdown).build().unwrap();
    let (cancel, sent) = (CancellationToken::new(), Sent::default());
    let options = sent.take_progress(HandleOptions::new().cancel(cancel.clone()));
    let run = handle(&server, request(LATEST, "countdown/run", launch(60)), options);
    let (response, ()) = tokio::join!(run, async {
        sleep(Duration::from_millis(2500)).await;
        cancel.cancel();
    });
    server.shutdown().await;
    assert_eq!((response, sent.all().len()), (None, 3));
}

#[tokio::test]
async fn failures_are_shown_or_hidden_as_a_tools_are() {
    let fail = |context: Context| async move {
        Err::<(), _>(match context.target() {
            "shown" => ToolError::new("No such job."),
            "refused" => ToolError::refusal(ProtocolError::new(ErrorCode(-31500), "Gone.")),
            "hidden" => "secret".into(),
            _ => panic!("secret"),
        })
    };
    let reports = Reports::default();
    let client =
        client(with_method(Method::new("job/get", fail).target("id")).on_error(reports.sink()));
    let get = async |id| client.request("job/get", json!({ "id": id })).await;
    assert_refused(get("shown").await, ErrorCode::INVALID_PARAMS, "No such job.");
    assert_refused(get("refused").await, ErrorCode(-31500), "Gone.");
    assert_eq!(reports.take(), []);
    for id in ["hidden", "panic"] {
        let error = get(id).await.unwrap_err();
        assert_eq!(error.code(), ErrorCode::INTERNAL_ERROR);
        assert!(!error.message().contains("secret"));
        assert_contains(reports.take_one().text, "secret");
    }
}

#[tokio::test]
async fn a_method_asks_and_notifies_only_if_it_says_so() {
    let greet = |context: Context| async move {
        Ok::<_, ToolError>(Structured(json!({ "name": ask_name(context).await? })))
    };
    let tell = |context: Context| async move { context.notify("a/b", json!({})).await };
    let reports = Reports::default();
    let builder = with(move |registry| {
        registry.method(Method::new("greet/declared", greet).can_ask());
        registry.method(Method::new("greet/undeclared", greet));
        registry.method(Method::new("tell", tell));
    });
    let client = client(builder.on_error(reports.sink()))
        .answer("who", Answer::Accepted(json!({ "name": "Ann" })));
    for client in [client.clone(), client.revision(Revision::V2025_11_25)] {
        assert_eq!(list(&client, "greet/declared").await["name"], "Ann");
        for (method, declaration) in [("greet/undeclared", "`can_ask`"), ("tell", "`streams`")] {
            assert!(client.request(method, json!({})).await.is_err());
            assert_contains(reports.take_one().text, declaration);
        }
    }
}

#[tokio::test]
async fn a_method_can_begin_with_a_revision() {
    let server = with_method(Method::new("new/thing", || async {}).since(LATEST)).build().unwrap();
    result(&server, LATEST, "new/thing", json!({})).await;
    let old = send(&server, Revision::V2025_11_25, "new/thing", json!({})).await;
    assert_eq!(code(&old), ErrorCode::METHOD_NOT_FOUND);
}

#[test]
fn mistakes_of_plugins_fail_the_build() {
    assert_mistake(builder().plugin(Countdown).plugin(Countdown).build(), "countdown/run");
    for name in ["tools/call", "ping", "initialize", "notifications/cancelled"] {
        assert_mistake(with_method(Method::new(name, || async {})).tool(named("a")).build(), name);
    }
    let needs_state = Method::new("a/b", |State(_): State<u8>| async {});
    assert_mistake(with_method(needs_state).build(), "u8");
    assert_mistake(with(|registry| registry.capability("x", json!(1))).build(), "an object");
    let keeps_jobs = || {
        FnPlugin(|registry: &mut Registry| {
            drop(registry.store("jobs", Quota { records: 1, bytes: 1 }))
        })
    };
    assert_mistake(builder().plugin(keeps_jobs()).plugin(keeps_jobs()).build(), "\"jobs\"");
    assert_mistake(with(|registry| registry.mistake("it needs a key")).build(), "it needs a key");
}

#[tokio::test]
async fn a_plugin_adds_tools_resources_and_state() {
    let client = client(with(|registry| {
        registry.state("kept");
        registry.tool(Tool::new("tell", |State(text): State<&'static str>| async move { text }));
        registry.resource(Resource::new("a://b", "b", || async { "read" }));
    }));
    assert_eq!(run(&client, "tell").await.unwrap().text(), "kept");
    let read = client.request("resources/read", json!({ "uri": "a://b" })).await.unwrap();
    assert_eq!(read.result["contents"][0]["text"], "read");
}

#[tokio::test]
async fn a_plugin_takes_a_call_over_with_a_result_of_its_own_type() {
    let defer = |call: ToolCall, next: Next| async move {
        if call.name() != "slow" {
            return next.run(call).await;
        }
        Ok(Outcome::Plugin(PluginResult::new("task", &json!({ "taskId": "7" }))?).into())
    };
    let events = Events::default();
    let builder = with(move |registry| registry.layer(middleware::from_fn(defer)));
    let server = builder.tool(events.tool("slow")).tool(events.tool("fast")).build().unwrap();
    let slow = result(&server, LATEST, "tools/call", json!({ "name": "slow" })).await;
    assert_eq!((&slow["resultType"], &slow["taskId"]), (&json!("task"), &json!("7")));
    assert_eq!(slow.get("content"), None);
    result(&server, LATEST, "tools/call", json!({ "name": "fast" })).await;
    assert_eq!(events.all(), ["fast"]);
}

/// Lets two requests pass, on all the servers that share its store.
struct TwoRequests(Space);

impl Gate for TwoRequests {
    async fn admit(&self, request: Arrival<'_>) -> Result<(), ProtocolError> {
        assert_ne!(request.method, "panic", "secret");
        let count = self.0.add("all", 1, Duration::from_secs(60)).await.unwrap();
        match count.total {
            ..=2 => Ok(()),
            _ => Err(ProtocolError::rate_limited("Too many.", count.expires_in)),
        }
    }
}

fn gated(store: MemoryStore, reports: &Reports) -> Server {
    let builder = with(|registry| {
        let space = registry.store("two", Quota { records: 1, bytes: 1024 });
        registry.gate(TwoRequests(space));
    });
    builder.store(store).on_error(reports.sink()).build().unwrap()
}

#[tokio::test]
async fn a_gate_sees_each_request_and_batch_member_with_the_servers_store() {
    let (store, reports) = (MemoryStore::new(), Reports::default());
    let (one, other) = (gated(store.clone(), &reports), gated(store, &reports));
    result(&one, BATCHING, "ping", json!({})).await;
    let batch = (1..=2).map(|id| with_id(id, request(BATCHING, "ping", json!({})))).collect();
    let replies = handle(&other, batch, HandleOptions::new()).await.unwrap();
    assert_eq!(replies[0]["result"], json!({}));
    assert_eq!(code(&replies[1]), ErrorCode::RATE_LIMITED);

    assert_eq!(code(&send(&one, LATEST, "panic", json!({})).await), ErrorCode::INTERNAL_ERROR);
    assert_contains(reports.take_one().text, "secret");
}
