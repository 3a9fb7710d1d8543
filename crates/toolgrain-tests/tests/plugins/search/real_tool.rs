//! A forwarded call is the real tool's in every respect.

use std::{future::pending, sync::Arc, time::Duration};

use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::mpsc::unbounded_channel;
use toolgrain_core::{
    Args, CancellationToken, Context, ErrorCode, HandleOptions, Progress, Revision, Tool, ToolCall,
    ToolError, ToolLayer, ToolOutput,
    ask::{Answer, Form},
    middleware::{self, Next},
};
use toolgrain_plugins::RateLimit;
use toolgrain_tests::{
    direct::{Reports, call_request, exchange, send},
    in_time,
    log::LogText,
};
use tracing_subscriber::fmt::format::FmtSpan;

use super::support::*;

fn recorder(place: &'static str, seen: &Arc<Mutex<Vec<Value>>>) -> impl ToolLayer + use<> {
    let seen = seen.clone();
    middleware::from_fn(move |call: ToolCall, next: Next| {
        let arguments: Value = call.arguments().unwrap();
        let (target, hints) = (call.context().target(), call.annotations());
        seen.lock().push(json!([place, call.name(), target, hints, arguments]));
        next.run(call)
    })
}

#[tokio::test]
async fn each_layer_runs_once_and_sees_the_real_call() {
    let seen = Arc::default();
    let tool = Tool::new("pin", |_: Args<Issue>| async {}).idempotent();
    let group = tracker().tool(tool.layer(recorder("tool", &seen))).layer(recorder("group", &seen));
    let client = client(searching(group).layer(recorder("server", &seen)));
    call(&client, CHANGE, "pin", json!({ "number": "7" })).await;
    let expected = ["server", "group", "tool"]
        .map(|place| json!([place, "pin", "pin", { "idempotentHint": true }, { "number": 7 }]));
    assert_eq!(*seen.lock(), expected);
}

#[tokio::test]
async fn a_rate_limit_counts_the_real_tool_once() {
    let limit = RateLimit::per_hour(3).only("closings", |it| it.target == Some("close_issue"));
    let client = client(searching(tracker()).plugin(limit));
    let close = json!({ "name": "close_issue", "arguments": { "number": 7 } });
    client.call("close_issue", json!({ "number": 7 })).await.unwrap();
    client.call(CHANGE, close.clone()).await.unwrap();
    client.call(CHANGE, close.to_string().into()).await.unwrap();
    assert_eq!(client.call(CHANGE, close).await.unwrap_err().code(), ErrorCode::RATE_LIMITED);
    assert_eq!(call(&client, CHANGE, "whoami", json!({})).await.text(), "whoami");
}

#[tokio::test(start_paused = true)]
async fn its_time_limit_text_limit_and_output_schema_hold() {
    let slow = || tokio::time::sleep(Duration::from_secs(5));
    let wrong = || async { ToolOutput::new().structured(&json!({})) };
    let group = group_of([
        Tool::new("patient", slow).timeout(Duration::from_secs(10)),
        Tool::new("hasty", slow).timeout(Duration::from_secs(1)),
        Tool::new("long", || async { "x".repeat(100) }).max_result_text(10),
        Tool::new("wrong", wrong).output_schema(json!({ "type": "object", "required": ["id"] })),
    ]);
    let reports = Reports::default();
    let client = client(searching(group).timeout(Duration::from_secs(2)).on_error(reports.sink()));
    assert!(!call(&client, CHANGE, "patient", json!({})).await.is_error());
    assert!(call(&client, CHANGE, "long", json!({})).await.text().contains("the first 10"));
    for name in ["hasty", "wrong"] {
        assert!(call(&client, CHANGE, name, json!({})).await.is_error());
        assert!(reports.take_one().text.contains(name));
    }
}

#[tokio::test]
async fn cancellation_reaches_it() {
    let (started, mut contexts) = unbounded_channel();
    let wait = move |context: Context| async move {
        started.send(context).unwrap();
        pending::<()>().await;
    };
    let server = searching(group_of([Tool::new("wait", wait)])).build().unwrap();
    let token = CancellationToken::new();
    let request = call_request(Revision::LATEST, CHANGE, json!({ "name": "wait" })).to_string();
    let call = exchange(&server, request, HandleOptions::new().cancel(token.clone()));
    let cancel = async {
        let context = contexts.recv().await.unwrap();
        assert!(!context.is_cancelled());
        token.cancel();
        context.cancelled().await;
    };
    assert_eq!(in_time(async { tokio::join!(call, cancel) }).await.0, None);
}

#[derive(Deserialize, JsonSchema)]
struct Reason {
    text: String,
}

async fn ask_why(context: Context) -> Result<String, ToolError> {
    let answer = context.ask("why", Form::<Reason>::new("Why?"))?;
    context.progress(Progress::new(1.0));
    Ok(match answer {
        Answer::Accepted(reason) => reason.text,
        _ => "No reason.".into(),
    })
}

#[tokio::test]
async fn it_asks_and_reports_progress_on_every_transport() {
    let client = client(searching(group_of([Tool::new("purge", ask_why)])).max_running_calls(1))
        .answer("why", Answer::Accepted(json!({ "text": "Spam." })));
    let earlier = client.clone().revision(Revision::V2025_11_25);
    for client in [client.over_http(), earlier.clone(), earlier.over_http_with_sessions()] {
        let reply = call(&client, CHANGE, "purge", json!({})).await;
        assert_eq!(reply.text(), "Spam.");
        assert_eq!((reply.questions.len(), reply.progress.len()), (1, 1));
    }
}

#[tokio::test]
async fn an_answer_for_one_tool_does_not_serve_another() {
    let group = group_of([Tool::new("purge", ask_why), Tool::new("wipe", ask_why)]);
    let server = searching(group).build().unwrap();
    let capabilities = json!({ "elicitation": { "form": {} } });
    let mut params = json!({
        "name": CHANGE,
        "arguments": { "name": "purge" },
        "_meta": { "io.modelcontextprotocol/clientCapabilities": capabilities },
    });
    let send =
        async |params: &Value| send(&server, Revision::LATEST, "tools/call", params.clone()).await;
    params["requestState"] = send(&params).await["result"]["requestState"].clone();
    params["inputResponses"] =
        json!({ "why": { "action": "accept", "content": { "text": "Spam." } } });
    assert_eq!(send(&params).await["result"]["content"][0]["text"], "Spam.");
    params["arguments"]["name"] = "wipe".into();
    assert_eq!(send(&params).await["error"]["code"], ErrorCode::INVALID_PARAMS.0);
}

#[tokio::test]
async fn there_is_one_span_with_its_name() {
    let (client, log) = (client(searching(tracker())), LogText::default());
    // With no global subscriber, a thread that has none can disable a call site for all threads.
    _ = tracing::subscriber::set_global_default(tracing_subscriber::registry());
    let subscriber = tracing_subscriber::fmt().json().with_span_events(FmtSpan::CLOSE);
    let _guard = tracing::subscriber::set_default(subscriber.with_writer(log.clone()).finish());
    call(&client, READ, "whoami", json!({})).await;
    let closed: Value = serde_json::from_str(&log.read()).unwrap();
    assert_eq!(closed["span"]["otel.name"], "tools/call whoami");
    assert_eq!(closed["span"]["gen_ai.tool.name"], "whoami");
}
