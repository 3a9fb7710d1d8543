//! What a caller may see and use: scopes, visibility rules and public definitions.

use std::time::Duration;

use serde_json::{Value, json};
use toolgrain_core::{
    AuthError, CacheHint, Credentials, ErrorCode, Group, Identity, Partial, Prompt, ProtocolError,
    Resource, ResourceLink, ServerBuilder, Tool, testing::Client,
};
use toolgrain_tests::direct::request;

use crate::support::*;

/// One definition of each kind, each with every handler that it can have.
fn everything(events: &Events) -> Group {
    let tool = events.tool("it");
    let events = events.clone();
    let ran = move || events.push("it");
    let [prompt, read, complete] = [(); 3].map(|()| ran.clone());
    let template = Resource::template("a://{x}", "it", move || async move { (read(), "").1 })
        .complete("x", move |_: Partial| async move { (complete(), Vec::<String>::new()).1 })
        .list(|| async { vec![ResourceLink::new("a://listed", "listed")] });
    Group::new()
        .tool(tool)
        .prompt(Prompt::new("it", move || async move { (prompt(), "").1 }))
        .resource(template)
}

fn uses() -> [(&'static str, Value); 4] {
    let completion = json!({
        "ref": { "type": "ref/resource", "uri": "a://{x}" },
        "argument": { "name": "x", "value": "" },
    });
    [
        ("tools/call", json!({ "name": "it" })),
        ("prompts/get", json!({ "name": "it" })),
        ("resources/read", json!({ "uri": "a://b" })),
        ("completion/complete", completion),
    ]
}

/// How many tools, prompts, templates and resources the caller is shown.
async fn shown(client: &Client) -> Vec<usize> {
    let mut counts = Vec::new();
    for (method, key) in [
        ("tools/list", "tools"),
        ("prompts/list", "prompts"),
        ("resources/templates/list", "resourceTemplates"),
        ("resources/list", "resources"),
    ] {
        counts.push(list(client, method).await[key].as_array().unwrap().len());
    }
    counts
}

fn protected() -> ServerBuilder {
    builder().auth(auth().required_scopes(["read"]))
}

fn user(subject: &str, scopes: &[&str]) -> Identity {
    Identity::new(subject).with_scopes(scopes.iter().copied())
}

fn read_and_write() -> Vec<String> {
    vec!["read".into(), "write".into()]
}

#[tokio::test]
async fn what_needs_more_scope_is_listed_but_refused_with_all_that_it_needs() {
    let events = Events::default();
    let client = client(protected().group(everything(&events).required_scopes(["write", "read"])));
    let reader = client.clone().identity(user("ann", &["read"]));
    assert_eq!(shown(&reader).await, [1, 1, 1, 0]);
    for revision in revisions() {
        for (method, params) in uses() {
            let error =
                reader.clone().revision(revision).request(method, params).await.unwrap_err();
            let expected = AuthError::InsufficientScope { scopes: read_and_write() };
            assert_eq!(error.auth_error(), Some(&expected), "{method} {revision}");
        }
    }
    assert!(events.all().is_empty());

    let writer = client.identity(user("ann", &["read", "write"]));
    assert_eq!(shown(&writer).await, [1, 1, 1, 1]);
    for (method, params) in uses() {
        writer.request(method, params).await.unwrap();
    }
    assert_eq!(events.all().len(), 4);
}

#[tokio::test]
async fn scopes_imply_others_in_a_chain_and_never_backwards() {
    let auth = auth()
        .required_scopes(["read"])
        .scope_implies("write", ["read", "edit"])
        .scope_implies("edit", ["write"])
        .scope_implies("admin", ["write"]);
    let scopes =
        Tool::new("scopes", |identity: Identity| async move { identity.scopes().join(" ") });
    let client = client(builder().auth(auth).tool(scopes.required_scopes(["write"])));
    let admin = client.clone().identity(user("ann", &["admin"]));
    assert_eq!(run(&admin, "scopes").await.unwrap().text(), "admin write read edit");
    let reader = client.identity(user("bob", &["read"]));
    assert_refused(run(&reader, "scopes").await, ErrorCode::UNAUTHORIZED, "read write");
}

#[tokio::test]
async fn what_is_hidden_cannot_be_told_from_what_does_not_exist() {
    let events = Events::default();
    let hidden =
        everything(&events).required_scopes(["write"]).visible_if(|who| who.subject() == "ann");
    let with = client(protected().group(hidden));
    let without = client(protected().replaceable_group("empty", Group::new()));
    let bob = |client: &Client| client.clone().identity(user("bob", &["read"]));
    assert_eq!(shown(&bob(&with)).await, [0, 0, 0, 0]);
    for revision in revisions() {
        for (method, params) in uses() {
            let refusal = async |client| {
                let outcome = bob(client).revision(revision).request(method, params.clone()).await;
                format!("{:?}", outcome.unwrap_err())
            };
            assert_eq!(refusal(&with).await, refusal(&without).await);
        }
    }
    assert!(events.all().is_empty());
    assert_eq!(shown(&with.identity(user("ann", &["read", "write"]))).await, [1, 1, 1, 1]);
}

#[tokio::test]
async fn an_anonymous_caller_can_connect_list_and_use_what_is_public() {
    let greet = Tool::new("greet", |identity: Option<Identity>| async move {
        identity.map_or("stranger".to_owned(), |identity| identity.subject().to_owned())
    });
    let events = Events::default();
    let anonymous = client(protected().tool(greet.public()).group(everything(&events).public()));
    assert_eq!(run(&anonymous, "greet").await.unwrap().text(), "stranger");
    assert_eq!(shown(&anonymous).await, [2, 1, 1, 1]);
    for (method, params) in uses() {
        anonymous.request(method, params).await.unwrap();
    }
    list(&anonymous, "server/discover").await;
    let older = anonymous.clone().revision(BATCHING);
    older.request("initialize", hello("2025-03-26")).await.unwrap();
    list(&older, "ping").await;
    let ann = anonymous.identity(user("ann", &["read"]));
    assert_eq!(run(&ann, "greet").await.unwrap().text(), "ann");
}

#[tokio::test]
async fn anything_else_challenges_an_anonymous_caller() {
    let events = Events::default();
    let anonymous = client(
        protected()
            .tool(named("open").public())
            .tool(events.tool("hidden").visible_if(|_| true))
            .group(everything(&events).required_scopes(["write"])),
    );
    assert_eq!(each(&list(&anonymous, "tools/list").await["tools"], "name"), ["it", "open"]);
    let challenge = |outcome: Result<_, ProtocolError>| outcome.unwrap_err().auth_error().cloned();
    for (method, params) in uses() {
        let expected = AuthError::Missing { scopes: read_and_write() };
        assert_eq!(challenge(anonymous.request(method, params).await), Some(expected));
    }
    for (method, params) in [
        ("tools/call", json!({ "name": "hidden" })),
        ("tools/call", json!({ "name": "missing" })),
        ("tools/call", json!({})),
        ("resources/read", json!({ "uri": "missing://" })),
        ("tasks/get", json!({})),
    ] {
        let expected = AuthError::Missing { scopes: vec!["read".into()] };
        assert_eq!(challenge(anonymous.request(method, params).await), Some(expected));
    }
    assert!(events.all().is_empty());
}

#[tokio::test]
async fn a_bad_token_is_never_taken_for_none() {
    let server = protected().tool(named("open").public()).build().unwrap();
    assert!(server.authorize(Credentials::none()).await.unwrap().identity().is_none());
    for token in ["", "rubbish"] {
        assert!(matches!(server.authorize(token).await, Err(AuthError::InvalidToken { .. })));
    }
    assert!(matches!(server.authorize("ann:").await, Err(AuthError::InsufficientScope { .. })));
}

#[tokio::test]
async fn one_refused_call_keeps_a_whole_batch_from_running() {
    let events = Events::default();
    let delete = events.tool("delete").required_scopes(["write"]);
    let server = protected().tool(events.tool("add")).tool(delete).build().unwrap();
    let batch = json!([
        with_id(1, call(BATCHING, "add")),
        with_id(2, call(BATCHING, "delete")),
        with_id(3, request(BATCHING, "ping", json!({}))),
    ]);
    let response = handle(&server, batch.clone(), signed_in(&server, "ann:read").await).await;
    assert_eq!(code(&response.unwrap()), ErrorCode::UNAUTHORIZED);
    assert!(events.all().is_empty());
    handle(&server, batch, signed_in(&server, "ann:read write").await).await;
    assert_eq!(events.all(), ["add", "delete"]);
}

#[tokio::test]
async fn nothing_that_a_signed_in_caller_gets_may_enter_a_shared_cache() {
    let minute = CacheHint::public(Duration::from_secs(60));
    let mine = Resource::new("me://name", "me", |identity: Option<Identity>| async move {
        format!("{:?}", identity.as_ref().map(Identity::subject))
    });
    let builder = protected().group(everything(&Events::default())).list_cache(minute);
    let anonymous = client(builder.resource(mine.public().cache(minute)));
    assert_eq!(anonymous.read("me://name").await.unwrap().result["cacheScope"], "public");

    let ann = anonymous.identity(user("ann", &["read"]));
    for method in [
        "server/discover",
        "tools/list",
        "prompts/list",
        "resources/list",
        "resources/templates/list",
        "resources/read",
    ] {
        let result = ann.request(method, json!({ "uri": "me://name" })).await.unwrap().result;
        assert_eq!((&result["cacheScope"], &result["ttlMs"]), (&json!("private"), &json!(60_000)));
    }
}

#[test]
fn access_rules_that_cannot_hold_fail_the_build() {
    let needs_identity = || Tool::new("t", |_: Identity| async {});
    for (builder, mistake) in [
        (builder().tool(named("t").required_scopes(["a"])), "need `auth`"),
        (builder().tool(named("t").visible_if(|_| true)), "need `auth`"),
        (builder().tool(needs_identity()), "needs `auth`"),
        (protected().tool(needs_identity().public()), "Option<Identity>"),
        (
            protected().group(Group::new().required_scopes(["a"]).tool(named("t").public())),
            "`public`",
        ),
    ] {
        assert_mistake(builder.build(), mistake);
    }
}
