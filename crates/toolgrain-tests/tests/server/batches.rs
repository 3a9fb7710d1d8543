//! Batches, which only 2025-03-26 has.

use std::sync::Arc;

use serde_json::{Value, json};
use tokio::sync::Barrier;
use toolgrain_core::{ErrorCode, HandleOptions, Tool};
use toolgrain_tests::direct::request;

use crate::support::*;

fn calls(tool: &str, count: u64) -> Value {
    (0..count).map(|id| with_id(id, call(BATCHING, tool))).collect()
}

fn answer_to(responses: &Value, id: u64) -> &Value {
    responses.as_array().unwrap().iter().find(|response| response["id"] == id).unwrap()
}

#[tokio::test]
async fn each_request_gets_its_own_response() {
    let server = builder().tool(named("a")).tool(named("b")).build().unwrap();
    let batch = json!([
        with_id(1, call(BATCHING, "a")),
        { "jsonrpc": "2.0", "method": "notifications/initialized" },
        with_id(2, call(BATCHING, "b")),
        with_id(3, call(BATCHING, "missing")),
        { "id": 4, "method": "ping" },
    ]);
    let responses = handle(&server, batch, HandleOptions::new()).await.unwrap();
    assert_eq!(responses.as_array().unwrap().len(), 4);
    assert_eq!([1, 2].map(|id| text(answer_to(&responses, id))), ["a", "b"]);
    assert_eq!(code(answer_to(&responses, 3)), ErrorCode::INVALID_PARAMS);
    assert_eq!(code(answer_to(&responses, 4)), ErrorCode::INVALID_REQUEST);
}

#[tokio::test]
async fn the_calls_of_a_batch_run_at_once() {
    let barrier = Arc::new(Barrier::new(3));
    let server = server_of(Tool::new("meet", || async move { _ = barrier.wait().await }));
    let responses = handle(&server, calls("meet", 3), HandleOptions::new()).await.unwrap();
    assert_eq!(responses.as_array().unwrap().len(), 3);
}

#[tokio::test]
async fn a_batch_of_notifications_gets_no_reply() {
    let batch = json!([{ "jsonrpc": "2.0", "method": "notifications/initialized" }]);
    assert_eq!(handle(&server_of(named("a")), batch, HandleOptions::new()).await, None);
}

#[tokio::test]
async fn other_revisions_refuse_a_batch() {
    let events = Events::default();
    let server = server_of(events.tool("run"));
    for revision in revisions().filter(|revision| *revision != BATCHING) {
        let options = HandleOptions::new().revision(revision);
        let response = handle(&server, calls("run", 2), options).await.unwrap();
        assert_eq!(code(&response), ErrorCode::INVALID_REQUEST);
    }
    assert!(events.all().is_empty());
}

#[tokio::test]
async fn a_batch_is_bounded_in_length_and_size() {
    let events = Events::default();
    let limited = || builder().tool(events.tool("run"));
    for (builder, count, setting) in [
        (limited(), 0, "max_batch_len"),
        (limited(), 101, "max_batch_len"),
        (limited().max_batch_len(2), 3, "max_batch_len"),
        (limited().max_message_bytes(200), 5, "max_message_bytes"),
    ] {
        let server = builder.build().unwrap();
        let response = handle(&server, calls("run", count), HandleOptions::new()).await.unwrap();
        assert_eq!(code(&response), ErrorCode::INVALID_REQUEST);
        assert_contains(response.to_string(), setting);
    }
    assert!(events.all().is_empty());
    handle(&limited().build().unwrap(), calls("run", 100), HandleOptions::new()).await;
    assert_eq!(events.all().len(), 100);
}

#[tokio::test]
async fn a_batch_holds_no_batch_no_handshake_and_no_other_revision() {
    let events = Events::default();
    let server = server_of(events.tool("run"));
    let initialize = request(BATCHING, "initialize", hello("2025-03-26"));
    for member in [calls("run", 1), initialize, call(LATEST, "run"), json!(5)] {
        let responses = handle(&server, json!([member]), HandleOptions::new()).await.unwrap();
        assert_eq!(code(&responses[0]), ErrorCode::INVALID_REQUEST);
    }
    assert!(events.all().is_empty());
}
