//! The messages that a client sends, and what it looks for in those it gets.

use serde_json::{Value, json};
use toolgrain_core::{ErrorCode, Revision};
use toolgrain_tests::direct;

/// A request that leaves its revision to the connection.
pub(crate) fn request(id: u64, method: &str, params: Value) -> Value {
    with_id(id, direct::request(Revision::V2025_03_26, method, params))
}

pub(crate) fn with_id(id: u64, mut message: Value) -> Value {
    message["id"] = id.into();
    message
}

pub(crate) fn call(id: u64, tool: &str) -> Value {
    request(id, "tools/call", json!({ "name": tool }))
}

pub(crate) fn echo(id: u64, text: &str) -> Value {
    request(id, "tools/call", json!({ "name": "echo", "arguments": { "text": text } }))
}

pub(crate) fn ping(id: u64) -> Value {
    request(id, "ping", json!({}))
}

pub(crate) fn cancel(id: u64) -> Value {
    json!({ "jsonrpc": "2.0", "method": "notifications/cancelled", "params": { "requestId": id } })
}

/// It has the id 0, and offers forms and roots.
pub(crate) fn initialize(revision: Revision) -> Value {
    let params = json!({
        "protocolVersion": revision.as_str(),
        "capabilities": { "elicitation": {}, "roots": {} },
        "clientInfo": { "name": "test", "version": "1" },
    });
    request(0, "initialize", params)
}

pub(crate) fn with_progress(mut request: Value) -> Value {
    request["params"]["_meta"]["progressToken"] = request["id"].clone();
    request
}

/// Makes `message` longer by about `bytes`, with the same meaning.
pub(crate) fn padded(mut message: Value, bytes: usize) -> Value {
    message["params"]["_meta"]["padding"] = "x".repeat(bytes).into();
    message
}

pub(crate) fn pong(id: u64) -> Value {
    json!({ "jsonrpc": "2.0", "id": id, "result": {} })
}

/// The reply of a tool that returns `text`, in a revision with a handshake.
pub(crate) fn said(id: u64, text: &str) -> Value {
    json!({ "jsonrpc": "2.0", "id": id, "result": { "content": [{ "type": "text", "text": text }] } })
}

pub(crate) fn by_id(mut replies: Vec<Value>) -> Vec<Value> {
    replies.sort_by_key(|reply| reply["id"].as_u64());
    replies
}

pub(crate) fn lines(messages: impl IntoIterator<Item = Value>) -> String {
    messages.into_iter().map(|message| format!("{message}\n")).collect()
}

#[track_caller]
pub(crate) fn parse_lines(output: &[u8]) -> Vec<Value> {
    let output = str::from_utf8(output).unwrap();
    assert!(output.is_empty() || output.ends_with('\n'), "the last line is cut");
    output.lines().map(|line| serde_json::from_str(line).expect(line)).collect()
}

#[track_caller]
pub(crate) fn assert_refused(reply: &Value, id: Option<u64>, code: ErrorCode, cause: &str) {
    assert_eq!(reply["id"].as_u64(), id, "{reply}");
    assert_eq!(reply["error"]["code"], code.0, "{reply}");
    assert!(reply["error"]["message"].as_str().unwrap().contains(cause), "{reply}");
}
