//! In 2026-07-28, a call's state travels through the client, which is not trusted with it.

use std::time::Duration;

use base64_simd::URL_SAFE_NO_PAD;
use serde_json::{Value, json};
use toolgrain_core::{
    Args, Context, ErrorCode, HandleOptions, Prompt, Server, ServerBuilder, Tool, ToolError,
    ask::{Form, Roots},
};
use toolgrain_tests::direct::{Reports, exchange};

use crate::support::*;

const OLD_KEY: [u8; 32] = [1; 32];
const NEW_KEY: [u8; 32] = [2; 32];

async fn ask(_: Args<Value>, context: Context) -> Result<String, ToolError> {
    context.once("secret", async { Ok::<_, ToolError>("a private result".to_owned()) }).await?;
    ask_name(context).await
}

fn asking(builder: ServerBuilder) -> Server {
    let tools = builder.tool(Tool::new("ask", ask)).tool(Tool::new("other", ask));
    tools.prompt(Prompt::new("ask", ask)).build().unwrap()
}

fn first_round() -> Value {
    let params = json!({ "name": "ask", "arguments": { "a": 1, "b": { "c": "é", "d": 2 } } });
    capable_request(LATEST, "tools/call", params)
}

fn ann() -> Value {
    json!({ "action": "accept", "content": { "name": "Ann" } })
}

fn continued(mut request: Value, response: &Value, answers: Value) -> Value {
    request["params"]["requestState"] = response["result"]["requestState"].clone();
    request["params"]["inputResponses"] = answers;
    request
}

/// Makes the first round, and gives the request that answers it.
async fn second_round(server: &Server, options: HandleOptions) -> Value {
    let response = handle(server, first_round(), options).await.unwrap();
    assert_eq!(response["result"]["resultType"], "input_required", "{response}");
    continued(with_id(2, first_round()), &response, json!({ "who": ann() }))
}

async fn post(server: &Server, request: Value) -> Value {
    handle(server, request, HandleOptions::new()).await.unwrap()
}

#[track_caller]
fn assert_does_not_open(response: &Value) {
    assert_eq!(code(response), ErrorCode::INVALID_PARAMS);
    assert_contains(response.to_string(), "`state_keys`");
}

#[tokio::test]
async fn the_state_is_encrypted_and_never_the_same_twice() {
    let server = asking(builder());
    let state = async || {
        let request = second_round(&server, HandleOptions::new()).await;
        URL_SAFE_NO_PAD.decode_to_vec(request["params"]["requestState"].as_str().unwrap()).unwrap()
    };
    assert!(!String::from_utf8_lossy(&state().await).contains("private"));
    assert_ne!(state().await, state().await);
}

#[tokio::test]
async fn state_that_was_altered_anywhere_is_refused() {
    let server = asking(builder());
    let request = second_round(&server, HandleOptions::new()).await;
    let state = request["params"]["requestState"].as_str().unwrap();
    let flipped = (0..state.len()).map(|at| {
        let other = if &state[at..=at] == "A" { "B" } else { "A" };
        json!(format!("{}{other}{}", &state[..at], &state[at + 1..]))
    });
    let cut = (0..state.len()).map(|length| json!(state[..length]));
    for altered in flipped.chain(cut).chain([json!(format!("{state}AAAA")), json!(5), json!({})]) {
        let mut request = request.clone();
        request["params"]["requestState"] = altered;
        assert_does_not_open(&post(&server, request).await);
    }
    assert_eq!(text(&post(&server, request).await), "Ann");
}

#[tokio::test]
async fn expired_state_is_refused() {
    let server = asking(builder().answer_timeout(Duration::ZERO));
    let response = post(&server, second_round(&server, HandleOptions::new()).await).await;
    assert_eq!(code(&response), ErrorCode::INVALID_PARAMS);
    assert_contains(response.to_string(), "`answer_timeout`");
}

#[tokio::test]
async fn state_is_bound_to_its_user_but_survives_a_new_token() {
    let server = asking(builder().auth(auth()));
    let request = second_round(&server, signed_in(&server, "ann:").await).await;
    let send_as =
        async |token| handle(&server, request.clone(), signed_in(&server, token).await).await;
    assert_does_not_open(&send_as("bob:").await.unwrap());
    assert_eq!(text(&send_as("ann:more").await.unwrap()), "Ann");
}

#[tokio::test]
async fn state_is_bound_to_its_call_and_its_server() {
    let server = asking(builder());
    let request = second_round(&server, HandleOptions::new()).await;
    for (place, other) in [
        ("/method", json!("prompts/get")),
        ("/params/name", json!("other")),
        ("/params/arguments/b/d", json!(3)),
        ("/params/arguments", json!({})),
    ] {
        let mut request = request.clone();
        *request.pointer_mut(place).unwrap() = other;
        assert_does_not_open(&post(&server, request).await);
    }
    assert_does_not_open(&post(&asking(Server::builder("other", "1.2.3")), request).await);
}

#[tokio::test]
async fn the_arguments_may_be_spelled_differently_in_the_next_round() {
    let server = asking(builder());
    let mut request = second_round(&server, HandleOptions::new()).await;
    request["params"]["arguments"] = "HERE".into();
    let respelled =
        request.to_string().replace(r#""HERE""#, r#"{ "b":{"d":2,"c":"\u00e9"}, "a":1 }"#);
    assert_eq!(text(&exchange(&server, respelled, HandleOptions::new()).await.unwrap()), "Ann");
}

#[tokio::test]
async fn replicas_that_share_a_key_continue_each_others_calls_through_a_rotation() {
    let with = |keys: &[[u8; 32]]| asking(builder().state_keys(keys));
    let (old, rotating, new) = (with(&[OLD_KEY]), with(&[NEW_KEY, OLD_KEY]), with(&[NEW_KEY]));
    let unset = asking(builder());
    let hand_over = async |from, to| post(to, second_round(from, HandleOptions::new()).await).await;
    let another_old = with(&[OLD_KEY]);
    for (from, to) in [(&old, &another_old), (&old, &rotating), (&rotating, &new)] {
        assert_eq!(text(&hand_over(from, to).await), "Ann");
    }
    for (from, to) in [(&old, &new), (&rotating, &old), (&unset, &old), (&old, &unset)] {
        assert_does_not_open(&hand_over(from, to).await);
    }
}

#[test]
fn weak_keys_fail_the_build() {
    assert_mistake(builder().state_keys(["short"]).build(), "at least 32 bytes");
    assert_mistake(builder().state_keys([""; 0]).build(), "one or more");
}

#[tokio::test]
async fn an_answer_with_no_state_is_taken_for_the_question_of_its_name() {
    let server = asking(builder());
    let stateless =
        async |answers| post(&server, continued(first_round(), &Value::Null, answers)).await;
    assert_eq!(text(&stateless(json!({ "who": ann(), "extra": 5 })).await), "Ann");
    for answers in
        [json!({ "whom": ann() }), json!({ "who": 5 }), json!({ "who": { "action": "accept" } })]
    {
        assert!(stateless(answers).await["result"]["inputRequests"]["who"].is_object());
    }
    assert_eq!(code(&stateless(json!([ann()])).await), ErrorCode::INVALID_PARAMS);
}

#[tokio::test]
async fn an_answer_with_no_state_is_taken_once() {
    let server = server_of(Tool::new("ask", |_: Args<Value>, context: Context| async move {
        ask_name(context.clone()).await?;
        Ok::<_, ToolError>(format!("{:?}", context.ask("who", Form::<Name>::new("Who else?"))?))
    }));
    let request = continued(first_round(), &Value::Null, json!({ "who": ann() }));
    let response = post(&server, request).await;
    assert_eq!(response["result"]["inputRequests"]["who"]["params"]["message"], "Who else?");
}

#[tokio::test]
async fn only_what_is_unanswered_is_asked_again_and_an_answer_cannot_be_changed() {
    let server = server_of(Tool::new("ask", |_: Args<Value>, context: Context| async move {
        let (roots, name) = (context.ask("roots", Roots), ask_name(context).await);
        Ok::<_, ToolError>(format!("{} {:?}", name?, roots?))
    }));
    let first = post(&server, first_round()).await;
    let second = post(&server, continued(first_round(), &first, json!({ "who": ann() }))).await;
    let still_open = json!({ "roots": { "method": "roots/list", "params": {} } });
    assert_eq!(second["result"]["inputRequests"], still_open);
    let answers = json!({ "roots": { "roots": [] }, "who": { "action": "decline" } });
    let third = post(&server, continued(first_round(), &second, answers)).await;
    assert_eq!(text(&third), "Ann Accepted([])");
}

#[tokio::test]
async fn state_too_large_to_come_back_fails_before_the_user_is_asked() {
    let hoard = Tool::new("ask", |context: Context| async move {
        context.once("rows", async { Ok::<_, ToolError>("x".repeat(2000)) }).await?;
        ask_name(context).await
    });
    let reports = Reports::default();
    let client = client(builder().tool(hoard).max_message_bytes(2000).on_error(reports.sink()));
    let reply = run(&client, "ask").await.unwrap();
    assert!(reply.is_error() && reply.questions.is_empty());
    assert_contains(reports.take_one().text, "`max_message_bytes`");
}
