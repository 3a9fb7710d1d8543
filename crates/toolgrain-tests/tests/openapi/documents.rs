//! Reading documents as they are really written and saved.

use serde_json::{Value, json};
use toolgrain_core::{Server, testing::Client};
use toolgrain_openapi::Api;

use crate::support::*;

const YAML: &str = "
openapi: 3.0.3
servers:
  - url: '{scheme}://example.com/{version}/'
    variables: { scheme: { default: https }, version: { default: v2 } }
x-odd: { null: -9223372036854776000, most: .inf }
x-shared: &limit { name: limit, in: query, schema: { type: integer } }
paths:
  x-note: not a path
  /lights/{id}:
    parameters: [{ name: id, in: path, schema: { type: integer } }, *limit]
    get:
      operationId: op
      summary: Éclairage
      parameters:
        - { <<: *limit, description: Its own }
        - { name: on, in: query, schema: { type: string, enum: [yes, no, 15, 010] } }
        - { name: v, in: query, schema: { type: string, enum: [1.10], default: 1.10 } }
      responses: { 200: { description: Fine } }
---
";

fn error(text: impl AsRef<[u8]>) -> String {
    Api::parse(text).unwrap_err().to_string()
}

fn reasons(document: &Value) -> Vec<String> {
    let tools = all_of(document).tools().unwrap();
    tools.skipped().iter().map(ToString::to_string).collect()
}

#[tokio::test]
async fn yaml_is_read_however_it_was_saved() {
    let utf16 = format!("\u{feff}{YAML}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let windows = format!("\u{feff}{}", YAML.replace('\n', "\r\n")).into_bytes();
    for bytes in [YAML.as_bytes().to_vec(), windows, utf16] {
        let api = || Api::parse(&bytes).unwrap().select(|_| true);
        assert_eq!(api().tools().unwrap().base_path(), "/v2");
        let bridge = Bridge::new(api());
        let tool = &bridge.tools().await[0];
        let fields = &tool["inputSchema"]["properties"];
        assert_eq!(tool["description"], "Éclairage");
        assert_eq!(fields["limit"]["description"], "Its own");
        assert_eq!(fields["on"]["enum"], json!(["yes", "no", "15", "010"]));
        assert_eq!(fields["v"], json!({ "type": "string" }));
        assert_eq!(bridge.target(json!({ "id": 7, "on": "no" })).await, "/lights/7?on=no");
    }
}

#[test]
fn what_is_not_openapi_3_is_named() {
    assert!(error(r#"{"swagger":"2.0","paths":{}}"#).contains("Swagger 2.0"));
    assert!(error("swagger: 2.0").contains("Swagger 2.0"));
    assert!(error("openapi: 4.0.0").contains("4.0.0"));
    assert!(error(r#"{"paths":{}}"#).contains("no `openapi` member"));
    assert!(error("{\n\"openapi\": \"3.0.0\",}").contains("line 2"));
    assert!(error("openapi: [3").contains("not valid YAML"));
    assert!(error("<html>").contains("not OpenAPI"));
    assert!(error(b"openapi: 3.0.0\ninfo: {title: caf\xe9}").contains("not UTF-8"));
    assert!(Api::new(&YAML).unwrap_err().to_string().contains("Api::parse"));
}

#[test]
fn aliases_that_multiply_are_refused() {
    let level = |n| format!("l{n}: &l{n} [{}]\n", vec![format!("*l{}", n - 1); 9].join(","));
    let text = format!("openapi: 3.0.0\nl0: &l0 x\n{}", (1..12).map(level).collect::<String>());
    assert!(error(text).contains("YAML"));
}

#[test]
fn an_operation_that_cannot_be_served_leaves_the_others() {
    let posting =
        |schema| json!({ "post": { "requestBody": body_of("application/json", schema) } });
    let with = |parameter| json!({ "get": { "parameters": [parameter] } });
    let paths = json!({
        "/a": posting(json!({ "$ref": "file:///etc/hostname#/a" })),
        "/b": posting(named("Loop")),
        "/c": posting(named("Outer")),
        "/d": with(json!({ "$ref": "#/paths/~1d/get/parameters/0" })),
        "/e": with(json!({ "name": "x", "in": "body" })),
        "/f": with(json!({ "name": "x", "in": "header", "style": "matrix" })),
        "/g/{open": { "get": {} },
        "/h": { "trace": {}, "get": {} },
        "/i": { "$ref": "other.yaml" },
    });
    let schemas = json!({
        "Loop": object(json!({ "outer": named("Outer"), "lost": named("Lost") })),
        "Outer": object(json!({ "inner": named("Loop") })),
    });
    let document = document(paths, schemas);
    let expected = [
        "other.yaml",
        "file:///",
        "Lost points to nothing",
        "Lost",
        "loop",
        "`x`",
        "matrix",
        "braces",
        "TRACE",
    ];
    let reasons = reasons(&document);
    assert_eq!(reasons.len(), expected.len(), "{reasons:?}");
    for (reason, expected) in reasons.iter().zip(expected) {
        assert!(reason.contains(expected), "{reason}");
    }
    assert_eq!(all_of(&document).tools().unwrap().served()[0].operation, "GET /h");
}

#[tokio::test]
async fn a_reference_can_point_anywhere_in_the_document() {
    let id = json!({ "name": "id", "in": "query", "schema": { "type": "integer" } });
    let paths = json!({
        "/a/{x}": { "get": { "parameters": [id] } },
        "/b": { "get": { "operationId": "op", "parameters": [{ "$ref": "#/paths/~1a~1%7Bx%7D/get/parameters/0" }] } },
    });
    let bridge = Bridge::new(all_of(&document(paths, json!({}))));
    assert_eq!(bridge.target(json!({ "id": 1 })).await, "/b?id=1");
}

#[tokio::test]
async fn an_operation_may_have_a_server_of_its_own() {
    let at = |url| json!({ "get": { "servers": [{ "url": url }] } });
    let paths =
        json!({ "/a": { "get": {} }, "/b": at("/v2"), "/c": at("https://files.example.com/v1") });
    let mut document = document(paths, json!({}));
    document["servers"] = json!([{ "url": "https://example.com/v1" }]);
    let skipped = |url| {
        let tools = all_of(&document).remote_tools(url).unwrap();
        tools.skipped().iter().map(|it| it.operation.clone()).collect::<Vec<_>>()
    };
    assert_eq!(skipped("https://example.com/v1"), ["GET /c"]);
    assert_eq!(skipped("https://files.example.com/v1"), ["GET /a"]);

    let echo = axum::Router::new().fallback(async |uri: http::Uri| uri.path().to_owned());
    for (base, a, b) in [("/x/v1", "/x/v1/a", "/x/v2/b"), ("/x", "/x/a", "/x/v2/b")] {
        let tools = all_of(&document).remote(&format!("http://proxy{base}"), echo.clone()).unwrap();
        let client = Client::new(Server::builder("bridge", "1").group(tools).build().unwrap());
        for (tool, path) in [("get_a", a), ("get_b", b), ("get_c", &format!("{base}/c"))] {
            assert_eq!(client.call(tool, json!({})).await.unwrap().text(), path);
        }
    }
}
