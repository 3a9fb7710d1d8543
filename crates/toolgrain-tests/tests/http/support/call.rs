//! Requests: a correct one, and ways to alter it.

use bytes::Bytes;
use http::{HeaderValue, Method, Request};
use http_body_util::Full;
use serde_json::{Value, json};
use toolgrain_core::Revision;
use toolgrain_tests::direct;

use super::{NEW, PATH};

#[derive(Clone, Debug)]
pub(crate) struct Call(pub(super) Request<Bytes>);

impl Call {
    /// A POST with no `Mcp-*` header.
    pub(crate) fn plain(body: impl ToString) -> Self {
        let request = Request::post(PATH)
            .header("host", "localhost")
            .header("content-type", "application/json")
            .header("accept", "application/json, text/event-stream");
        Self(request.body(body.to_string().into()).unwrap())
    }

    /// A request with the headers that `revision` asks for.
    pub(crate) fn request(revision: Revision, method: &str, params: Value) -> Self {
        let call = Self::plain(direct::request(revision, method, params.clone()))
            .with("mcp-protocol-version", revision.as_str());
        match params["name"].as_str().or(params["uri"].as_str()) {
            _ if revision.has_handshake() => call,
            Some(name) => call.with("mcp-method", method).with("mcp-name", name),
            None => call.with("mcp-method", method),
        }
    }

    pub(crate) fn tool(revision: Revision, name: &str, arguments: Value) -> Self {
        Self::request(revision, "tools/call", json!({ "name": name, "arguments": arguments }))
    }

    /// A call, in the newest revision, of a tool with no arguments.
    pub(crate) fn named(name: &str) -> Self {
        Self::tool(NEW, name, json!({}))
    }

    pub(crate) fn echo(text: &str) -> Self {
        Self::tool(NEW, "echo", json!({ "text": text }))
    }

    /// Its reply is more than the sockets' buffers take.
    pub(crate) fn large_reply() -> Self {
        Self::tool(NEW, "echo", json!({ "text": "a".repeat(1024), "times": 16 << 10 }))
    }

    /// A call with a progress token.
    pub(crate) fn watched(revision: Revision, name: &str) -> Self {
        let params = json!({ "name": name, "_meta": { "progressToken": "p" } });
        Self::request(revision, "tools/call", params)
    }

    /// A batch that calls each tool, with its index as the id.
    pub(crate) fn batch(tools: &[&str]) -> Self {
        let calls = tools.iter().enumerate().map(|(id, tool)| {
            let mut call = direct::call_request(Revision::V2025_03_26, tool, json!({}));
            call["id"] = id.into();
            call
        });
        Self::plain(calls.collect::<Value>())
    }

    pub(crate) fn get(path: &str) -> Self {
        Self::plain("").method(Method::GET).at(path).without("content-type")
    }

    pub(crate) fn with(self, name: &'static str, value: impl AsRef<[u8]>) -> Self {
        self.without(name).and(name, value)
    }

    /// Adds a header, beside any of the same name.
    pub(crate) fn and(mut self, name: &'static str, value: impl AsRef<[u8]>) -> Self {
        self.0.headers_mut().append(name, HeaderValue::from_bytes(value.as_ref()).unwrap());
        self
    }

    pub(crate) fn without(mut self, name: &str) -> Self {
        self.0.headers_mut().remove(name);
        self
    }

    pub(crate) fn token(self, token: &str) -> Self {
        self.with("authorization", format!("Bearer {token}"))
    }

    pub(crate) fn method(mut self, method: Method) -> Self {
        *self.0.method_mut() = method;
        self
    }

    pub(crate) fn at(mut self, uri: &str) -> Self {
        *self.0.uri_mut() = uri.parse().unwrap();
        self
    }

    pub(crate) fn body(mut self, body: impl ToString) -> Self {
        *self.0.body_mut() = body.to_string().into();
        self
    }

    /// Pads the body with spaces to `length` bytes.
    pub(crate) fn padded(mut self, length: usize) -> Self {
        let mut body = self.bytes().to_vec();
        assert!(body.len() <= length);
        body.resize(length, b' ');
        *self.0.body_mut() = body.into();
        self
    }

    pub(crate) fn bytes(&self) -> Bytes {
        self.0.body().clone()
    }

    pub(crate) fn into_request(self) -> Request<Full<Bytes>> {
        self.0.map(Full::new)
    }

    /// The head and the body as HTTP/1.1 writes them.
    pub(crate) fn whole(&self) -> Vec<u8> {
        [self.head().as_bytes(), &self.bytes()].concat()
    }

    /// The head as HTTP/1.1 writes it.
    pub(crate) fn head(&self) -> String {
        let mut head = format!("{} {} HTTP/1.1\r\n", self.0.method(), self.0.uri());
        for (name, value) in self.0.headers() {
            head += &format!("{name}: {}\r\n", value.to_str().unwrap());
        }
        head + &format!("content-length: {}\r\n\r\n", self.0.body().len())
    }
}
