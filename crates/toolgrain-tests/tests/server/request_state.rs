//! In 2026-07-28, a call's state travels through the client, which is not trusted with it.

use std::{
    sync::{
        Arc,
        atomic::{AtomicU32, Ordering},
    },
    time::Duration,
};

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

/// Sends `request` with its arguments as this very text.
async fn post_number(server: &Server, mut request: Value, number: &str) -> Value {
    request["params"]["arguments"] = json!({ "n": ["HERE"] });
    let text = request.to_string().replace(r#""HERE""#, number);
    exchange(server, text, HandleOptions::new()).await.unwrap()
}

#[tokio::test]
async fn state_is_bound_to_a_numbers_exact_value_however_it_is_spelled() {
    let server = asking(builder());
    for (first, same, other) in [
        ("100000000000000000000", "1e+20", "100000000000000008000"),
        ("18446744073709551616", "18446744073709551616.0", "18446744073709552000"),
        ("-9223372036854775808", "-9223372036854775808", "-9223372036854775809"),
        ("0.10", "1E-1", "0.10000000000000000001"),
        ("0.0", "0e5", "1e-999"),
    ] {
        let asked = post_number(&server, first_round(), first).await;
        let answer = continued(first_round(), &asked, json!({ "who": ann() }));
        assert_does_not_open(&post_number(&server, answer.clone(), other).await);
        assert_eq!(text(&post_number(&server, answer, same).await), "Ann", "{same}");
    }
}

#[tokio::test]
async fn state_that_the_first_release_sealed_still_opens() {
    const NUMBERS: &str = "7,-7,-0,1.0,1.50,1e-7,1e20,18446744073709551615,-9223372036854775808";
    // Sealed by 0.1.0, with an `answer_timeout` of many thousand years.
    const SEALED: &str = "VL6uPkzgTsBVCIp4oPaDYaoFVTSUfuEbZavJf6EVvE0S-XJi-X2mOW0J87CRSkruCh5l3KWeXwRzwnLhcAi3iXoivhyWHwHpf7wf7UQe6G4pwAWrGdrP7qX6JlJHZ6nWjaiSxErmCXAPY92I0b1c73voM_Gi3gKs1EAeRw6PNf75X5Gy4UU_H7pGQZUSpW-d4ZfWWISAF5TE84i33JtKNJLkzfh_SJDr";
    let server = asking(builder().state_keys([OLD_KEY]));
    let asked = json!({ "result": { "requestState": SEALED } });
    let answer = continued(first_round(), &asked, json!({ "who": ann() }));
    assert_eq!(text(&post_number(&server, answer, NUMBERS).await), "Ann");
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
async fn an_answer_with_no_state_is_asked_for_again() {
    let seats = Arc::new(AtomicU32::new(1));
    let server = server_of(Tool::new("ask", move |_: Args<Value>, context: Context| async move {
        let hold = async { Ok::<_, ToolError>(seats.fetch_add(1, Ordering::Relaxed)) };
        let seat = context.once("seat", hold).await?;
        let answer = context.ask("who", Form::<Name>::new(format!("Who pays for seat {seat}?")))?;
        Ok::<_, ToolError>(format!("{seat} {}", answer.accepted().is_some()))
    }));
    post(&server, first_round()).await;
    let answers = json!({ "who": ann() });
    let again = post(&server, continued(first_round(), &Value::Null, answers.clone())).await;
    let question = &again["result"]["inputRequests"]["who"]["params"]["message"];
    assert_eq!(question, "Who pays for seat 2?", "{again}");
    assert_eq!(text(&post(&server, continued(first_round(), &again, answers)).await), "2 true");
}

#[tokio::test]
async fn a_server_can_take_an_answer_with_no_state_for_the_question_of_its_name() {
    let server = asking(builder().accept_answers_without_state(true));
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
    let tool = Tool::new("ask", |_: Args<Value>, context: Context| async move {
        ask_name(context.clone()).await?;
        Ok::<_, ToolError>(format!("{:?}", context.ask("who", Form::<Name>::new("Who else?"))?))
    });
    let server = builder().accept_answers_without_state(true).tool(tool).build().unwrap();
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
async fn a_question_that_says_what_was_wrong_takes_the_mended_answer() {
    let server = server_of(Tool::new("ask", |_: Args<Value>, context: Context| ask_name(context)));
    let first = post(&server, first_round()).await;
    let blank = json!({ "who": { "action": "accept", "content": { "name": "" } } });
    let second = post(&server, continued(first_round(), &first, blank)).await;
    assert_contains(second["result"]["inputRequests"]["who"].to_string(), "`name`");
    let third = post(&server, continued(first_round(), &second, json!({ "who": ann() }))).await;
    assert_eq!(text(&third), "Ann");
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
