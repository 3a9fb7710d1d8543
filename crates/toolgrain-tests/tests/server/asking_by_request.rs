//! Before 2026-07-28, a question is a request from the server, which needs a `Peer`.

use std::{
    future::{pending, ready},
    time::Duration,
};

use serde_json::{Value, json};
use tokio::time::sleep;
use toolgrain_core::{CancellationToken, Context, Revision, State, Tool};
use toolgrain_tests::direct::send;

use crate::{asking::ask_everything, cancellation::start, support::*};

const FORMS: Revision = Revision::V2025_06_18;

fn accepted() -> Option<Value> {
    let result = json!({ "action": "accept", "content": { "name": "Ann" } });
    Some(json!({ "jsonrpc": "2.0", "id": 7, "result": result }))
}

fn failed(code: i32) -> Option<Value> {
    Some(json!({ "jsonrpc": "2.0", "id": 7, "error": { "code": code, "message": "No." } }))
}

#[tokio::test]
async fn the_clients_response_error_or_absence_is_the_answer() {
    let server = server_of(Tool::new("ask", ask_name));
    for (response, expected) in [
        (accepted(), "Ann"),
        (failed(-1), "Declined"),
        (failed(-32603), "Cancelled"),
        (None, "Cancelled"),
    ] {
        let sent = Sent::default();
        let options = connected(FORMS, sent.peer(move |_| ready(response.clone())));
        assert_eq!(text(&handle(&server, call(FORMS, "ask"), options).await.unwrap()), expected);
        let name = json!({ "type": "string", "minLength": 1 });
        let schema =
            json!({ "type": "object", "properties": { "name": name }, "required": ["name"] });
        let params = json!({ "message": "Who are you?", "requestedSchema": schema });
        let method = "elicitation/create";
        assert_eq!(
            sent.all(),
            [json!({ "jsonrpc": "2.0", "id": 7, "method": method, "params": params })]
        );
    }
}

#[tokio::test]
async fn without_a_peer_the_tool_fails_and_says_which_revision_would_do() {
    let server = server_of(Tool::new("ask", ask_name));
    for revision in handshake_revisions() {
        let response = send(&server, revision, "tools/call", json!({ "name": "ask" })).await;
        assert_eq!(response["result"]["isError"], true);
        assert_contains(text(&response), "needs protocol revision 2026-07-28");
    }
}

#[tokio::test]
async fn a_revision_without_forms_is_sent_none() {
    let (server, sent) = (server_of(Tool::new("ask", ask_name)), Sent::default());
    let options = connected(BATCHING, sent.absent_peer());
    let response = handle(&server, call(BATCHING, "ask"), options).await.unwrap();
    assert_contains(text(&response), "this client does not support");
    assert!(sent.all().is_empty());
}

#[tokio::test]
async fn the_latest_revision_makes_round_trips_even_on_a_connection() {
    let (server, sent) = (server_of(Tool::new("ask", ask_name)), Sent::default());
    let message = capable_request(LATEST, "tools/call", json!({ "name": "ask" }));
    let response = handle(&server, message, connected(FORMS, sent.absent_peer())).await.unwrap();
    assert_eq!(response["result"]["resultType"], "input_required");
    assert!(sent.all().is_empty());
}

#[tokio::test]
async fn older_revisions_take_no_answers_from_the_request() {
    let (server, sent) = (server_of(Tool::new("ask", ask_name)), Sent::default());
    let mut message = call(FORMS, "ask");
    message["params"]["inputResponses"]["who"] = accepted().unwrap()["result"].take();
    let response = handle(&server, message, connected(FORMS, sent.absent_peer())).await.unwrap();
    assert_eq!(text(&response), "Cancelled");
}

#[tokio::test(start_paused = true)]
async fn all_questions_go_out_before_any_is_answered() {
    let (server, sent) = (server_of(Tool::new("ask", ask_everything)), Sent::default());
    let (revision, events) = (Revision::V2025_11_25, Events::default());
    let waiting = events.clone();
    let peer = sent.peer(move |_| (waiting.push("started"), pending()).1);
    let _call = start(&server, &events, call(revision, "ask"), connected(revision, peer)).await;
    let requests = sent.all();
    assert_eq!(requests.len(), 5);
    let visit = requests.iter().find(|request| request["params"]["mode"] == "url").unwrap();
    assert!(visit["params"]["elicitationId"].is_string());
}

#[tokio::test(start_paused = true)]
async fn the_wait_for_a_user_has_its_own_limit_and_not_the_tools() {
    let tool = Tool::new("ask", ask_name).timeout(Duration::from_secs(1));
    let server = builder().tool(tool).answer_timeout(Duration::from_secs(60)).build().unwrap();
    for (seconds, expected) in [(59, "Ann"), (61, "Cancelled")] {
        let peer = Sent::default().peer(move |_| async move {
            sleep(Duration::from_secs(seconds)).await;
            accepted()
        });
        let response = handle(&server, call(FORMS, "ask"), connected(FORMS, peer)).await.unwrap();
        assert_eq!(text(&response), expected);
    }
}

#[tokio::test(start_paused = true)]
async fn a_call_that_ends_while_it_waits_withdraws_the_question_and_fires_its_token() {
    let watchful = |State(events): State<Events>, context: Context| async move {
        let watched = context.clone();
        tokio::spawn(async move {
            watched.cancelled().await;
            events.push("told");
        });
        ask_name(context).await
    };
    for cause in ["token", "drop", "shutdown"] {
        let (events, token) = (Events::default(), CancellationToken::new());
        let server =
            builder().state(events.clone()).tool(Tool::new("ask", watchful)).build().unwrap();
        let waiting = events.clone();
        let peer = Sent::default().peer(move |_| {
            waiting.push("started");
            let guard = waiting.on_drop("withdrawn");
            async move { (pending().await, guard).0 }
        });
        let options = connected(FORMS, peer).cancel(token.clone());
        let task = start(&server, &events, call(FORMS, "ask"), options).await;
        match cause {
            "token" => token.cancel(),
            "drop" => task.abort(),
            _ => server.shutdown().await,
        }
        assert_eq!(task.await.ok().flatten(), None);
        sleep(Duration::from_secs(1)).await;
        let mut happened = events.all();
        happened.sort_unstable();
        assert_eq!(happened, ["started", "told", "withdrawn"], "{cause}");
    }
}
