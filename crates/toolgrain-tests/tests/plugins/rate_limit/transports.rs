//! The limit over HTTP and over a message connection.

use std::net::SocketAddr;

use axum::{body::Body, extract::ConnectInfo};
use http::{HeaderMap, Request, StatusCode};
use http_body_util::BodyExt;
use serde_json::{Value, json};
use toolgrain_core::{ErrorCode, Revision};
use toolgrain_http::HttpHandler;
use toolgrain_plugins::RateLimit;
use toolgrain_tests::direct::{call_request, request};
use toolgrain_transport::{connect, memory};

use super::support::*;

const BATCHING: Revision = Revision::V2025_03_26;

fn handler(limit: RateLimit) -> HttpHandler {
    HttpHandler::builder(open(limit).build().unwrap()).build().unwrap()
}

fn post(revision: Revision, message: &Value) -> Request<Body> {
    let mut request = Request::post("/mcp")
        .header("host", "localhost")
        .header("content-type", "application/json")
        .header("accept", "application/json, text/event-stream")
        .header("mcp-protocol-version", revision.as_str());
    if !revision.has_handshake() {
        request = request.header("mcp-method", "tools/call").header("mcp-name", "now");
    }
    request.body(message.to_string().into()).unwrap()
}

async fn answer(mcp: &HttpHandler, request: Request<Body>) -> (StatusCode, HeaderMap, Value) {
    let (head, body) = mcp.handle(request).await.into_parts();
    let body = body.collect().await.unwrap().to_bytes();
    (head.status, head.headers, serde_json::from_slice(&body).unwrap())
}

fn call(revision: Revision, id: u64) -> Value {
    let mut call = call_request(revision, "now", json!({}));
    call["id"] = id.into();
    call
}

/// A notification, and five calls.
fn batch() -> Value {
    let notification = json!({ "jsonrpc": "2.0", "method": "notifications/initialized" });
    [notification].into_iter().chain((10..15).map(|id| call(BATCHING, id))).collect()
}

/// How many members ran, and how many were rate-limited.
fn tally(replies: &Value) -> (usize, usize) {
    let replies = replies.as_array().unwrap().iter();
    let ran = replies.clone().filter(|it| it["result"]["content"][0]["text"] == "noon");
    (ran.count(), replies.filter(|it| it["error"]["code"] == ErrorCode::RATE_LIMITED.0).count())
}

#[tokio::test(start_paused = true)]
async fn http_refuses_with_429_and_retry_after() {
    for revision in [BATCHING, Revision::V2025_11_25, Revision::LATEST] {
        for wants_progress in [false, true] {
            let (mcp, mut call) = (handler(RateLimit::per_minute(1)), call(revision, 7));
            assert_eq!(answer(&mcp, post(revision, &call)).await.0, 200);
            tokio::time::advance(SECOND * 37 / 2).await;

            if wants_progress {
                call["params"]["_meta"]["progressToken"] = 1.into();
            }
            let (status, headers, reply) = answer(&mcp, post(revision, &call)).await;
            assert_eq!(status, 429, "{reply}");
            assert_eq!(headers["retry-after"], "42");
            assert_eq!(reply["id"], 7);
            assert_eq!(reply["error"]["data"]["retryAfterMs"], 41_500);
        }
    }
}

#[tokio::test]
async fn only_a_key_tells_anonymous_http_callers_apart() {
    let by_peer = RateLimit::per_hour(1).key("address", |request| {
        Some(request.extensions.get::<ConnectInfo<SocketAddr>>()?.ip().to_string())
    });
    for (limit, expected) in [(RateLimit::per_hour(1), [200, 429, 429]), (by_peer, [200, 429, 200])]
    {
        let mcp = handler(limit);
        for ((peer, claimed), expected) in [(1, "a"), (1, "b"), (2, "c")].into_iter().zip(expected)
        {
            let mut request = post(BATCHING, &call(BATCHING, 1));
            request.extensions_mut().insert(ConnectInfo(SocketAddr::from(([127, 0, 0, peer], 1))));
            request.headers_mut().insert("x-forwarded-for", claimed.parse().unwrap());
            assert_eq!(answer(&mcp, request).await.0, expected);
        }
    }
}

#[tokio::test]
async fn each_request_of_an_http_batch_counts() {
    let mcp = handler(RateLimit::per_hour(3));
    for expected in [(3, 2), (0, 5)] {
        let (status, _, replies) = answer(&mcp, post(BATCHING, &batch())).await;
        assert_eq!((status, tally(&replies)), (StatusCode::OK, expected));
    }
}

#[tokio::test(start_paused = true)]
async fn a_connection_is_limited_and_stays_open() {
    let (transport, mut client) = memory::pair();
    let server = open(RateLimit::per_minute(4)).build().unwrap();
    let _connection = connect(server, transport).await.unwrap();
    let mut exchange = async |message: Value| -> Value {
        client.send(message.to_string()).await.unwrap();
        serde_json::from_slice(&client.receive().await.unwrap()).unwrap()
    };
    let handshake = json!({
        "protocolVersion": BATCHING.as_str(),
        "capabilities": {},
        "clientInfo": { "name": "test", "version": "1" },
    });
    assert!(exchange(request(BATCHING, "initialize", handshake)).await["result"].is_object());
    assert_eq!(tally(&exchange(batch()).await), (3, 2));

    let refused = exchange(request(BATCHING, "ping", json!({}))).await;
    assert_eq!(refused["error"]["data"]["retryAfterMs"], 60_000, "{refused}");
    tokio::time::advance(MINUTE).await;
    assert_eq!(tally(&exchange(batch()).await), (4, 1));
}
