//! Replies that nobody reads, and uploads that stall, against `max_held_bytes`.

use std::{convert::Infallible, time::Duration};

use axum::body::Body;
use futures_util::{StreamExt, future::join_all, stream};
use http_body_util::BodyExt;
use serde_json::{Value, json};
use tokio::time::sleep;
use toolgrain_core::{Context, Progress, Revision, Server, Tool};
use toolgrain_tests::direct;

use crate::support::*;

const MIB: usize = 1 << 20;

/// It holds 8 MiB. Its list of tools takes 100 kB, and `big` reports progress and returns 1 MiB.
fn server(probe: &Probe) -> Server {
    let big = |context: Context| async move {
        context.progress(Progress::new(1.0));
        tokio::task::yield_now().await;
        "x".repeat(MIB)
    };
    let builder = probe.builder().tool(Tool::new("big", big).description("d".repeat(100_000)));
    builder.max_message_bytes(MIB).max_held_bytes(8 * MIB).build().unwrap()
}

fn batch(length: u64, method: &str, params: &Value) -> Call {
    let members = (0..length).map(|id| {
        let mut member = direct::request(Revision::V2025_03_26, method, params.clone());
        member["id"] = id.into();
        member
    });
    Call::plain(members.collect::<Value>())
}

fn is_served<B>(response: &http::Response<B>) -> bool {
    response.status() == 200
}

fn ping() -> Call {
    Call::request(OLD, "ping", json!({}))
}

#[tokio::test]
async fn unread_replies_stop_more_from_being_made_and_small_calls_go_on() {
    let floods = [
        Call::request(NEW, "tools/list", json!({})),
        batch(20, "tools/list", &json!({})),
        Call::named("big"),
        Call::watched(NEW, "big"),
        batch(4, "tools/call", &json!({ "name": "big" })),
    ];
    let cases = Mount::all().map(async |mount| {
        for flood in &floods {
            let running = mount.start(server(&Probe::new())).await;
            let mut deaf = running.connect(Protocol::Http2).await;
            let mut unread = Vec::new();
            while unread.len() < 90 && unread.last().is_none_or(is_served) {
                unread.push(deaf.open(flood.clone()).await);
            }
            let refused = running.send(flood.clone()).await;
            assert!(
                String::from_utf8_lossy(&refused.body).contains("`max_held_bytes`"),
                "{flood:?}"
            );
            assert_eq!(running.send(Call::echo("small")).await.text(), "small");
            assert_eq!(running.send(ping()).await.outcome(), (200, None));
        }
    });
    join_all(cases).await;
}

#[tokio::test]
async fn a_reply_that_is_not_taken_is_dropped_on_every_mount() {
    let cases = Mount::all().map(async |mount| {
        let server = server(&Probe::new());
        let running = mount.start_with(server, |options| options.write_timeout(10 * BRIEF)).await;
        let mut deaf = running.connect(Protocol::Http2).await;
        let mut unread = Vec::new();
        while unread.last().is_none_or(is_served) {
            unread.push(deaf.open(Call::named("big")).await);
            assert!(unread.len() < 20);
        }
        in_time(async {
            while running.send(Call::named("big")).await.status == 503 {
                sleep(BRIEF).await;
            }
        })
        .await;
        assert!(in_time(unread.remove(0).into_body().collect()).await.is_err());
    });
    join_all(cases).await;
}

#[tokio::test(start_paused = true)]
async fn a_result_past_the_limit_is_kept_for_a_client_that_reads_slowly() {
    let probe = Probe::new();
    let mcp = handler(&server(&probe)).build().unwrap();
    let mut body = mcp.handle(Call::large_reply().into_request()).await.into_body();
    let mut received = Vec::new();
    while let Some(frame) = body.frame().await {
        received.extend_from_slice(frame.unwrap().data_ref().unwrap());
        sleep(Duration::from_secs(29)).await;
    }
    let reply: Value = serde_json::from_slice(&received).unwrap();
    assert_eq!(reply["result"]["content"][0]["text"].as_str().unwrap().len(), 16 * MIB);
}

#[tokio::test]
async fn small_replies_count_until_they_are_sent() {
    let mcp = handler(&server(&Probe::new())).build().unwrap();
    let small = || Call::tool(NEW, "echo", json!({ "text": "a", "times": 15_000 })).into_request();
    let mut unread = Vec::new();
    while unread.last().is_none_or(is_served) {
        unread.push(mcp.handle(small()).await);
        assert!(unread.len() < 600);
    }
    drop(unread);
    assert!(is_served(&mcp.handle(small()).await));
}

#[tokio::test(start_paused = true)]
async fn uploads_that_wait_to_be_parsed_do_not_block_each_other() {
    let mcp = handler(&server(&Probe::new())).build().unwrap();
    let upload = || {
        let call = Call::request(OLD, "ping", json!({ "items": vec![0; MIB / 2 - 100] }));
        // All of them arrive before any is parsed.
        let end = stream::once(sleep(Duration::from_millis(1))).map(|()| Default::default());
        let pieces = stream::iter([call.bytes()]).chain(end).map(Ok::<_, Infallible>);
        mcp.handle(call.into_request().map(|_| Body::from_stream(pieces)))
    };
    assert!(join_all((0..5).map(|_| upload())).await.iter().all(is_served));
}

#[tokio::test(start_paused = true)]
async fn uploads_that_stall_give_way_to_others() {
    let mcp = handler(&server(&Probe::new())).build().unwrap();
    let stalled = |bytes: usize| {
        let pieces =
            stream::iter([Ok::<_, Infallible>(" ".repeat(bytes))]).chain(stream::pending());
        mcp.handle(Call::echo("a").into_request().map(|_| Body::from_stream(pieces)))
    };
    let sizes = [MIB; 8].into_iter().chain([16 << 10; 100]).chain([100; 1000]);
    let meanwhile = async {
        sleep(BRIEF).await;
        assert_eq!(answer(&mcp, ping()).await.outcome(), (200, None));
        assert_eq!(answer(&mcp, Call::echo("large").padded(MIB / 4)).await.text(), "large");
    };
    let (ended, ()) = tokio::join!(biased; join_all(sizes.map(stalled)), meanwhile);
    assert!(ended.iter().all(|response| matches!(response.status().as_u16(), 408 | 503)));
}

#[tokio::test(start_paused = true)]
async fn costly_arguments_wait_for_each_other_but_not_for_long() {
    let probe = Probe::new();
    let mcp = handler(&server(&probe)).build().unwrap();
    let costly = || {
        let params =
            json!({ "name": "wait", "_meta": { "items": vec![json!({ "a": 0 }); 10_000] } });
        answer(&mcp, Call::request(OLD, "tools/call", params))
    };
    let meanwhile = async {
        probe.started().await;
        costly().await.assert_refused(503, "`max_held_bytes`");
        let release = async {
            sleep(BRIEF).await;
            probe.release();
        };
        assert_eq!(tokio::join!(costly(), release).0.text(), "done");
    };
    tokio::join!(costly(), meanwhile);
}

#[tokio::test]
async fn a_call_past_the_running_ones_gets_503_and_a_ping_does_not() {
    let cases = Mount::all().map(async |mount| {
        let probe = Probe::new();
        let running = mount.start(probe.builder().max_running_calls(1).build().unwrap()).await;
        let _slow = running.write_call(Call::named("wait")).await;
        probe.started().await;
        running.send(Call::echo("a")).await.assert_refused(503, "`max_running_calls`");
        assert_eq!(running.send(ping()).await.outcome(), (200, None));
    });
    join_all(cases).await;
}
