//! What the fuzz targets share. Each reaches its parser through the public API.

use std::sync::LazyLock;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::runtime::{Builder, Runtime};
use toolgrain_core::{Args, HandleOptions, Message, Response, Server, ServerBuilder, Tool};

pub const REVISION: &str = "2026-07-28";

#[derive(Deserialize, JsonSchema)]
struct Search {
    #[schemars(extend("x-mcp-header" = "Region"))]
    region: Option<String>,
    limit: Option<u8>,
    #[serde(default)]
    tags: Vec<Tag>,
}

#[derive(Deserialize, JsonSchema)]
struct Tag {
    exact: bool,
}

/// A server with the tool `search`.
pub fn builder() -> ServerBuilder {
    let search = |Args(search): Args<Search>| async move {
        let exact = search.tags.iter().filter(|tag| tag.exact).count();
        format!("{:?} {:?} {exact}", search.region, search.limit)
    };
    Server::builder("fuzz", "1.0.0")
        .tool(Tool::new("search", search))
        .on_error(|error| panic!("{error}"))
}

pub fn block_on<T>(future: impl Future<Output = T>) -> T {
    static RUNTIME: LazyLock<Runtime> =
        LazyLock::new(|| Builder::new_current_thread().enable_time().build().unwrap());
    RUNTIME.block_on(future)
}

/// A request in the newest revision, from a client that takes forms.
pub fn request(method: &str, mut params: Value) -> Value {
    params["_meta"] = json!({
        "io.modelcontextprotocol/protocolVersion": REVISION,
        "io.modelcontextprotocol/clientCapabilities": { "elicitation": {} },
    });
    json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params })
}

/// The response to `bytes`, checked to be one line of valid JSON-RPC.
pub fn exchange(server: &Server, bytes: Vec<u8>) -> Option<Value> {
    let response = match Message::parse(bytes) {
        Ok(message) => block_on(server.handle(message, HandleOptions::new()))?,
        Err(error) => Response::from(error),
    };
    let bytes = response.into_bytes();
    assert!(!bytes.contains(&b'\n') && !bytes.contains(&b'\r'));
    let reply: Value = serde_json::from_slice(&bytes).unwrap();
    for response in reply.as_array().map_or(std::slice::from_ref(&reply), Vec::as_slice) {
        assert_eq!(response["jsonrpc"], "2.0");
        assert_ne!(response["result"].is_object(), response["error"]["code"].is_i64());
    }
    Some(reply)
}

pub fn send(server: &Server, method: &str, params: Value) -> Value {
    exchange(server, request(method, params).to_string().into()).unwrap()
}
