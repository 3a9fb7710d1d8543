//! Sending JSON straight to [`Server::handle`], for tests that look at the wire.

use std::sync::Arc;

use bytes::Bytes;
use parking_lot::Mutex;
use serde_json::{Value, json};
use toolgrain_core::{
    ErrorReport, HandleOptions, Message, Response, Revision, Server, ToolErrorKind,
};

/// A request with the id 1, and with the `_meta` that `revision` requires. Capabilities that
/// `params` already declares are kept.
pub fn request(revision: Revision, method: &str, mut params: Value) -> Value {
    if !revision.has_handshake() {
        let meta = &mut params["_meta"];
        meta["io.modelcontextprotocol/protocolVersion"] = revision.as_str().into();
        let capabilities = &mut meta["io.modelcontextprotocol/clientCapabilities"];
        if capabilities.is_null() {
            *capabilities = json!({});
        }
    }
    json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params })
}

/// A `tools/call` [`request`].
pub fn call_request(revision: Revision, tool: &str, arguments: Value) -> Value {
    request(revision, "tools/call", json!({ "name": tool, "arguments": arguments }))
}

/// Does what a transport does with `bytes`, and gives the response's text, if there is one.
pub async fn exchange_bytes(
    server: &Server,
    bytes: impl Into<Bytes>,
    options: HandleOptions,
) -> Option<Bytes> {
    let response = match Message::parse(bytes) {
        Ok(message) => server.handle(message, options).await,
        Err(error) => Some(error.into()),
    };
    response.map(Response::into_bytes)
}

/// As [`exchange_bytes`], with the response parsed.
pub async fn exchange(
    server: &Server,
    bytes: impl Into<Bytes>,
    options: HandleOptions,
) -> Option<Value> {
    let response = exchange_bytes(server, bytes, options).await?;
    Some(serde_json::from_slice(&response).expect("a response is JSON"))
}

/// Sends a [`request`] in `revision`, and gives the whole response.
pub async fn send(server: &Server, revision: Revision, method: &str, params: Value) -> Value {
    let request = request(revision, method, params).to_string();
    let response = exchange(server, request, HandleOptions::new().revision(revision)).await;
    response.expect("a request is answered")
}

/// As [`send`], but gives only the `result`, and panics at an `error`.
pub async fn result(server: &Server, revision: Revision, method: &str, params: Value) -> Value {
    let mut response = send(server, revision, method, params).await;
    assert!(response["result"].is_object(), "{method} in {revision} gave {response}");
    response["result"].take()
}

/// What `on_error` was told, once.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Report {
    /// The kind of failure.
    pub kind: ToolErrorKind,
    /// The report as it displays.
    pub text: String,
}

/// Collects reports: `builder.on_error(reports.sink())`.
#[derive(Clone, Debug, Default)]
pub struct Reports(Arc<Mutex<Vec<Report>>>);

impl Reports {
    /// The callback for `on_error`.
    pub fn sink(&self) -> impl Fn(&ErrorReport) + Send + Sync + use<> {
        let reports = self.0.clone();
        move |report| reports.lock().push(Report { kind: report.kind(), text: report.to_string() })
    }

    /// Removes and gives the reports so far.
    pub fn take(&self) -> Vec<Report> {
        std::mem::take(&mut self.0.lock())
    }

    /// Removes and gives the only report; panics unless there is exactly one.
    #[track_caller]
    pub fn take_one(&self) -> Report {
        let mut reports = self.take();
        assert_eq!(reports.len(), 1, "{reports:?}");
        reports.remove(0)
    }
}
