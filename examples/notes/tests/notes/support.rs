//! A server with made-up tokens, and an HTTP client.

use axum::{
    body::{Body, to_bytes},
    http::{Method, Request, Response, request::Builder},
};
use hyper_util::{client::legacy::Client, rt::TokioExecutor};
use notes::Store;
use serde_json::{Value, json};
use toolgrain_core::{Auth, Identity, VerifyError, verifier_fn};

pub fn store() -> Store {
    Store::open(":memory:").unwrap()
}

/// A token is a user's name and their scopes, with `+` between them.
pub fn auth() -> Option<Auth> {
    let verifier = verifier_fn(|token: String| async move {
        match token.split('+').collect::<Vec<_>>()[..] {
            ["forged", ..] | [] => Err(VerifyError::Invalid("it is forged")),
            ["outage", ..] => Err(VerifyError::Unavailable("the provider is down".into())),
            [user, ref scopes @ ..] => Ok(Identity::new(user).with_scopes(scopes.iter().copied())),
        }
    });
    Some(Auth::new("http://localhost/mcp", verifier))
}

/// Sends real requests, each with the same headers.
#[derive(Clone)]
pub struct Caller {
    origin: String,
    headers: Vec<(&'static str, String)>,
}

impl Caller {
    pub fn new(origin: impl Into<String>) -> Self {
        Self { origin: origin.into(), headers: Vec::new() }
    }

    pub fn with(&self, name: &'static str, value: &str) -> Self {
        let mut caller = self.clone();
        caller.headers.push((name, value.to_owned()));
        caller
    }

    pub fn token(&self, token: &str) -> Self {
        self.with("authorization", &format!("Bearer {token}"))
    }

    pub async fn get(&self, path: &str) -> Response<String> {
        self.send(Method::GET, path, String::new()).await
    }

    pub async fn delete(&self, path: &str) -> Response<String> {
        self.send(Method::DELETE, path, String::new()).await
    }

    pub async fn post(&self, path: &str, body: Value) -> Response<String> {
        self.send(Method::POST, path, body.to_string()).await
    }

    pub async fn call(&self, tool: &str, arguments: Value) -> Response<String> {
        let params = json!({ "name": tool, "arguments": arguments });
        let message =
            json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params });
        self.with("mcp-protocol-version", "2025-11-25").post("/mcp", message).await
    }

    async fn send(&self, method: Method, path: &str, body: String) -> Response<String> {
        let request = Request::builder()
            .method(method)
            .uri(format!("{}{path}", self.origin))
            .header("content-type", "application/json");
        let add = |request: Builder, (name, value): &(&str, String)| request.header(*name, value);
        let request = self.headers.iter().fold(request, add).body(body).unwrap();

        let client = Client::builder(TokioExecutor::new()).build_http();
        let (head, body) = client.request(request).await.unwrap().into_parts();
        let body = to_bytes(Body::new(body), usize::MAX).await.unwrap();
        Response::from_parts(head, String::from_utf8(body.into()).unwrap())
    }
}

pub fn json_of(response: Response<String>) -> Value {
    assert!(response.status().is_success(), "{response:?}");
    serde_json::from_str(response.body()).unwrap()
}

/// The titles in the result of a search.
pub fn titles(found: &Value) -> Vec<&str> {
    found["notes"].as_array().unwrap().iter().map(|note| note["title"].as_str().unwrap()).collect()
}
