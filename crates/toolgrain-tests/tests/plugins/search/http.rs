//! Challenges and mirrored headers.

use axum::body::Body;
use http::{HeaderMap, Request};
use http_body_util::BodyExt;
use serde_json::{Value, json};
use toolgrain_core::{Args, ErrorCode, Revision, ServerBuilder, Tool};
use toolgrain_http::HttpHandler;
use toolgrain_tests::direct::call_request;

use super::support::*;

fn handler(server: ServerBuilder) -> HttpHandler {
    HttpHandler::builder(server.build().unwrap()).build().unwrap()
}

async fn post(
    mcp: &HttpHandler,
    tool: &str,
    arguments: Value,
    headers: &[(&str, &str)],
) -> (u16, HeaderMap, Value) {
    let mut request = Request::post("/mcp")
        .header("host", "localhost")
        .header("content-type", "application/json")
        .header("accept", "application/json, text/event-stream")
        .header("mcp-protocol-version", Revision::LATEST.as_str())
        .header("mcp-method", "tools/call");
    for (name, value) in headers {
        request = request.header(*name, *value);
    }
    let body = Body::from(call_request(Revision::LATEST, tool, arguments).to_string());
    let (head, body) = mcp.handle(request.body(body).unwrap()).await.into_parts();
    let body = body.collect().await.unwrap().to_bytes();
    (head.status.as_u16(), head.headers, serde_json::from_slice(&body).unwrap())
}

#[tokio::test]
async fn a_missing_scope_gets_the_real_tools_challenge() {
    let group = tracker().tool(named("purge").required_scopes(["admin"]));
    let mcp = handler(searching(group).auth(auth()));
    let send = async |tool, arguments, token| {
        post(&mcp, tool, arguments, &[("mcp-name", tool), ("authorization", token)]).await
    };
    let purge = json!({ "name": "purge" });
    let refused = send(CHANGE, purge.clone(), "Bearer read").await;
    let challenge = refused.1["www-authenticate"].to_str().unwrap();
    assert_eq!(refused.0, 403);
    assert!(challenge.contains("insufficient_scope") && challenge.contains("admin"), "{challenge}");
    assert_eq!(refused, send("purge", json!({}), "Bearer read").await);

    let (_, _, reply) = send(CHANGE, purge, "Bearer admin").await;
    assert_eq!(reply["result"]["content"][0]["text"], "purge");
}

#[tokio::test]
async fn headers_must_agree_with_what_the_client_sent() {
    let region = json!({ "type": "string", "x-mcp-header": "Region" });
    let schema = json!({ "type": "object", "properties": { "region": region } });
    let deploy = Tool::dynamic("deploy", schema, |_: Args<Value>| async { "Deployed." });
    let mcp = handler(searching(group_of([deploy])));
    let sent = json!({ "name": "deploy", "arguments": { "region": "eu" } });
    for (headers, runs) in [
        (&[("mcp-name", CHANGE)][..], true),
        (&[("mcp-name", CHANGE), ("mcp-param-region", "eu")], true),
        (&[("mcp-name", CHANGE), ("mcp-param-region", "us")], false),
        (&[("mcp-name", "deploy")], false),
    ] {
        let (_, _, reply) = post(&mcp, CHANGE, sent.clone(), headers).await;
        match runs {
            true => assert_eq!(reply["result"]["content"][0]["text"], "Deployed.", "{reply}"),
            false => assert_eq!(reply["error"]["code"], ErrorCode::HEADER_MISMATCH.0, "{reply}"),
        }
    }
}
