//! What the modules of this test share.

use std::{fmt::Debug, future::ready, sync::Arc};

use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::watch;
use toolgrain_core::{
    Auth, BuildError, Context, ErrorCode, HandleOptions, Identity, Message, ProtocolError,
    RequestId, Revision, Server, ServerBuilder, Tool, ToolError, VerifyError,
    adapter::{Handshake, Peer, PeerRequest},
    ask::Form,
    testing::{Client, Reply},
    verifier_fn,
};
use toolgrain_tests::{
    direct::{exchange, request},
    log::LogText,
};

pub(crate) const LATEST: Revision = Revision::LATEST;
pub(crate) const BATCHING: Revision = Revision::V2025_03_26;
pub(crate) const RESOURCE: &str = "https://mcp.example.com/mcp";

pub(crate) fn builder() -> ServerBuilder {
    Server::builder("test", "1.2.3")
}

pub(crate) fn server_of(tool: Tool) -> Server {
    builder().tool(tool).build().unwrap()
}

pub(crate) fn client(builder: ServerBuilder) -> Client {
    Client::new(builder.build().unwrap())
}

pub(crate) fn revisions() -> impl Iterator<Item = Revision> {
    Revision::ALL.iter().copied()
}

pub(crate) fn handshake_revisions() -> impl Iterator<Item = Revision> {
    revisions().filter(|revision| revision.has_handshake())
}

/// A tool that answers with its own name.
pub(crate) fn named(name: &'static str) -> Tool {
    Tool::new(name, move || async move { name })
}

/// Takes tokens of the form `subject:scope scope`.
pub(crate) fn auth() -> Auth {
    let verifier = verifier_fn(|token: String| async move {
        let (subject, scopes) = token.split_once(':').ok_or(VerifyError::Invalid("unknown"))?;
        Ok(Identity::new(subject).with_scopes(scopes.split_whitespace()))
    });
    Auth::new(RESOURCE, verifier)
}

pub(crate) async fn signed_in(server: &Server, token: &str) -> HandleOptions {
    HandleOptions::new().auth(server.authorize(token).await.unwrap())
}

pub(crate) async fn handle(
    server: &Server,
    message: Value,
    options: HandleOptions,
) -> Option<Value> {
    exchange(server, message.to_string(), options).await
}

/// A call with no arguments.
pub(crate) fn call(revision: Revision, tool: &str) -> Value {
    request(revision, "tools/call", json!({ "name": tool }))
}

pub(crate) fn with_id(id: u64, mut request: Value) -> Value {
    request["id"] = id.into();
    request
}

/// The text of a response to a tool's call.
#[track_caller]
pub(crate) fn text(response: &Value) -> &str {
    response["result"]["content"][0]["text"].as_str().unwrap_or_else(|| panic!("{response}"))
}

#[track_caller]
pub(crate) fn code(response: &Value) -> ErrorCode {
    let code = response["error"]["code"].as_i64().unwrap_or_else(|| panic!("{response}"));
    ErrorCode(code.try_into().unwrap())
}

/// The string under `key` in each element of `list`.
#[track_caller]
pub(crate) fn each<'a>(list: &'a Value, key: &str) -> Vec<&'a str> {
    list.as_array().unwrap().iter().map(|item| item[key].as_str().unwrap()).collect()
}

pub(crate) async fn list(client: &Client, method: &str) -> Value {
    client.request(method, json!({})).await.unwrap().result
}

pub(crate) async fn run(client: &Client, tool: &str) -> Result<Reply, ProtocolError> {
    client.call(tool, json!({})).await
}

#[track_caller]
pub(crate) fn assert_contains(text: impl AsRef<str>, part: &str) {
    let text = text.as_ref();
    assert!(text.contains(part), "{part:?} is not in {text:?}");
}

#[track_caller]
pub(crate) fn assert_refused(
    outcome: Result<impl Debug, ProtocolError>,
    code: ErrorCode,
    why: &str,
) {
    let error = outcome.unwrap_err();
    assert_eq!(error.code(), code, "{error}");
    assert_contains(error.message(), why);
}

#[track_caller]
pub(crate) fn assert_mistake(outcome: Result<impl Debug, BuildError>, part: &str) {
    assert_contains(outcome.unwrap_err().to_string(), part);
}

/// What handlers did, in order. A test can wait for an entry.
#[derive(Clone, Default)]
pub(crate) struct Events(watch::Sender<Vec<&'static str>>);

impl Events {
    pub(crate) fn push(&self, event: &'static str) {
        self.0.send_modify(|events| events.push(event));
    }

    pub(crate) fn all(&self) -> Vec<&'static str> {
        self.0.borrow().clone()
    }

    pub(crate) async fn wait_for(&self, event: &str) {
        self.0.subscribe().wait_for(|events| events.contains(&event)).await.unwrap();
    }

    /// A tool that records its name when it runs.
    pub(crate) fn tool(&self, name: &'static str) -> Tool {
        let events = self.clone();
        Tool::new(name, move || async move { events.push(name) })
    }

    /// Records `event` when it drops.
    pub(crate) fn on_drop(&self, event: &'static str) -> impl Send + Sync + use<> {
        struct Guard(Events, &'static str);
        impl Drop for Guard {
            fn drop(&mut self) {
                self.0.push(self.1);
            }
        }
        Guard(self.clone(), event)
    }
}

/// The messages that a server sent besides its responses.
#[derive(Clone, Default)]
pub(crate) struct Sent(Arc<Mutex<Vec<Value>>>);

impl Sent {
    pub(crate) fn push(&self, message: &[u8]) {
        self.0.lock().push(serde_json::from_slice(message).unwrap());
    }

    pub(crate) fn all(&self) -> Vec<Value> {
        self.0.lock().clone()
    }

    pub(crate) fn take_progress(&self, options: HandleOptions) -> HandleOptions {
        let sent = self.clone();
        options.progress(move |notification| sent.push(&notification))
    }

    /// A peer that gives each request to `respond`, for a whole response or none.
    pub(crate) fn peer<F>(
        &self,
        respond: impl Fn(&Value) -> F + Send + Sync + 'static,
    ) -> Arc<dyn Peer>
    where
        F: Future<Output = Option<Value>> + Send + 'static,
    {
        let sent = self.clone();
        Arc::new(FnPeer(self.clone(), move |request: PeerRequest| -> BoxFuture<'static, _> {
            let bytes = request.to_bytes(&RequestId::Number(7.into()));
            sent.push(&bytes);
            Box::pin(respond(&serde_json::from_slice(&bytes).unwrap()))
        }))
    }

    /// A peer whose user cancels everything.
    pub(crate) fn absent_peer(&self) -> Arc<dyn Peer> {
        self.peer(|_| ready(None))
    }
}

struct FnPeer<F>(Sent, F);

impl<F> Peer for FnPeer<F>
where
    F: Fn(PeerRequest) -> BoxFuture<'static, Option<Value>> + Send + Sync + 'static,
{
    fn send(&self, notification: toolgrain_core::Bytes) {
        self.0.push(&notification);
    }

    fn is_two_way(&self) -> bool {
        true
    }

    fn ask(&self, request: PeerRequest) -> BoxFuture<'_, Option<Message>> {
        let response = (self.1)(request);
        Box::pin(async move { Some(Message::from_value(response.await?).unwrap()) })
    }
}

pub(crate) fn all_capabilities() -> Value {
    json!({ "elicitation": { "form": {}, "url": {} }, "sampling": {}, "roots": {} })
}

/// A request from a client that has every capability.
pub(crate) fn capable_request(revision: Revision, method: &str, mut params: Value) -> Value {
    if !revision.has_handshake() {
        params["_meta"]["io.modelcontextprotocol/clientCapabilities"] = all_capabilities();
    }
    request(revision, method, params)
}

/// The parameters of `initialize`, from a client that has every capability.
pub(crate) fn hello(version: &str) -> Value {
    json!({
        "protocolVersion": version,
        "capabilities": all_capabilities(),
        "clientInfo": { "name": "host", "version": "9" },
    })
}

/// The options of a message connection, after its handshake if `revision` has one.
pub(crate) fn connected(revision: Revision, peer: Arc<dyn Peer>) -> HandleOptions {
    let options = HandleOptions::new().peer(peer);
    if !revision.has_handshake() {
        return options;
    }
    let initialize = request(revision, "initialize", hello(revision.as_str()));
    options.handshake(Handshake::of(&Message::from_value(initialize).unwrap()).unwrap())
}

#[derive(Debug, Deserialize, JsonSchema)]
pub(crate) struct Name {
    #[schemars(length(min = 1))]
    pub(crate) name: String,
}

/// Asks `who`, and tells what came of it.
pub(crate) async fn ask_name(context: Context) -> Result<String, ToolError> {
    let answer = context.ask("who", Form::<Name>::new("Who are you?"))?;
    Ok(match answer {
        toolgrain_core::ask::Answer::Accepted(form) => form.name,
        other => format!("{other:?}"),
    })
}

/// Everything that is logged on this thread until it drops, spans included.
pub(crate) struct Log {
    text: LogText,
    _subscriber: tracing::subscriber::DefaultGuard,
}

impl Log {
    pub(crate) fn capture() -> Self {
        let text = LogText::default();
        let subscriber = tracing_subscriber::fmt()
            .with_max_level(tracing::Level::TRACE)
            .with_span_events(tracing_subscriber::fmt::format::FmtSpan::CLOSE)
            .with_ansi(false)
            .with_writer(text.clone())
            .finish();
        Self { text, _subscriber: subscribe(subscriber) }
    }

    pub(crate) fn text(&self) -> String {
        self.text.read()
    }
}

/// Makes `subscriber` this thread's, until the guard drops.
pub(crate) fn subscribe(
    subscriber: impl tracing::Subscriber + Send + Sync + 'static,
) -> tracing::subscriber::DefaultGuard {
    // With no global subscriber, a thread that has none can disable a call site for all threads.
    _ = tracing::subscriber::set_global_default(tracing_subscriber::registry());
    tracing::subscriber::set_default(subscriber)
}
