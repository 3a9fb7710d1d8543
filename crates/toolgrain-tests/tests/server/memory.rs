//! What `handle` itself counts: running calls, and what their arguments cost once parsed.

use std::{
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
    time::Duration,
};

use futures_util::future::join_all;
use serde_json::{Value, json};
use tokio::time::sleep;
use toolgrain_core::{Args, CancellationToken, ErrorCode, HandleOptions, ServerBuilder, Tool};
use toolgrain_tests::direct::{call_request, exchange};

use crate::support::*;

const MIB: usize = 1 << 20;
const LONG: Duration = Duration::from_secs(60);

/// A server whose tool `slow` takes `time`, and the number of its runs.
fn slow(time: Duration) -> (ServerBuilder, Arc<AtomicUsize>) {
    let runs = Arc::new(AtomicUsize::new(0));
    let counter = runs.clone();
    let schema = json!({ "type": "object", "properties": { "items": { "type": "array" } } });
    let tool = Tool::dynamic("slow", schema, move |_: Args<Value>| async move {
        counter.fetch_add(1, Ordering::SeqCst);
        sleep(time).await;
        "done"
    });
    (builder().tool(tool), runs)
}

/// How many were served. The rest must be refusals that name `limit`.
#[track_caller]
fn served(responses: Vec<Option<Value>>, limit: &str) -> usize {
    let (served, refused): (Vec<_>, Vec<_>) =
        responses.into_iter().map(Option::unwrap).partition(|it| it["error"].is_null());
    for response in refused {
        assert_eq!(code(&response), ErrorCode::UNAVAILABLE);
        assert_contains(response.to_string(), limit);
    }
    served.len()
}

#[tokio::test(start_paused = true)]
async fn slow_calls_past_1024_are_refused_on_a_server_and_its_forks_together() {
    let (builder, runs) = slow(LONG);
    let server = builder.build().unwrap();
    let servers = [server.fork(), server];
    let calls =
        (0..1100).map(|at| handle(&servers[at % 2], call(LATEST, "slow"), HandleOptions::new()));
    assert_eq!(served(join_all(calls).await, "`max_running_calls`"), 1024);
    assert_eq!(runs.load(Ordering::SeqCst), 1024);
}

#[tokio::test(start_paused = true)]
async fn a_burst_of_quick_calls_waits_for_slots() {
    let server = slow(Duration::from_millis(100)).0.max_running_calls(2).build().unwrap();
    let calls = (0..40).map(|_| handle(&server, call(LATEST, "slow"), HandleOptions::new()));
    assert_eq!(served(join_all(calls).await, ""), 40);
}

#[tokio::test(start_paused = true)]
async fn a_call_that_waits_for_a_slot_never_runs_once_it_is_cancelled_or_the_server_closes() {
    let (builder, runs) = slow(Duration::from_secs(2));
    let (server, token) = (builder.max_running_calls(1).build().unwrap(), CancellationToken::new());
    let run = |options| handle(&server, call(LATEST, "slow"), options);
    let stop = async {
        sleep(Duration::from_millis(100)).await;
        token.cancel();
        sleep(Duration::from_millis(100)).await;
        server.lifecycle().close();
    };
    let (first, cancelled, closed, ()) = tokio::join!(
        biased;
        run(HandleOptions::new()),
        run(HandleOptions::new().cancel(token.clone())),
        run(HandleOptions::new()),
        stop,
    );
    assert_eq!((text(&first.unwrap()), cancelled), ("done", None));
    assert_eq!(served(vec![closed], "shutting down"), 0);
    assert_eq!(runs.load(Ordering::SeqCst), 1);
}

#[test]
fn the_default_of_running_calls_leaves_room_for_those_of_one_connection() {
    let server = builder().max_concurrent_calls(5000).build().unwrap();
    assert_eq!(server.limits().max_running_calls, 5000);
    assert_mistake(
        builder().max_running_calls(0).build(),
        "`max_running_calls` must be at least 1",
    );
}

#[tokio::test(start_paused = true)]
async fn tiny_values_count_for_their_tree_however_they_are_spelled() {
    let items = Value::from(vec![json!({ "a": 0 }); 10_000]);
    let request =
        |items: Value| call_request(LATEST, "slow", json!({ "items": items })).to_string();
    let in_string = items.to_string();
    let escaped =
        Value::from(in_string.as_str()).to_string().replace('{', r"\u007b").replace(',', r"\u002c");
    let requests = [
        request(items),
        request(in_string.into()),
        request("?".into()).replace(r#""?""#, &escaped),
    ];
    for request in requests {
        // The eight texts would fit twice over. One tree takes more than half.
        let server = slow(LONG).0.max_message_bytes(MIB).max_held_bytes(8 * MIB).build().unwrap();
        let calls = (0..8).map(|_| exchange(&server, request.clone(), HandleOptions::new()));
        assert_eq!(served(join_all(calls).await, "`max_held_bytes`"), 1);
    }
}

#[tokio::test(start_paused = true)]
async fn commas_in_a_text_cost_no_tree() {
    let server = slow(LONG).0.build().unwrap();
    let request = call_request(LATEST, "slow", json!({ "csv": "\"a\",\\,1,".repeat(MIB / 10) }));
    let calls = (0..12).map(|_| handle(&server, request.clone(), HandleOptions::new()));
    assert_eq!(served(join_all(calls).await, ""), 12);
}

#[tokio::test(start_paused = true)]
async fn a_question_past_the_open_ones_fails_at_once_and_their_room_comes_back() {
    let server = builder().max_open_questions(2).tool(Tool::new("ask", ask_name)).build().unwrap();
    let old = toolgrain_core::Revision::V2025_11_25;
    let ask = || {
        let peer = Sent::default().peer(|_| std::future::pending());
        handle(&server, call(old, "ask"), connected(old, peer))
    };
    for _ in 0..2 {
        let responses = join_all([ask(), ask(), ask()]).await;
        let is_refused = |it: &&Value| text(it).contains("`max_open_questions`, 2");
        assert_eq!(responses.iter().flatten().filter(is_refused).count(), 1);
    }
}

#[tokio::test]
async fn a_long_text_is_written_whole() {
    let long = "é\"\n€\u{1}😀".repeat(50_000);
    let copy = long.clone();
    let server = server_of(Tool::new("long", || async { copy }));
    assert!(
        text(&handle(&server, call(LATEST, "long"), HandleOptions::new()).await.unwrap()) == long
    );
}
