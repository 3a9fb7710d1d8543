//! Asking the user by requests from the server to the client.

use serde_json::{Value, json};
use tokio::time::sleep;
use toolgrain_core::{Revision, ServerBuilder};
use toolgrain_tests::direct;

use crate::support::{
    rig::{Rig, builder},
    settle,
    wire::{call, cancel, echo, said},
};

/// A connection on which the call with the id 1 has asked, and the question's id.
async fn asking(builder: ServerBuilder) -> (Rig, u64) {
    let mut rig = Rig::with(builder).await;
    rig.initialize(Revision::V2025_06_18).await;
    let question = ask(&mut rig, 1).await;
    (rig, question)
}

async fn ask(rig: &mut Rig, id: u64) -> u64 {
    let question = rig.exchange(call(id, "ask")).await;
    assert_eq!(question["method"], "elicitation/create");
    assert_eq!(question["params"]["message"], "Say something.");
    question["id"].as_u64().unwrap()
}

fn answer(question: u64, text: &str) -> Value {
    let result = json!({ "action": "accept", "content": { "text": text } });
    json!({ "jsonrpc": "2.0", "id": question, "result": result })
}

#[tokio::test(start_paused = true)]
async fn each_answer_reaches_the_call_that_asked() {
    let (mut rig, first) = asking(builder()).await;
    let second = ask(&mut rig, 2).await;
    assert_eq!(rig.exchange(answer(second, "two")).await, said(2, "two"));
    assert_eq!(rig.exchange(answer(first, "one")).await, said(1, "one"));

    rig.send(answer(first, "again")).await;
    rig.send(answer(99, "unasked")).await;
    rig.assert_silent().await;
}

#[tokio::test(start_paused = true)]
async fn a_call_that_waits_for_an_answer_lends_its_place_and_gets_the_next_one() {
    for builder in [builder().max_concurrent_calls(1), builder().max_running_calls(1)] {
        let (mut rig, question) = asking(builder).await;
        let meanwhile = rig.hold(2).await;
        rig.send(answer(question, "one")).await;
        rig.send(echo(3, "queued")).await;
        rig.assert_silent().await;

        meanwhile.finish("two");
        assert_eq!(rig.drain().await, [said(2, "two"), said(1, "one"), said(3, "queued")]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_call_that_is_cancelled_while_its_place_is_lent_frees_no_second_place() {
    for is_answered in [false, true] {
        let (mut rig, question) = asking(builder().max_concurrent_calls(1)).await;
        let meanwhile = rig.hold(2).await;
        if is_answered {
            rig.send(answer(question, "one")).await;
        }
        rig.send(cancel(1)).await;
        rig.send(call(3, "hold")).await;
        rig.assert_none_started().await;
        drop(meanwhile);
        rig.started(3).await;
    }
}

#[tokio::test(start_paused = true)]
async fn calls_that_wait_for_answers_are_bounded_by_memory() {
    let builder = builder().max_message_bytes(1000).max_held_bytes(1 << 20).max_concurrent_calls(4);
    let mut rig = Rig::with(builder).await;
    rig.initialize(Revision::V2025_06_18).await;
    let mut asked = 0;
    for id in 1..=100 {
        rig.send(call(id, "ask")).await;
        asked += rig.drain().await.len();
    }
    assert!((20..40).contains(&asked), "{asked}");
}

#[tokio::test(start_paused = true)]
async fn an_error_from_the_client_cancels_the_question() {
    let (mut rig, question) = asking(builder()).await;
    let error =
        json!({ "jsonrpc": "2.0", "id": question, "error": { "code": -32603, "message": "" } });
    assert_eq!(rig.exchange(error).await, said(1, "cancelled"));
}

#[tokio::test(start_paused = true)]
async fn the_question_of_a_cancelled_call_is_withdrawn() {
    let (mut rig, _) = asking(builder()).await;
    let question = ask(&mut rig, 7).await;
    rig.send(cancel(7)).await;
    rig.send(answer(question, "late")).await;
    assert_eq!(rig.drain().await, [cancel(question)]);
}

#[tokio::test(start_paused = true)]
async fn a_question_that_nobody_answers_is_withdrawn_and_counts_as_cancelled() {
    let (mut rig, question) = asking(builder()).await;
    sleep(rig.server.limits().answer_timeout).await;
    assert_eq!(rig.drain().await, [cancel(question), said(1, "cancelled")]);
}

#[tokio::test(start_paused = true)]
async fn at_the_end_of_input_open_and_later_questions_count_as_cancelled() {
    let (mut rig, _) = asking(builder().max_concurrent_calls(1)).await;
    let running = rig.hold(2).await;
    rig.send(call(3, "ask")).await;
    rig.client.end_input();
    settle().await;
    running.finish("two");
    assert_eq!(rig.drain().await, [said(2, "two"), said(1, "cancelled"), said(3, "cancelled")]);
    assert!(rig.has_closed().await);
}

#[tokio::test(start_paused = true)]
async fn an_answer_is_heard_during_a_graceful_shutdown() {
    let (mut rig, question) = asking(builder()).await;
    rig.connection.close();
    assert_eq!(rig.exchange(answer(question, "in time")).await, said(1, "in time"));
    assert!(rig.has_closed().await);
}

#[tokio::test(start_paused = true)]
async fn a_call_in_2026_07_28_gets_no_request_even_after_a_handshake() {
    let mut rig = Rig::new().await;
    rig.initialize(Revision::V2025_06_18).await;
    let meta = json!({ "io.modelcontextprotocol/clientCapabilities": { "elicitation": {} } });
    let params = json!({ "name": "ask", "_meta": meta });
    let reply = rig.exchange(direct::request(Revision::V2026_07_28, "tools/call", params)).await;
    assert_eq!(reply["result"]["resultType"], "input_required");
    rig.assert_silent().await;
}

#[tokio::test(start_paused = true)]
async fn an_answer_that_cannot_be_read_cancels_its_question_at_once() {
    let mut rig = Rig::new().await;
    rig.initialize(Revision::V2025_11_25).await;
    let question = rig.exchange(call(1, "ask")).await;
    let (open, close) = ("[".repeat(130), "]".repeat(130));
    let answer = format!(r#"{{"result":{open}{close},"jsonrpc":"2.0","id":{}}}"#, question["id"]);
    rig.client.send(answer).await.unwrap();
    let replies = rig.drain().await;
    assert_eq!(replies[0]["error"]["code"], -32700);
    assert_eq!((replies[0].get("id"), &replies[1]["id"]), (None, &1.into()));
}

#[tokio::test(start_paused = true)]
async fn a_malformed_answer_leaves_its_question_open() {
    let (mut rig, question) = asking(builder()).await;
    for (member, value) in [("result", json!(null)), ("result", json!({})), ("error", json!(5))] {
        rig.send(json!({ "jsonrpc": "2.0", "id": question, member: value })).await;
        rig.assert_silent().await;
    }
    assert_eq!(rig.exchange(answer(question, "one")).await, said(1, "one"));
}
