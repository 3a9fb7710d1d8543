//! Selecting, adjusting, fixing and hiding; credentials.

use serde_json::json;
use toolgrain_core::{
    Auth, Identity, Server, ToolCall, ToolOutput, ToolResult,
    middleware::{self, Next},
    testing::Client,
    verifier_fn,
};
use toolgrain_openapi::{Api, ApiCredentials, Body};
use toolgrain_plugins::Search;

use crate::support::*;

fn issues() -> Api {
    let body =
        body_of("application/json", object(json!({ "owner": {}, "title": {}, "debug": {} })));
    let parameters =
        json!([{ "name": "X-Version", "in": "header" }, { "name": "debug", "in": "query" }]);
    operation("post", "/{owner}", json!({ "parameters": parameters, "requestBody": body }))
}

fn mistake(api: Api) -> String {
    api.tools().unwrap_err().to_string()
}

#[tokio::test]
async fn a_fixed_or_hidden_name_is_taken_from_the_model_everywhere() {
    let bridge = Bridge::new(issues().fix("owner", "acme").hide("debug").header("x-version", "2"));
    assert_eq!(bridge.arguments().await, ["title"]);
    let sent = bridge.sent(json!({ "title": "Hi" })).await;
    assert_eq!((sent.uri().path(), &sent.headers()["x-version"]), ("/acme", &"2".parse().unwrap()));
    assert_eq!(sent.body(), r#"{"owner":"acme","title":"Hi"}"#);
    bridge.assert_refuses(json!({ "owner": "rival" }), "`owner`").await;
}

#[tokio::test]
async fn a_tool_can_be_renamed_described_and_layered() {
    async fn answer(call: ToolCall, _: Next) -> ToolResult {
        Ok(ToolOutput::new().content(call.name()))
    }
    let api = issues().adjust("POST /{owner}", |it| {
        it.rename("open")
            .describe("Opens one.")
            .tool(|tool| tool.layer(middleware::from_fn(answer)))
    });
    let bridge = Bridge::new(api);
    assert_eq!(bridge.tools().await[0]["description"], "Opens one.");
    assert_eq!(bridge.client.call("open", json!({})).await.unwrap().text(), "open");
}

#[test]
fn a_name_that_the_document_lacks_is_a_mistake() {
    assert!(mistake(issues().adjust("opp", |it| it)).contains("`opp`"));
    assert!(mistake(issues().fix("ownr", "acme")).contains("`ownr`"));
    assert!(mistake(issues().adjust("op", |it| it.hide("debg"))).contains("`debg`"));
    assert!(mistake(issues().hide("owner")).contains("fixed but not hidden"));
    let invalid = mistake(issues().header("x-key", "se\ncret"));
    assert!(invalid.contains("x-key") && !invalid.contains("cret"));
    let unselected = Api::new(&document(json!({ "/": { "get": {} } }), json!({}))).unwrap();
    assert!(mistake(unselected).contains("call `select`"));
    let two = document(json!({ "/a": { "get": {} }, "/b": { "get": {} } }), json!({}));
    let tools =
        all_of(&two).adjust("GET /a", |it| it.rename("get_b")).in_process(axum::Router::new());
    assert!(Server::builder("two", "1").group(tools.unwrap()).build().is_err());
    let union = json!({ "oneOf": [object(json!({ "owner": {} })), { "type": "string" }] });
    assert!(mistake(posting(union, json!({})).fix("owner", "acme")).contains("cannot be fixed"));
}

#[test]
fn a_base_url_is_plain() {
    for url in [
        "example.com",
        "ftp://example.com",
        "https://user:secret@example.com",
        "https://example.com?key=secret",
    ] {
        let error = issues().remote(url, axum::Router::new()).unwrap_err().to_string();
        assert!(error.contains("base URL") && !error.contains("secret"), "{error}");
    }
}

#[tokio::test]
async fn a_remote_api_gets_the_callers_credentials_and_never_their_token() {
    let echo = axum::Router::new().fallback(async |request: http::Request<Body>| {
        let token = request.headers().get("authorization").map(|it| it.to_str().unwrap());
        format!("{} {}", request.uri(), token.unwrap_or("none"))
    });
    let subject = |caller: Option<&Identity>| caller.unwrap().subject().to_owned();
    let api = || {
        issues()
            .hide("debug")
            .fix_with("owner", move |context| Ok(subject(context.identity()).into()))
    };
    let signed_in = api().credentials(move |caller| async move {
        Ok(ApiCredentials::new().bearer(&subject(caller.as_ref())))
    });
    for (api, expected) in [(api(), "none"), (signed_in, "Bearer ann")] {
        let auth = Auth::new(
            "https://mcp.example.com",
            verifier_fn(|_| async { Ok(Identity::new("ann")) }),
        );
        let tools = api.remote("https://api.example.com/v1/", echo.clone()).unwrap();
        let server =
            Server::builder("bridge", "1").auth(auth).plugin(Search::new(tools)).build().unwrap();
        let reply = Client::new(server)
            .token("mcp-token")
            .call("call_changing_tool", json!({ "name": "op" }))
            .await;
        assert_eq!(reply.unwrap().text(), format!("https://api.example.com/v1/ann {expected}"));
    }
}
