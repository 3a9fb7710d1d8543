//! The floor: a bare axum handler that returns a constant.

use axum::http::{HeaderValue, header::CONTENT_TYPE};
use axum::{Router, routing::post};
use workload::serve;

const REPLY: &str = r#"{"jsonrpc":"2.0","id":1000000000,"result":{"content":[{"type":"text","text":"Hello, Ada!"}]}}"#;

fn main() -> anyhow::Result<()> {
    let constant = async || ([(CONTENT_TYPE, HeaderValue::from_static("application/json"))], REPLY);
    serve::main(async |_, _| {
        serve::router("/mcp", Router::new().route("/mcp", post(constant))).await
    })
}
