//! Groups: prefixes, their own state and scopes, and replacing one while the server runs.

use serde_json::json;
use toolgrain_core::{
    Auth, ErrorCode, Group, Identity, Prompt, Resource, Revision, State, Tool,
    middleware::{Next, from_fn},
    testing::Client,
};

use crate::support::*;

fn says(name: &str) -> Tool {
    Tool::new(name, |State(word): State<&'static str>, State(count): State<u8>| async move {
        format!("{word} {count}")
    })
}

#[tokio::test]
async fn prefixes_nest_and_leave_uris_alone() {
    let inner = Group::new()
        .tool(Tool::new("tool", || async { "tool" }))
        .prompt(Prompt::new("prompt", || async { "prompt" }))
        .resource(Resource::new("note://1", "note", || async { "note" }))
        .prefix("b.");
    let server = builder().group(Group::new().prefix("a_").group(inner)).build().unwrap();
    assert_eq!(names(&tools(&server, Revision::LATEST).await), ["a_b.tool"]);
    let client = Client::new(server);
    assert_eq!(client.call("a_b.tool", json!({})).await.unwrap().text(), "tool");
    assert_eq!(client.prompt("a_b.prompt", json!({})).await.unwrap().text(), "prompt");
    assert_eq!(client.read("note://1").await.unwrap().text(), "note");
    assert_eq!(client.call("tool", json!({})).await.unwrap_err().code(), ErrorCode::INVALID_PARAMS);
}

#[tokio::test]
async fn a_groups_state_hides_the_servers_and_stays_inside() {
    let group = || Group::new().tool(says("inside")).state("group");
    let server = builder().group(group()).tool(says("outside")).state("server").state(1_u8);
    let server = server.build().unwrap();
    assert_eq!(call(&server, "inside").await.text(), "group 1");
    assert_eq!(call(&server, "outside").await.text(), "server 1");
    let error = builder().group(group()).tool(says("outside")).state(1_u8).build().unwrap_err();
    assert_eq!(error.mistakes().len(), 1);
    assert!(error.mistakes()[0].starts_with(r#"tool "outside""#), "{error}");
}

#[tokio::test]
async fn a_groups_scopes_add_to_its_tools_own() {
    let group = Group::new().tool(Tool::new("t", || async {}).required_scopes(["b"]));
    let server = builder().auth(Auth::external(|_| None)).group(group.required_scopes(["a"]));
    let client = Client::new(server.build().unwrap());
    for (scopes, may) in [(vec!["a"], false), (vec!["b"], false), (vec!["a", "b"], true)] {
        let client = client.clone().identity(Identity::new("ada").with_scopes(scopes));
        assert_eq!(client.call("t", json!({})).await.is_ok(), may);
    }
}

#[tokio::test]
async fn a_call_in_flight_finishes_on_the_group_that_was_replaced() {
    let (started, release) = (Signal::new(), Signal::new());
    let server = builder()
        .state("server")
        .layer(from_fn(|call, next: Next| async { Ok(next.run(call).await?.content("layer")) }))
        .replaceable_group("upstream", Group::new().tool(held("old", &started, &release)))
        .build()
        .unwrap();
    let fork = server.fork();
    let in_flight = spawn_call(&server, "old");
    started.take().await;

    server.replace_group("upstream", Group::new().state(2_u8).tool(says("new"))).unwrap();
    assert_eq!(names(&tools(&fork, Revision::LATEST).await), ["new"]);
    assert_eq!(call(&server, "new").await.text(), "server 2\nlayer");
    release.give();
    assert_eq!(in_flight.await.unwrap().text(), "done\nlayer");
}

#[tokio::test]
async fn a_replacement_with_a_mistake_changes_nothing() {
    let named = |name| Tool::new(name, || async {});
    let server = builder().tool(named("fixed"));
    let server =
        server.replaceable_group("upstream", Group::new().tool(named("old"))).build().unwrap();
    let cases = [
        ("upstream", named("fixed"), "more than once"),
        ("upstream", says("new"), "`State<u8>`"),
        ("other", named("new"), "no `replaceable_group`"),
    ];
    for (group, tool, words) in cases {
        let error = server.replace_group(group, Group::new().tool(named("fine")).tool(tool));
        assert!(error.unwrap_err().to_string().contains(words), "{words}");
    }
    assert_eq!(names(&tools(&server, Revision::LATEST).await), ["fixed", "old"]);
}
