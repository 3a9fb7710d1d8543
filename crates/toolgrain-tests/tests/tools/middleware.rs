//! Layers around tool calls: our `from_fn`, and tower's own.

use std::{sync::Arc, time::Duration};

use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use toolgrain_core::{
    Auth, Group, Identity, Tool, ToolCall, ToolError, ToolErrorKind, ToolLayer, ToolOutput,
    ToolResult,
    middleware::{Next, from_fn},
    testing::Client,
};
use toolgrain_tests::direct::Reports;
use tower::{
    ServiceBuilder, limit::ConcurrencyLimitLayer, load_shed::LoadShedLayer, timeout::TimeoutLayer,
};

use crate::support::*;

#[derive(Deserialize, Serialize, JsonSchema)]
struct Count {
    n: u8,
}

/// A layer that adds `mark` to the result, on the way out.
fn marking(mark: &'static str) -> impl ToolLayer {
    from_fn(move |call, next: Next| async move { Ok(next.run(call).await?.content(mark)) })
}

#[tokio::test]
async fn layers_nest_from_the_tool_out_to_the_server() {
    let tool =
        Tool::new("a", || async { "handler" }).layer(marking("tool 1")).layer(marking("tool 2"));
    let inner = Group::new().layer(marking("inner")).tool(tool);
    let server = builder()
        .layer(marking("server 1"))
        .group(Group::new().group(inner).layer(marking("outer")))
        .tool(Tool::new("b", || async { "handler" }))
        .layer(marking("server 2"))
        .build()
        .unwrap();
    let all = "handler\ntool 1\ntool 2\ninner\nouter\nserver 1\nserver 2";
    assert_eq!(call(&server, "a").await.text(), all);
    assert_eq!(call(&server, "b").await.text(), "handler\nserver 1\nserver 2");
}

#[tokio::test]
async fn middleware_sees_the_call_and_its_result() {
    let log = Arc::new(Mutex::new(Vec::new()));
    let lines = log.clone();
    let audit = from_fn(|call: ToolCall, next: Next| async move {
        let (caller, read_only) =
            (call.identity().unwrap().subject(), call.annotations().read_only);
        let seen = format!("{caller} {} {read_only:?} {}", call.name(), call.arguments::<Value>()?);
        let result = next.run(call).await;
        let outcome =
            result.as_ref().map(|output| output.blocks()[0].as_text()).map_err(ToolError::kind);
        lines.lock().push(format!("{seen} {outcome:?}"));
        result
    });
    let reports = Reports::default();
    let tools = Group::new().prefix("x_").tool(Tool::new("echo", echo::<Count>).read_only()).tool(
        Tool::new("panic", || async { "x".parse::<u8>().unwrap().to_string() })
            .allow_unknown_arguments(),
    );
    let server = builder().auth(Auth::external(|_| None)).group(tools).layer(audit);
    let client = Client::new(server.on_error(reports.sink()).build().unwrap())
        .identity(Identity::new("ada"));
    for (tool, n) in [("x_echo", "1"), ("x_echo", "one"), ("x_panic", "1")] {
        client.call(tool, json!({ "n": n })).await.unwrap();
    }
    assert_eq!(
        *log.lock(),
        [
            r#"ada x_echo Some(true) {"n":1} Ok(Some("{\"n\":1}"))"#,
            r#"ada x_echo Some(true) {"n":"one"} Err(InvalidArguments)"#,
            "ada x_panic None {} Err(Panic)",
        ]
    );
    assert_eq!(reports.take_one().kind, ToolErrorKind::Panic);
}

#[tokio::test]
async fn middleware_can_refuse_fail_or_panic_before_the_handler_runs() {
    async fn gate(call: ToolCall, _: Next) -> ToolResult {
        match call.name() {
            "refused" => Err(ToolError::new("Not today.")),
            "failed" => Err("secret".into()),
            _ => panic!("secret"),
        }
    }
    let (started, reports) = (Signal::new(), Reports::default());
    let cases = [
        ("refused", "Not today.", vec![]),
        ("failed", "internal error", vec![ToolErrorKind::Hidden]),
        ("panicked", "unexpectedly", vec![ToolErrorKind::Panic]),
    ];
    for (name, text, kinds) in cases {
        let server = builder().tool(held(name, &started, &Signal::new())).layer(from_fn(gate));
        let reply = call(&server.on_error(reports.sink()).build().unwrap(), name).await;
        assert!(reply.is_error() && reply.text().contains(text), "{reply:?}");
        assert!(reports.take().iter().map(|report| report.kind).eq(kinds));
    }
    assert_eq!(started.count(), 0);
}

#[tokio::test]
async fn output_from_middleware_is_checked_too() {
    let tool = Tool::new("a", || async { toolgrain_core::Structured(1) })
        .layer(from_fn(|_, _| async { ToolOutput::new().structured(&"one") }));
    assert!(call(&serve([tool]), "a").await.text().contains("its output was invalid"));
}

#[tokio::test(start_paused = true)]
async fn towers_timeout_becomes_a_tool_error() {
    let reports = Reports::default();
    let tool =
        held("a", &Signal::new(), &Signal::new()).layer(TimeoutLayer::new(Duration::from_secs(1)));
    let reply = call(&builder().tool(tool).on_error(reports.sink()).build().unwrap(), "a").await;
    assert!(reply.is_error() && reply.text().contains("may already have had its effect"));
    assert_eq!(reports.take_one().kind, ToolErrorKind::Timeout);
}

#[tokio::test(start_paused = true)]
async fn a_concurrency_limit_is_shared_by_the_tools_under_it() {
    let (started, release) = (Signal::new(), Signal::new());
    let limited = Group::new()
        .tool(held("a", &started, &release))
        .tool(held("b", &started, &release))
        .layer(ConcurrencyLimitLayer::new(1));
    let server =
        builder().group(limited).tool(Tool::new("free", || async { "free" })).build().unwrap();
    let calls = [spawn_call(&server, "a"), spawn_call(&server, "b")];
    // The paused clock moves on only once every task waits.
    tokio::time::sleep(Duration::from_secs(1)).await;
    assert_eq!(started.count(), 1);
    assert_eq!(call(&server, "free").await.text(), "free");
    release.give();
    release.give();
    for call in calls {
        assert_eq!(call.await.unwrap().text(), "done");
    }
}

#[tokio::test]
async fn load_is_shed_with_an_error_that_says_to_try_again() {
    let stacks: [fn(Tool) -> Tool; 2] = [
        |tool| tool.layer(ConcurrencyLimitLayer::new(1)).layer(LoadShedLayer::new()),
        |tool| tool.layer(ServiceBuilder::new().load_shed().concurrency_limit(1)),
    ];
    for stack in stacks {
        let (started, release) = (Signal::new(), Signal::new());
        let server = serve([stack(held("a", &started, &release))]);
        let first = spawn_call(&server, "a");
        started.take().await;
        let shed = call(&server, "a").await;
        assert!(shed.is_error() && shed.text().contains("did not run. Try again"), "{shed:?}");
        release.give();
        assert_eq!(first.await.unwrap().text(), "done");
        release.give();
        assert_eq!(call(&server, "a").await.text(), "done");
    }
}

#[tokio::test(start_paused = true)]
async fn a_call_that_is_cancelled_while_it_waits_never_starts() {
    let (started, release) = (Signal::new(), Signal::new());
    let server = serve([held("a", &started, &release).layer(ConcurrencyLimitLayer::new(1))]);
    let first = spawn_call(&server, "a");
    started.take().await;
    let gave_up = tokio::time::timeout(Duration::from_secs(1), call(&server, "a")).await;
    assert!(gave_up.is_err());
    release.give();
    first.await.unwrap();
    server.shutdown().await;
    assert_eq!(started.count(), 0);
}
