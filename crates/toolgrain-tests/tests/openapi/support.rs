//! Small documents, and an API that remembers its requests.

use std::{convert::Infallible, sync::Arc};

use axum::{body::to_bytes, response::Response};
use bytes::Bytes;
use http::Request;
use parking_lot::Mutex;
use serde_json::{Value, json};
use toolgrain_core::{
    Server,
    testing::{Client, Reply},
};
use toolgrain_openapi::{Api, Body};
use toolgrain_tests::direct::Reports;
use tower::service_fn;

pub(crate) const BASE_URL: &str = "https://api.example.com";

pub(crate) fn document(paths: Value, schemas: Value) -> Value {
    json!({ "openapi": "3.0.3", "paths": paths, "components": { "schemas": schemas } })
}

pub(crate) fn all_of(document: &Value) -> Api {
    Api::new(document).unwrap().select(|_| true)
}

/// One operation, whose tool is `op`.
pub(crate) fn operation(method: &str, path: &str, mut operation: Value) -> Api {
    operation["operationId"] = "op".into();
    all_of(&document(json!({ path: { method: operation } }), json!({})))
}

pub(crate) fn body_of(media_type: &str, schema: Value) -> Value {
    json!({ "required": true, "content": { media_type: { "schema": schema } } })
}

/// `POST /`, whose tool `op` has a JSON body.
pub(crate) fn posting(schema: Value, schemas: Value) -> Api {
    let post = json!({ "operationId": "op", "requestBody": body_of("application/json", schema) });
    all_of(&document(json!({ "/": { "post": post } }), schemas))
}

pub(crate) fn named(name: &str) -> Value {
    json!({ "$ref": format!("#/components/schemas/{name}") })
}

pub(crate) fn object(properties: Value) -> Value {
    json!({ "type": "object", "properties": properties })
}

/// A server whose tools call a remote API.
pub(crate) struct Bridge {
    pub(crate) client: Client,
    pub(crate) reports: Reports,
    requests: Arc<Mutex<Vec<Request<Bytes>>>>,
}

impl Bridge {
    pub(crate) fn new(api: Api) -> Self {
        Self::answering(api, || Response::new("done".into()))
    }

    pub(crate) fn answering(
        api: Api,
        answer: impl Fn() -> Response + Clone + Send + Sync + 'static,
    ) -> Self {
        let (requests, reports) = (Arc::<Mutex<Vec<_>>>::default(), Reports::default());
        let seen = requests.clone();
        let service = service_fn(move |request: Request<Body>| {
            let (seen, answer) = (seen.clone(), answer.clone());
            async move {
                let (head, body) = request.into_parts();
                let body = to_bytes(body, usize::MAX).await.unwrap();
                seen.lock().push(Request::from_parts(head, body));
                Ok::<_, Infallible>(answer())
            }
        });
        let tools = api.remote(BASE_URL, service).unwrap();
        let server = Server::builder("bridge", "1").on_error(reports.sink()).group(tools).build();
        Self { client: Client::new(server.unwrap()), reports, requests }
    }

    pub(crate) async fn tools(&self) -> Vec<Value> {
        let (mut tools, mut params) = (Vec::new(), json!({}));
        loop {
            let page = self.client.request("tools/list", params).await.unwrap().result;
            tools.extend(page["tools"].as_array().unwrap().iter().cloned());
            let Some(cursor) = page.get("nextCursor") else { return tools };
            params = json!({ "cursor": cursor });
        }
    }

    pub(crate) async fn names(&self) -> Vec<String> {
        self.tools().await.iter().map(|tool| tool["name"].as_str().unwrap().into()).collect()
    }

    /// The input schema of the first tool.
    pub(crate) async fn schema(&self) -> Value {
        self.tools().await[0]["inputSchema"].take()
    }

    pub(crate) async fn arguments(&self) -> Vec<String> {
        let schema = self.schema().await;
        let mut names: Vec<_> = schema["properties"].as_object().unwrap().keys().cloned().collect();
        names.sort();
        names
    }

    pub(crate) async fn reply(&self) -> Reply {
        self.client.call("op", json!({})).await.unwrap()
    }

    pub(crate) async fn sent_by(&self, tool: &str, arguments: Value) -> Request<Bytes> {
        let reply = self.client.call(tool, arguments).await.unwrap();
        assert!(!reply.is_error(), "{}", reply.text());
        self.requests.lock().pop().unwrap()
    }

    pub(crate) async fn sent(&self, arguments: Value) -> Request<Bytes> {
        self.sent_by("op", arguments).await
    }

    /// The path and the query.
    pub(crate) async fn target(&self, arguments: Value) -> String {
        self.sent(arguments).await.uri().to_string().strip_prefix(BASE_URL).unwrap().into()
    }

    pub(crate) async fn text(&self, arguments: Value) -> String {
        String::from_utf8(self.sent(arguments).await.into_body().into()).unwrap()
    }

    pub(crate) async fn json(&self, arguments: Value) -> Value {
        serde_json::from_str(&self.text(arguments).await).unwrap()
    }

    /// Checks that `op` sends nothing, and tells the model `cause`.
    pub(crate) async fn assert_refuses(&self, arguments: Value, cause: &str) {
        let reply = self.client.call("op", arguments.clone()).await.unwrap();
        assert!(reply.is_error() && reply.text().contains(cause), "{arguments}: {}", reply.text());
        assert!(self.requests.lock().is_empty());
    }
}
