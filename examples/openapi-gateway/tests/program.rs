//! The program, in front of a real API on loopback.

use std::process::Stdio;

use axum::{Router, extract::Request};
use serde_json::{Map, Value, json};
use tempfile::NamedTempFile;
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader},
    net::TcpListener,
    process::Command,
};

/// It has a GET and a DELETE for each of `count` paths, and the first two paths are tagged.
fn document(count: usize) -> NamedTempFile {
    let item = |at| {
        let operation = |verb| json!({ "operationId": format!("{verb}_{at}"), "tags": [format!("t{}", at / 2)] });
        (format!("/{at}"), json!({ "get": operation("get"), "delete": operation("delete") }))
    };
    let mut paths: Map<_, _> = (0..count).map(item).collect();
    paths.insert("/broken".into(), json!({ "get": { "parameters": [{ "$ref": "#/lost" }] } }));
    let file = NamedTempFile::new().unwrap();
    serde_json::to_writer(&file, &json!({ "openapi": "3.1.0", "paths": paths })).unwrap();
    file
}

async fn gateway(document: &NamedTempFile) -> Command {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_openapi-gateway"));
    command.arg(document.path()).arg(format!("http://{}/v1", listener.local_addr().unwrap()));
    command.env("API_HEADER", "X-Key: Key open-sesame").kill_on_drop(true);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let echo = async |request: Request| {
        let key = &request.headers()["x-key"];
        format!("{} {key:?} {}", request.uri(), key == "Key open-sesame")
    };
    tokio::spawn(axum::serve(listener, Router::new().fallback(echo)).into_future());
    command
}

/// The result of one request on stdio, and what the program printed.
async fn on_stdio(count: usize, options: &[&str], method: &str, params: Value) -> (Value, String) {
    let document = document(count);
    let mut child = gateway(&document).await.arg("--stdio").args(options).spawn().unwrap();
    let request = json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params });
    // A program that refuses its options has gone by now.
    _ = child.stdin.take().unwrap().write_all(format!("{request}\n").as_bytes()).await;
    let output = child.wait_with_output().await.unwrap();
    let mut response: Value = serde_json::from_slice(&output.stdout).unwrap_or_default();
    assert_eq!(output.status.success(), response.is_object());
    (response["result"].take(), String::from_utf8(output.stderr).unwrap())
}

async fn names(count: usize, options: &[&str]) -> Vec<String> {
    let (list, _) = on_stdio(count, options, "tools/list", json!({})).await;
    list["tools"].as_array().unwrap().iter().map(|it| it["name"].as_str().unwrap().into()).collect()
}

#[tokio::test]
async fn it_exposes_only_get_unless_told_otherwise() {
    assert_eq!(names(2, &[]).await, ["get_0", "get_1"]);
    assert_eq!(names(3, &["--all", "--tag", "t1"]).await, ["delete_2", "get_2"]);
}

#[tokio::test]
async fn more_than_forty_tools_are_behind_a_search() {
    assert_eq!(names(40, &[]).await.len(), 40);
    assert_eq!(names(41, &[]).await, ["call_read_only_tool", "describe_tool", "search_tools"]);
    assert_eq!(names(41, &["--no-search"]).await.len(), 41);
}

#[tokio::test]
async fn only_the_api_sees_the_key() {
    let (result, report) = on_stdio(1, &[], "tools/call", json!({ "name": "get_0" })).await;
    assert_eq!(result["content"][0]["text"], r#"/v1/0 "Key REDACTED" true"#);
    assert!(report.contains("  get_0\n") && report.contains("GET /broken: the reference #/lost"));
    assert!(!report.contains("sesame"), "{report}");
}

#[tokio::test]
async fn an_unknown_tag_is_an_error_that_names_the_known_ones() {
    let (_, report) = on_stdio(1, &["--tag", "T0"], "tools/list", json!({})).await;
    assert!(report.contains(r#"no operation has the tag "T0"; the tags are {"t0"}"#), "{report}");
}

#[tokio::test]
async fn over_http_it_prints_its_address() {
    let document = document(1);
    let mut child = gateway(&document).await.arg("127.0.0.1:0").spawn().unwrap();
    let line =
        BufReader::new(child.stdout.take().unwrap()).lines().next_line().await.unwrap().unwrap();
    let address = line.strip_prefix("Listening on http://").and_then(|it| it.strip_suffix("/mcp"));
    tokio::net::TcpStream::connect(address.unwrap()).await.unwrap();
}
