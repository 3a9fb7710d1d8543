//! With any value in one header, a call runs only if that value still means the same.
#![no_main]

use std::sync::LazyLock;

use http::{HeaderValue, Request};
use libfuzzer_sys::fuzz_target;
use serde_json::json;
use toolgrain_core::{Auth, Identity, VerifyError, verifier_fn};
use toolgrain_fuzz::{REVISION, block_on, builder, request};
use toolgrain_http::HttpHandler;

static MCP: LazyLock<HttpHandler> = LazyLock::new(|| {
    let verifier = verifier_fn(|token| async move {
        (token == "key").then(|| Identity::new("user")).ok_or(VerifyError::Invalid("unknown"))
    });
    let server = builder().auth(Auth::new("http://localhost/mcp", verifier)).build().unwrap();
    HttpHandler::builder(server).build().unwrap()
});

const HEADERS: [(&str, &str); 7] = [
    ("accept", "application/json"),
    ("content-type", "application/json"),
    ("authorization", "Bearer key"),
    ("mcp-protocol-version", REVISION),
    ("mcp-method", "tools/call"),
    ("mcp-name", "search"),
    ("mcp-param-region", "eu"),
];

fuzz_target!(|input: (u8, &[u8])| {
    let (name, clean) = HEADERS[usize::from(input.0) % HEADERS.len()];
    let Ok(value) = HeaderValue::from_bytes(input.1) else { return };
    let call = request("tools/call", json!({ "name": "search", "arguments": { "region": "eu" } }));
    let post = Request::post("http://localhost/mcp");
    let post = HEADERS.iter().fold(post, |post, (name, value)| post.header(*name, *value));
    let mut post = post.body(call.to_string()).unwrap();
    post.headers_mut().insert(name, value);

    let status = block_on(MCP.handle(post)).status();
    let sent = String::from_utf8_lossy(input.1);
    let (sent, lower) = (sent.trim(), sent.trim().to_ascii_lowercase());
    if !status.is_success() {
        return assert!(status.is_client_error() && sent != clean);
    }
    let encoded = format!("=?base64?{}?=", base64_simd::STANDARD.encode_to_string(clean));
    assert!(match name {
        "accept" => lower.contains(clean) || lower.contains("/*") || !lower.contains('/'),
        "content-type" => lower.starts_with(clean),
        "authorization" => lower.split_whitespace().eq(["bearer", "key"]) && sent.ends_with("key"),
        _ => sent == clean || sent == encoded,
    });
});
