//! The one streamed response.

use std::time::Duration;

use futures_util::FutureExt;
use serde_json::json;
use tokio::{sync::mpsc, time::sleep};
use toolgrain_axum::HttpHandler;
use toolgrain_core::{Context, Progress, Revision, Tool};
use toolgrain_tests::direct;

use crate::support::*;

fn serving(tool: Tool) -> HttpHandler {
    handler(&Probe::new().builder().tool(tool).build().unwrap()).build().unwrap()
}

#[tokio::test]
async fn progress_arrives_while_the_call_runs_and_the_result_ends_the_stream() {
    for (mount, protocol) in Mount::with_protocols() {
        for &revision in Revision::ALL {
            let probe = Probe::new();
            let mut client = mount.start(probe.server()).await.connect(protocol).await;
            let response = client.open(Call::watched(revision, "wait")).await;
            assert_eq!(response.headers()["x-accel-buffering"], "no");
            assert_eq!(response.headers()["cache-control"], "no-store, no-transform");
            let mut events = Events::new(response);
            let first = &events.message().await.unwrap()["params"];
            assert_eq!(
                (&first["progressToken"], first["progress"].as_f64()),
                (&json!("p"), Some(1.0))
            );

            probe.release();
            let [second, result] = &events.rest().await[..] else { panic!("not two messages") };
            assert_eq!(second["params"]["progress"].as_f64(), Some(2.0));
            assert_eq!(result["result"]["content"][0]["text"], "done");
            assert_eq!(client.send(Call::echo("next")).await.text(), "next");
        }
    }
}

#[tokio::test]
async fn the_answer_is_json_unless_all_agree_on_a_stream() {
    for mount in Mount::all() {
        let probe = Probe::new();
        probe.release();
        let running = mount.start(probe.server()).await;
        let watched = || Call::watched(NEW, "wait");
        assert_eq!(running.send(Call::watched(NEW, "echo")).await.text(), "");
        for call in [
            Call::named("wait"),
            watched().with("accept", "application/json"),
            watched().with("accept", "*/*"),
            watched().with("accept", "application/json, text/event-stream;q=0"),
            watched().without("accept"),
        ] {
            assert_eq!(running.send(call).await.text(), "done");
        }
        let json_only = mount.start_with(probe.server(), |options| options.json_only()).await;
        assert_eq!(json_only.send(watched()).await.text(), "done");
    }
}

#[tokio::test(start_paused = true)]
async fn a_quiet_stream_gets_keep_alives() {
    let probe = Probe::new();
    let mcp = handler(&probe.server()).build().unwrap();
    let mut events = Events::new(mcp.handle(Call::watched(NEW, "wait").into_request()).await);
    events.message().await.unwrap();
    for _ in 0..3 {
        assert_eq!(events.block().now_or_never(), None);
        sleep(Duration::from_secs(16)).await;
        assert_eq!(events.block().now_or_never(), Some(Some(": keep-alive".into())));
    }
    probe.release();
    assert_eq!(events.rest().await.len(), 2);
}

#[tokio::test]
async fn a_message_with_line_breaks_stays_in_its_event() {
    const TEXT: &str = "a\n\nevent: message\ndata: {}\r\n\r\n";
    let mcp = serving(Tool::new("lines", |context: Context| async move {
        context.progress(Progress::new(1.0).message(TEXT));
        TEXT
    }));
    let response = mcp.handle(Call::watched(NEW, "lines").into_request()).await;
    let [report, result] = &Events::new(response).rest().await[..] else { panic!("not two") };
    assert_eq!(report["params"]["message"], TEXT);
    assert_eq!(result["result"]["content"][0]["text"], TEXT);
}

#[tokio::test(start_paused = true)]
async fn a_client_that_pauses_stops_no_call_and_gets_the_newest_reports() {
    let (finished, mut has_finished) = mpsc::unbounded_channel();
    let mcp = serving(Tool::new("count", |context: Context| async move {
        for step in 1..=250 {
            context.progress(Progress::new(step.into()));
            sleep(Duration::from_millis(100)).await;
        }
        finished.send(()).unwrap();
        "counted"
    }));
    let response = mcp.handle(Call::watched(NEW, "count").into_request()).await;
    in_time(has_finished.recv()).await;
    let mut messages = Events::new(response).rest().await;
    assert_eq!(messages.pop().unwrap()["result"]["content"][0]["text"], "counted");
    let steps: Vec<_> =
        messages.iter().map(|report| report["params"]["progress"].as_f64().unwrap()).collect();
    assert!(steps.len() < 50 && steps.is_sorted() && steps.last() == Some(&250.0), "{steps:?}");
}

#[tokio::test]
async fn a_batch_streams_its_progress_and_then_all_results() {
    let probe = Probe::new();
    probe.release();
    let mcp = handler(&probe.server()).build().unwrap();
    let params = json!({ "name": "wait", "_meta": { "progressToken": 7 } });
    let wait = direct::request(Revision::V2025_03_26, "tools/call", params);
    let batch = Call::plain(json!([wait, { "jsonrpc": "2.0", "id": 2, "method": "ping" }]));
    let messages = Events::new(mcp.handle(batch.into_request()).await).rest().await;
    let [first, _, results] = &messages[..] else { panic!("{messages:?}") };
    assert_eq!(first["params"]["progressToken"], 7);
    assert_eq!(results.as_array().unwrap().len(), 2);
}
