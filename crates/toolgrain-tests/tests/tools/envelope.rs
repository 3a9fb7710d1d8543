//! The JSON-RPC envelope: what is refused, and that the id comes back whenever it can be read.

use std::collections::BTreeMap;

use bytes::Bytes;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use toolgrain_core::{HandleOptions, ParseError, Response, Server, Tool};
use toolgrain_tests::direct;

use crate::support::*;

async fn send(server: &Server, text: impl Into<Bytes>) -> Option<Value> {
    direct::exchange(server, text, HandleOptions::new()).await
}

/// The error's code and the id, if the response has one.
fn refusal(response: &Value) -> (i64, Option<Value>) {
    (
        response["error"]["code"].as_i64().unwrap_or_else(|| panic!("{response}")),
        response.get("id").cloned(),
    )
}

/// A call of `echo` with the id 7 last, where the official TypeScript client puts it.
fn call_text(arguments: &str) -> String {
    format!(
        r#"{{"method":"tools/call","params":{{"name":"echo","arguments":{arguments}}},"jsonrpc":"2.0","id":7}}"#
    )
}

#[tokio::test]
async fn ids_are_echoed_exactly() {
    let ids =
        ["0", "-1", r#""""#, r#""1""#, "9007199254740993", "18446744073709551615", r#""a\"\n""#];
    let server = serve([]);
    for id in ids {
        let ping = format!(r#"{{"jsonrpc":"2.0","id":{id},"method":"ping"}}"#);
        let response = direct::exchange_bytes(&server, ping, HandleOptions::new()).await.unwrap();
        assert_eq!(response, format!(r#"{{"jsonrpc":"2.0","id":{id},"result":{{}}}}"#));
    }
}

#[tokio::test]
async fn a_wrong_envelope_is_refused_with_its_id() {
    let cases = [
        (r#"{"id":7,"method":"ping"}"#, -32600, Some(7)),
        (r#"{"jsonrpc":"1.0","id":7,"method":"ping"}"#, -32600, Some(7)),
        (r#"{"jsonrpc":"2.0","id":7}"#, -32600, Some(7)),
        (r#"{"jsonrpc":"2.0","id":7,"method":1}"#, -32600, Some(7)),
        (r#"{"jsonrpc":"2.0","id":7,"method":"ping","params":[]}"#, -32600, Some(7)),
        (r#"{"jsonrpc":"2.0","id":7,"method":"nothing"}"#, -32601, Some(7)),
        (r#"{"jsonrpc":"2.0","id":null,"method":"ping"}"#, -32600, None),
        (r#"{"jsonrpc":"2.0","id":1.5,"method":"ping"}"#, -32600, None),
        (r#"{"jsonrpc":"2.0","id":{},"method":"ping"}"#, -32600, None),
        ("7", -32600, None),
        ("[]", -32600, None),
        ("", -32700, None),
        ("hello", -32700, None),
        (r#"{"jsonrpc":"2.0","id":7,"meth"#, -32700, Some(7)),
        (r#"{"jsonrpc":"2.0","id":7,"method":"ping",}"#, -32700, Some(7)),
        (r#"{"jsonrpc":"2.0","id":7,"method":"ping"} 1"#, -32700, Some(7)),
        (r#"{"jsonrpc":"2.0","id":7"#, -32700, None),
        (r#"{"jsonrpc":"2.0","id":7,"result":"\q"}"#, -32700, None),
    ];
    let server = serve([]);
    for (text, code, id) in cases {
        let response = send(&server, text).await.unwrap();
        assert_eq!(refusal(&response), (code, id.map(Value::from)), "for {text}");
    }
}

#[tokio::test]
async fn the_id_is_found_past_what_is_broken() {
    let server = typed::<Value>();
    let deep = "[".repeat(100_000) + &"]".repeat(100_000);
    for broken in [r#""\q""#, r#""\ud800""#, "\"\n\"", "NaN", "1e999", "'a'", &deep] {
        let text = call_text(&format!(r#"{{"a":{broken},"id":8}}"#));
        assert_eq!(refusal(&send(&server, text).await.unwrap()), (-32700, Some(json!(7))));
    }
    let text: Vec<_> =
        call_text(r#"{"a":"?"}"#).bytes().map(|b| if b == b'?' { 0xff } else { b }).collect();
    assert_eq!(refusal(&send(&server, text).await.unwrap()), (-32700, Some(json!(7))));
}

#[test]
fn the_id_of_a_message_that_is_too_large_is_found_at_either_end() {
    let cases = [
        (r#"{"id":"a","params":{"x":"aa"#, r#"aa"}}"#, Some(json!("a"))),
        (r#"{"params":{"id":1,"x":"aa"#, r#"aa","id":2},"id":3}"#, Some(json!(3))),
        (r#"{"params":{"id":1,"x":"aa"#, r#"aa","id":2}}"#, None),
    ];
    for (head, tail, id) in cases {
        let response = Response::from(ParseError::too_large(10, head.as_bytes(), tail.as_bytes()));
        let response: Value = serde_json::from_slice(&response.into_bytes()).unwrap();
        assert_eq!(refusal(&response), (-32600, id));
        assert!(response.to_string().contains("max_message_bytes"));
    }
}

#[tokio::test]
async fn notifications_and_responses_get_no_answer_and_run_nothing() {
    let (started, release) = (Signal::new(), Signal::new());
    let server = serve([held("a", &started, &release)]);
    let texts = [
        r#"{"jsonrpc":"2.0","method":"tools/call","params":{"name":"a"}}"#,
        r#"{"jsonrpc":"2.0","method":"nothing"}"#,
        r#"{"jsonrpc":"2.0","id":1,"result":{}}"#,
        r#"{"id":null,"error":1}"#,
    ];
    for text in texts {
        assert_eq!(send(&server, text).await, None);
    }
    assert_eq!(started.count(), 0);
}

#[tokio::test]
async fn nesting_ends_at_128_levels() {
    // The message, `params` and `arguments` are three levels.
    let nested =
        |levels: usize| format!(r#"{{"a":{}{}}}"#, "[".repeat(levels - 3), "]".repeat(levels - 3));
    let server = typed::<Value>();
    let response = send(&server, call_text(&nested(127))).await.unwrap();
    assert_eq!(response["result"]["content"][0]["text"], nested(127));
    let response = send(&server, call_text(&nested(128))).await.unwrap();
    assert_eq!(refusal(&response), (-32700, Some(json!(7))));
    assert!(response["error"]["message"].as_str().unwrap().contains("128"));
    assert!(outcome(&server, nested(10_000).into()).await.is_err());
}

#[tokio::test]
async fn of_two_equal_keys_the_last_is_validated_and_received() {
    #[derive(Deserialize, Serialize, JsonSchema)]
    struct Input {
        #[schemars(range(max = 10))]
        n: u8,
        map: BTreeMap<String, u8>,
    }
    let strict = builder().repair_arguments(false).tool(Tool::new("echo", echo::<Input>));
    for server in twins::<Input>().await.into_iter().chain([strict.build().unwrap()]) {
        let text = call_text(r#"{"n":99,"map":{"a":"x","a":2},"\u006e":1}"#);
        let content = send(&server, text).await.unwrap()["result"]["content"].take();
        let received: Value = serde_json::from_str(content[0]["text"].as_str().unwrap()).unwrap();
        assert_eq!(received, json!({ "n": 1, "map": { "a": 2 } }));
        let text = call_text(r#"{"n":1,"map":{},"n":99}"#);
        assert_eq!(send(&server, text).await.unwrap()["result"]["isError"], true);
    }
}

#[tokio::test]
async fn of_two_equal_keys_in_the_envelope_the_last_counts() {
    let text = r#"{"jsonrpc":"2.0","id":1,"method":"ping","params":{"name":"other"},"id":2,
        "method":"tools\/call","params":{"name":"other","arguments":{"a":1},"name":"echo","arguments":{"b":2}}}"#;
    let response = send(&typed::<Value>(), text).await.unwrap();
    assert_eq!(response["id"], 2);
    assert_eq!(response["result"]["content"][0]["text"], r#"{"b":2}"#);
}

#[tokio::test]
async fn a_message_of_very_many_objects_is_read_like_any_other() {
    let server = serve([Tool::new("echo", || async { "ran" }).allow_unknown_arguments()]);
    let ending_in = |last: &str| call_text(&format!(r#"{{"a":[{}{last}]}}"#, "{},".repeat(60_000)));
    let response = send(&server, ending_in(r#"null,true,-1,1,0.5,{"\n":"é"}"#)).await.unwrap();
    assert_eq!(response["result"]["content"][0]["text"], "ran");
    for broken in ["", r#""\ud800""#, &("[".repeat(128) + &"]".repeat(128))] {
        let response = send(&server, ending_in(broken)).await.unwrap();
        assert_eq!(refusal(&response), (-32700, Some(json!(7))));
    }
}
