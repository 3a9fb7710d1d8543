//! Which calls are forwarded, and what a model is told of the others.

use serde_json::{Value, json};
use toolgrain_core::{Args, Tool};

use super::support::*;

#[tokio::test]
async fn the_reading_tool_refuses_one_that_changes() {
    let (client, seven) = (client(searching(tracker())), json!({ "number": 7 }));
    assert_eq!(call(&client, READ, "get_issue", seven.clone()).await.text(), "Issue 7");
    assert_eq!(call(&client, CHANGE, "close_issue", seven.clone()).await.text(), "Closed 7");
    assert_eq!(call(&client, CHANGE, "get_issue", seven.clone()).await.text(), "Issue 7");
    assert_eq!(client.call("close_issue", seven.clone()).await.unwrap().text(), "Closed 7");

    let refused = call(&client, READ, "close_issue", seven).await;
    assert_fails(&refused, "it did not run. Call it with `call_changing_tool`");
}

#[tokio::test]
async fn only_the_groups_tools_are_reached() {
    let client = client(searching(tracker()).tool(named("time").read_only()));
    for name in ["time", CHANGE, READ, SEARCH, ""] {
        let inner = json!({ "name": "close_issue", "arguments": { "number": 7 } });
        assert_fails(&call(&client, READ, name, inner).await, "is not one of the tools");
    }
    let misspelt = call(&client, READ, "getIssue", json!({})).await;
    assert_fails(&misspelt, "The closest are: get_issue");
}

#[tokio::test]
async fn arguments_are_taken_as_hosts_send_them() {
    let client = client(searching(tracker()));
    let quoted = json!({ "name": "get_issue", "arguments": r#"{"number":"7"}"# });
    for sent in [
        json!({ "name": "get_issue", "arguments": { "number": "7" } }),
        json!({ "name": "get_issue", "arguments": { "number": 7 }, "toolCallId": "a" }),
        json!({ "name": "get_issue", "arguments": { "number": 7 } }).to_string().into(),
        quoted.to_string().into(),
        quoted,
    ] {
        assert_eq!(client.call(READ, sent.clone()).await.unwrap().text(), "Issue 7", "{sent}");
    }
    for nothing in [json!(null), json!({}), json!([]), json!(""), json!("{}")] {
        assert_eq!(call(&client, READ, "whoami", nothing).await.text(), "whoami");
    }
    assert_eq!(client.call(READ, json!({ "name": "whoami" })).await.unwrap().text(), "whoami");
}

#[tokio::test]
async fn with_no_repair_a_string_is_no_object() {
    let client = client(searching(tracker()).repair_arguments(false));
    assert_fails(&call(&client, READ, "get_issue", json!(r#"{"number":7}"#)).await, "object");
    let quoted = json!({ "name": "whoami" }).to_string();
    assert_fails(&client.call(READ, quoted.into()).await.unwrap(), "object");
}

#[tokio::test]
async fn a_call_of_the_wrong_shape_runs_nothing() {
    let client = client(searching(tracker()));
    for (sent, named) in [
        (json!({}), "name"),
        (json!({ "name": ["whoami"] }), "name"),
        (json!({ "name": "whoami", "arguments": 5 }), "arguments"),
        (json!({ "name": "whoami", "verbose": true }), "verbose"),
        (json!("whoami"), "object"),
    ] {
        assert_fails(&client.call(READ, sent).await.unwrap(), named);
    }
}

#[tokio::test]
async fn invalid_arguments_get_the_real_tools_error() {
    let client = client(searching(tracker()));
    for wrong in [json!({}), json!({ "number": -1 }), json!({ "number": 7, "nmber": 8 })] {
        let direct = client.call("get_issue", wrong.clone()).await.unwrap();
        assert!(direct.is_error());
        assert_eq!(call(&client, READ, "get_issue", wrong).await.result, direct.result);
    }
}

#[tokio::test]
async fn arguments_arrive_unchanged() {
    let echo = |Args(sent): Args<Value>| async move { sent.to_string() };
    let echo = Tool::dynamic("echo", json!({ "type": "object" }), echo);
    let client = client(searching(group_of([echo])));
    let sent = json!({ "name": "whoami", "arguments": "{}", "cleared": null, "id": u64::MAX });
    assert_eq!(parse(&call(&client, CHANGE, "echo", sent.clone()).await), sent);
}
