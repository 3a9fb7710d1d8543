use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use toolgrain_core::{
    Args, Auth, Group, Identity, Server, ServerBuilder, Tool, VerifyError,
    testing::{Client, Reply},
    verifier_fn,
};
use toolgrain_plugins::Search;

pub(super) const SEARCH: &str = "search_tools";
pub(super) const DESCRIBE: &str = "describe_tool";
pub(super) const READ: &str = "call_read_only_tool";
pub(super) const CHANGE: &str = "call_changing_tool";

#[derive(Deserialize, JsonSchema)]
pub(super) struct Issue {
    pub(super) number: u64,
}

/// A tool that answers with its name.
pub(super) fn named(name: &str) -> Tool {
    let answer = name.to_owned();
    Tool::new(name, move || async move { answer })
}

pub(super) fn group_of(tools: impl IntoIterator<Item = Tool>) -> Group {
    tools.into_iter().fold(Group::new(), Group::tool)
}

pub(super) fn tracker() -> Group {
    let get = |Args(issue): Args<Issue>| async move { format!("Issue {}", issue.number) };
    let close = |Args(issue): Args<Issue>| async move { format!("Closed {}", issue.number) };
    group_of([
        Tool::new("get_issue", get).description("Gives one issue.").read_only(),
        Tool::new("close_issue", close).description("Closes an issue."),
        named("whoami").read_only(),
    ])
}

pub(super) fn builder() -> ServerBuilder {
    Server::builder("tracker", "1.0.0")
}

pub(super) fn searching(group: Group) -> ServerBuilder {
    builder().plugin(Search::new(group))
}

/// A token is the scopes that it gives.
pub(super) fn auth() -> Auth {
    let verifier = verifier_fn(|token: String| async move {
        Ok::<_, VerifyError>(Identity::new("ann").with_scopes(token.split('+')))
    });
    Auth::new("https://mcp.example.com/mcp", verifier)
        .authorization_servers(["https://login.example.com"])
}

pub(super) fn client(builder: ServerBuilder) -> Client {
    Client::new(builder.build().unwrap())
}

pub(super) async fn call(client: &Client, through: &str, name: &str, arguments: Value) -> Reply {
    client.call(through, json!({ "name": name, "arguments": arguments })).await.unwrap()
}

pub(super) async fn list(client: &Client) -> Value {
    client.request("tools/list", json!({})).await.unwrap().result
}

pub(super) async fn search(client: &Client, query: &str) -> Value {
    client.call(SEARCH, json!({ "query": query })).await.map(|reply| parse(&reply)).unwrap()
}

pub(super) fn parse(reply: &Reply) -> Value {
    assert!(!reply.is_error(), "{}", reply.text());
    serde_json::from_str(&reply.text()).unwrap()
}

/// The names in a list, or in the result of a search.
pub(super) fn names(result: &Value) -> Vec<&str> {
    result["tools"].as_array().unwrap().iter().map(|it| it["name"].as_str().unwrap()).collect()
}

#[track_caller]
pub(super) fn assert_fails(reply: &Reply, with: &str) {
    assert!(reply.is_error() && reply.text().contains(with), "{}", reply.result);
}
