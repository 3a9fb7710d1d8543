//! A client's side of a session in 2025-11-25.

use anyhow::{Context, Result, ensure};
use axum::body::Body;
use http::{HeaderValue, Method, Response, StatusCode, request::Builder};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use serde_json::{Value, json};

use crate::{
    connection::{Connection, Head, read_reply},
    over_http::is_event_stream,
};

const REVISION: &str = "2025-11-25";
const SESSION_ID: &str = "mcp-session-id";

pub(crate) struct Session<'c> {
    connection: &'c mut Connection,
    id: HeaderValue,
}

/// Every session uses the same ids, as real clients do.
fn request(method: &str, params: Value) -> Value {
    json!({ "jsonrpc": "2.0", "id": method, "method": method, "params": params })
}

impl<'c> Session<'c> {
    pub(crate) async fn begin(connection: &'c mut Connection) -> Result<Self> {
        let handshake = json!({
            "protocolVersion": REVISION,
            "capabilities": { "elicitation": { "form": {} } },
            "clientInfo": { "name": "soak", "version": "1.0.0" },
        });
        let response = connection.send_text(request("initialize", handshake).to_string()).await?;
        let (mut head, body) = response.await?.into_parts();
        body.collect().await?;
        let id = head.headers.remove(SESSION_ID).context("no session id")?;
        let mut session = Self { connection, id };
        let initialized = json!({ "jsonrpc": "2.0", "method": "notifications/initialized" });
        let status = session.post(initialized).await?.await?.status();
        ensure!(status == StatusCode::ACCEPTED, "`initialized` got {status}");
        Ok(session)
    }

    /// The same session, on another connection.
    pub(crate) fn on<'other>(&self, connection: &'other mut Connection) -> Session<'other> {
        Session { connection, id: self.id.clone() }
    }

    /// The reply to a request that must succeed.
    pub(crate) async fn request(&mut self, method: &str, params: Value) -> Result<Value> {
        let reply = read_reply(self.post(request(method, params)).await?).await?;
        let result = &reply["result"];
        ensure!(result.is_object() && result["isError"] != true, "{method} got {reply}");
        Ok(reply)
    }

    pub(crate) async fn call(&mut self, tool: &str, arguments: Value) -> Result<Value> {
        self.request("tools/call", json!({ "name": tool, "arguments": arguments })).await
    }

    /// Makes a request that must get an event stream.
    pub(crate) async fn stream(&mut self, method: &str, params: Value) -> Result<Events> {
        Events::of(self.post(request(method, params)).await?.await?)
    }

    pub(crate) async fn listen(&mut self) -> Result<Events> {
        let request = self.head().method(Method::GET).body(Body::empty())?;
        Events::of(self.connection.send(request).await?.await?)
    }

    async fn post(&mut self, message: Value) -> Result<Head> {
        let request = self.head().body(message.to_string().into())?;
        self.connection.send(request).await
    }

    fn head(&self) -> Builder {
        self.connection.post().header("mcp-protocol-version", REVISION).header(SESSION_ID, &self.id)
    }
}

pub(crate) struct Events {
    body: Incoming,
    unread: Vec<u8>,
}

impl Events {
    fn of(response: Response<Incoming>) -> Result<Self> {
        ensure!(is_event_stream(&response), "got {response:?}");
        Ok(Self { body: response.into_body(), unread: Vec::new() })
    }

    pub(crate) async fn next(&mut self) -> Result<Value> {
        loop {
            while let Some(end) = self.unread.iter().position(|byte| *byte == b'\n') {
                let line: Vec<u8> = self.unread.drain(..=end).collect();
                if let Some(message) = line.strip_prefix(b"data:") {
                    return Ok(serde_json::from_slice(message)?);
                }
            }
            let frame = self.body.frame().await.context("the stream ended")??;
            self.unread.extend_from_slice(&frame.into_data().unwrap_or_default());
        }
    }
}
