use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, de::DeserializeOwned};
use serde_json::{Value, json};
use tokio::sync::Semaphore;
use toolgrain_core::{
    Args, Revision, Server, ServerBuilder, Tool,
    testing::{Client, Reply},
};
use toolgrain_tests::direct;

pub(crate) fn builder() -> ServerBuilder {
    Server::builder("test", "1.0.0")
}

pub(crate) fn serve(tools: impl IntoIterator<Item = Tool>) -> Server {
    tools.into_iter().fold(builder(), ServerBuilder::tool).build().unwrap()
}

/// A type that a tool can take and write back.
pub(crate) trait Echoed: DeserializeOwned + Serialize + JsonSchema + Send + 'static {}
impl<T: DeserializeOwned + Serialize + JsonSchema + Send + 'static> Echoed for T {}

/// A handler that answers with the JSON of what it received.
pub(crate) async fn echo<T: Echoed>(Args(input): Args<T>) -> String {
    serde_json::to_string(&input).unwrap()
}

/// A server whose tool `echo` takes a `T`.
pub(crate) fn typed<T: Echoed>() -> Server {
    serve([Tool::new("echo", echo::<T>)])
}

/// A server whose tool `echo` has this schema.
pub(crate) fn dynamic(schema: Value) -> Server {
    serve([Tool::dynamic("echo", schema, echo::<Value>)])
}

/// A typed server, and a run-time one with the schema that the first publishes.
pub(crate) async fn twins<T: Echoed>() -> [Server; 2] {
    [typed::<T>(), dynamic(input_schema::<T>().await)]
}

pub(crate) async fn tools(server: &Server, revision: Revision) -> Value {
    direct::result(server, revision, "tools/list", json!({})).await["tools"].take()
}

pub(crate) fn names(tools: &Value) -> Vec<&str> {
    tools.as_array().unwrap().iter().map(|tool| tool["name"].as_str().unwrap()).collect()
}

pub(crate) async fn input_schema<T: Echoed>() -> Value {
    tools(&typed::<T>(), Revision::LATEST).await[0]["inputSchema"].take()
}

/// Calls a tool with no arguments, in the latest revision.
pub(crate) async fn call(server: &Server, tool: &str) -> Reply {
    Client::new(server.clone()).call(tool, json!({})).await.unwrap()
}

/// The whole result of a call with no arguments.
pub(crate) async fn result_in(revision: Revision, server: &Server, tool: &str) -> Value {
    direct::result(server, revision, "tools/call", json!({ "name": tool })).await
}

/// What `echo` received, or the text of the error.
pub(crate) async fn outcome_in(
    revision: Revision,
    server: &Server,
    arguments: &Value,
) -> Result<Value, String> {
    let client = Client::new(server.clone()).revision(revision);
    let reply = client.call("echo", arguments.clone()).await.unwrap();
    if reply.is_error() {
        Err(reply.text())
    } else {
        Ok(serde_json::from_str(&reply.text()).unwrap())
    }
}

/// As [`outcome_in`], which must be the same in every revision.
pub(crate) async fn outcome(server: &Server, arguments: Value) -> Result<Value, String> {
    let latest = outcome_in(Revision::LATEST, server, &arguments).await;
    for &revision in &Revision::ALL[1..] {
        assert_eq!(outcome_in(revision, server, &arguments).await, latest, "in {revision}");
    }
    latest
}

/// The lines of an error about arguments, without their dashes.
pub(crate) fn lines(error: &str) -> Vec<&str> {
    let list = error.strip_prefix("Invalid arguments:\n- ").unwrap_or_else(|| panic!("{error}"));
    list.split("\n- ").collect()
}

#[track_caller]
pub(crate) fn assert_fits(schema: &Value, value: &Value) {
    let validator = jsonschema::options().should_validate_formats(true).build(schema).unwrap();
    assert!(validator.is_valid(value), "{value} does not fit {schema}");
}

/// Lets a test and a handler wait for each other.
#[derive(Clone)]
pub(crate) struct Signal(Arc<Semaphore>);

impl Signal {
    pub(crate) fn new() -> Self {
        Self(Arc::new(Semaphore::new(0)))
    }

    pub(crate) fn give(&self) {
        self.0.add_permits(1);
    }

    pub(crate) async fn take(&self) {
        self.0.acquire().await.unwrap().forget();
    }

    /// How often it was given and not yet taken.
    pub(crate) fn count(&self) -> usize {
        self.0.available_permits()
    }
}

/// A tool that gives `started`, and answers `done` once it can take `release`.
pub(crate) fn held(name: &str, started: &Signal, release: &Signal) -> Tool {
    let (started, release) = (started.clone(), release.clone());
    Tool::new(name, || async move {
        started.give();
        release.take().await;
        "done"
    })
}

/// Starts a call with no arguments on a task of its own.
pub(crate) fn spawn_call(server: &Server, tool: &'static str) -> tokio::task::JoinHandle<Reply> {
    let server = server.clone();
    tokio::spawn(async move { call(&server, tool).await })
}

/// For `deserialize_with`: tells a field that is `null` from one that is left out.
pub(crate) fn present<'de, D, T>(from: D) -> Result<Option<T>, D::Error>
where
    D: Deserializer<'de>,
    T: Deserialize<'de>,
{
    T::deserialize(from).map(Some)
}
