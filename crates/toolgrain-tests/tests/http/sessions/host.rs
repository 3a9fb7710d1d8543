//! A host with a session, which talks to handlers with no socket between, as a paused clock needs.

use std::time::Duration;

use serde_json::{Value, json};
use toolgrain_axum::HttpHandler;
use toolgrain_core::{
    Revision, Server, ServerBuilder,
    store::{MemoryStore, Store},
};
use toolgrain_http::ResponseBody;
use toolgrain_tests::talkative::{gist, talkative};

use crate::support::*;

pub(super) const ID: &str = "mcp-session-id";
pub(super) const INBOX: &str = "notes://inbox";
pub(super) const LISTS: [&str; 3] = [
    "notifications/tools/list_changed",
    "notifications/prompts/list_changed",
    "notifications/resources/list_changed",
];

pub(super) type Stream = Events<ResponseBody>;

pub(super) fn open_server(probe: &Probe) -> ServerBuilder {
    talkative(probe.builder())
}

pub(super) fn protected_server(probe: &Probe) -> ServerBuilder {
    open_server(probe).auth(auth(RESOURCE))
}

pub(super) fn serve(builder: ServerBuilder) -> (Server, HttpHandler) {
    let server = builder.build().unwrap();
    let mcp = handler(&server).sessions().build().unwrap();
    (server, mcp)
}

pub(super) fn replicas_on(probe: &Probe, store: impl Store + Clone) -> [(Server, HttpHandler); 2] {
    [store.clone(), store].map(|store| serve(protected_server(probe).store(store)))
}

pub(super) fn replicas(probe: &Probe) -> [(Server, HttpHandler); 2] {
    replicas_on(probe, MemoryStore::new())
}

pub(super) fn hello(revision: Revision, name: &str) -> Call {
    let params = json!({
        "protocolVersion": revision.as_str(),
        "capabilities": { "elicitation": {}, "roots": { "listChanged": true }, "experimental": {} },
        "clientInfo": { "name": name, "version": "1" },
    });
    Call::request(revision, "initialize", params).without("mcp-protocol-version").token("ann+read")
}

#[derive(Clone)]
pub(super) struct Host {
    pub(super) id: String,
    pub(super) token: &'static str,
    revision: Revision,
}

impl Host {
    /// Ann's, in 2025-11-25.
    pub(super) async fn join(mcp: &HttpHandler) -> Self {
        Self::from(&answer(mcp, hello(OLD, "host")).await)
    }

    pub(super) fn from(greeting: &Answer) -> Self {
        let revision = greeting.json()["result"]["protocolVersion"].as_str().unwrap().parse();
        let id = greeting.header(ID).unwrap().to_owned();
        Self { id, token: "ann+read", revision: revision.unwrap() }
    }

    /// Another caller, with the same session id.
    pub(super) fn as_caller(&self, token: &'static str) -> Self {
        Self { token, ..self.clone() }
    }

    /// The same session, had it begun a minute earlier. Its time does not follow a paused clock.
    pub(super) fn a_minute_older(&self) -> Self {
        let began_at = self.id.split('.').nth(3).unwrap();
        let earlier = began_at.parse::<u64>().unwrap() - 60_000_000;
        Self { id: self.id.replace(began_at, &earlier.to_string()), ..self.clone() }
    }

    pub(super) fn sign(&self, call: Call) -> Call {
        call.with(ID, &self.id).token(self.token)
    }

    pub(super) fn request(&self, method: &str, params: Value) -> Call {
        self.sign(Call::request(self.revision, method, params))
    }

    pub(super) fn tool(&self, name: &str) -> Call {
        self.request("tools/call", json!({ "name": name }))
    }

    /// A call of `wait`, whose progress opens its stream at once.
    pub(super) fn wait(&self) -> Call {
        self.sign(Call::watched(self.revision, "wait"))
    }

    pub(super) fn subscribe(&self, uri: &str) -> Call {
        self.request("resources/subscribe", json!({ "uri": uri }))
    }

    pub(super) fn post(&self, body: impl ToString) -> Call {
        self.sign(Call::plain(body)).with("mcp-protocol-version", self.revision.as_str())
    }

    pub(super) fn reply(&self, question: &Value, name: &str) -> Call {
        let result = json!({ "action": "accept", "content": { "name": name } });
        self.post(json!({ "jsonrpc": "2.0", "id": question["id"], "result": result }))
    }

    pub(super) fn cancel(&self, id: impl Into<Value>) -> Call {
        let params = json!({ "requestId": id.into() });
        self.post(
            json!({ "jsonrpc": "2.0", "method": "notifications/cancelled", "params": params }),
        )
    }

    pub(super) fn get(&self) -> Call {
        self.sign(Call::get(PATH)).with("accept", "text/event-stream")
    }

    /// Calls `ask_name`, and gives its stream and its question.
    pub(super) async fn ask(&self, mcp: &HttpHandler) -> (Stream, Value) {
        let mut call = stream(mcp, self.tool("ask_name")).await;
        let question = call.message().await.unwrap();
        assert_eq!(question["method"], "elicitation/create");
        (call, question)
    }

    pub(super) async fn listen(&self, mcp: &HttpHandler) -> Stream {
        let mut notices = stream(mcp, self.get()).await;
        assert_eq!(notices.block().await.unwrap(), "retry: 15000");
        notices
    }

    /// Opens the stream, subscribes, and reads past what the opening itself brought.
    pub(super) async fn follow(&self, mcp: &HttpHandler, uri: &str) -> Stream {
        let mut notices = self.listen(mcp).await;
        assert_eq!(answer(mcp, self.subscribe(uri)).await.outcome(), (200, None));
        heard(&mut notices).await;
        notices
    }
}

pub(super) async fn stream(mcp: &HttpHandler, call: Call) -> Stream {
    Events::new(in_time(mcp.handle(call.into_request())).await)
}

/// On a paused clock: the gist of all that a stream has for now, and then `end` if it has ended.
pub(super) async fn heard(stream: &mut Stream) -> Vec<String> {
    let mut all = Vec::new();
    while let Ok(message) = tokio::time::timeout(Duration::from_millis(1), stream.message()).await {
        let Some(message) = message else { return [all, vec!["end".into()]].concat() };
        all.push(gist(&[message])[0].to_owned());
    }
    all
}

pub(super) async fn assert_silent(stream: &mut Stream) {
    assert_eq!(heard(stream).await, [""; 0]);
}

#[track_caller]
pub(super) fn text(response: &Value) -> &str {
    response["result"]["content"][0]["text"].as_str().unwrap_or_else(|| panic!("{response}"))
}

/// The text of the result with which a call's stream ends.
pub(super) async fn last_text(call: Stream) -> String {
    text(call.rest().await.last().unwrap()).to_owned()
}

/// What the server knows of the client that sends `call`, a call of `about`.
pub(super) async fn about(mcp: &HttpHandler, call: Call) -> Value {
    serde_json::from_str(&answer(mcp, call).await.text()).unwrap()
}
