//! `toolgrain_core::testing::Client` itself.

use std::time::SystemTime;

use serde_json::{Value, json};
use toolgrain_core::{
    Args, BearerToken, Context, ErrorCode, Extension, Identity, Structured, Tool, ToolError,
    ToolOutput, ask::QuestionKind,
};

use crate::support::*;

#[tokio::test]
async fn it_speaks_each_revision_with_its_name_extensions_and_meta() {
    let client = client(builder().tool(Tool::new(
        "about",
        |context: Context, Extension(number): Extension<u8>| async move {
            let (name, locale) =
                (context.client_info().unwrap().name, context.meta("locale").unwrap());
            format!("{} {name} {number} {locale}", context.revision())
        },
    )));
    for revision in revisions() {
        let client = client.clone().revision(revision).extension(7_u8);
        let params = json!({ "name": "about", "_meta": { "locale": "nb" } });
        let reply = client.request("tools/call", params).await.unwrap();
        assert_eq!(reply.text(), format!("{revision} toolgrain-testing 7 \"nb\""));
    }
}

#[tokio::test]
async fn an_identity_passes_the_checks_that_a_token_would() {
    let anonymous = client(builder().auth(auth().required_scopes(["read"])).tool(named("t")));
    let reader = Identity::new("ann").with_scopes(["read"]);
    let calling_as = async |identity| run(&anonymous.clone().identity(identity), "t").await;
    assert_refused(run(&anonymous, "t").await, ErrorCode::UNAUTHORIZED, "Sign in");
    assert_refused(calling_as(Identity::new("ann")).await, ErrorCode::UNAUTHORIZED, "read");
    let expired = reader.clone().with_expiry(SystemTime::UNIX_EPOCH);
    assert_refused(calling_as(expired).await, ErrorCode::UNAUTHORIZED, "expired");
    assert_eq!(calling_as(reader).await.unwrap().text(), "t");
}

#[tokio::test]
async fn structured_output_reads_the_same_in_every_revision() {
    let bare = |Args(mut input): Args<Value>| async move { Structured(input["value"].take()) };
    let captioned = |Args(input): Args<Value>| async move {
        ToolOutput::new().content("Here it is:").structured(&input["value"])
    };
    let tools = builder().tool(Tool::new("bare", bare)).tool(Tool::new("captioned", captioned));
    let client = client(tools.tool(named("plain")));
    for revision in revisions() {
        let client = client.clone().revision(revision);
        for value in [json!({ "a": "x\ny" }), json!([1, 2]), json!(5), json!("text"), Value::Null] {
            for tool in ["bare", "captioned"] {
                let reply = client.call(tool, json!({ "value": value })).await.unwrap();
                assert_eq!(reply.structured::<Value>().unwrap(), value, "{tool} {revision}");
            }
        }
        run(&client, "plain").await.unwrap().structured::<Value>().unwrap_err();
    }
}

#[tokio::test]
async fn a_tools_failure_is_a_reply_and_a_refusal_is_an_error() {
    let failing = Tool::new("fail", || async { Err::<(), _>(ToolError::new("Sold out.")) });
    let client = client(builder().tool(failing));
    let reply = run(&client, "fail").await.unwrap();
    assert_eq!((reply.is_error(), reply.text().as_str()), (true, "Sold out."));
    assert!(reply.structured::<Value>().unwrap_err().to_string().contains("Sold out."));
    assert_refused(run(&client, "missing").await, ErrorCode::INVALID_PARAMS, "Unknown tool");
}

#[tokio::test]
async fn an_extension_goes_through_the_apps_own_login() {
    let login =
        toolgrain_core::Auth::external(|it| it.get::<&str>().map(|name| Identity::new(*name)));
    let who = Tool::new("who", |caller: Identity| async move { caller.subject().to_owned() });
    let client = client(builder().auth(login).tool(who));
    assert_refused(run(&client, "who").await, ErrorCode::UNAUTHORIZED, "Sign in");
    assert_eq!(run(&client.extension("reader"), "who").await.unwrap().text(), "reader");
}

/// Tells what the server knows of its client, and whether it can ask it.
async fn introduce(context: Context) -> Result<String, ToolError> {
    let name = context.client_info().map(|info| info.name);
    Ok(format!("{name:?} {}", context.can_ask(QuestionKind::Roots)))
}

#[tokio::test]
async fn a_protected_server_is_called_as_over_http() {
    let tools = || builder().tool(Tool::new("about", introduce)).tool(Tool::new("ask", ask_name));
    let protected = client(tools().auth(auth())).identity(Identity::new("ann"));
    for client in [protected, client(tools()).over_http()] {
        assert_eq!(
            run(&client, "about").await.unwrap().text(),
            r#"Some("toolgrain-testing") true"#
        );
        assert_eq!(run(&client, "ask").await.unwrap().questions.len(), 1);
        for revision in handshake_revisions() {
            let client = client.clone().revision(revision);
            assert_eq!(run(&client, "about").await.unwrap().text(), "None false");
            let reply = run(&client, "ask").await.unwrap();
            assert!(reply.is_error() && reply.questions.is_empty());
            assert_contains(reply.text(), "2026-07-28");
        }
    }
}

#[tokio::test]
async fn a_server_with_no_auth_never_learns_who_calls() {
    let who = Tool::new("who", |who: Option<Identity>| async move { who.is_some().to_string() });
    let client = client(builder().tool(who)).identity(Identity::new("ann"));
    assert_eq!(run(&client, "who").await.unwrap().text(), "false");
}

#[tokio::test]
async fn a_token_goes_through_the_verifier_and_reaches_the_handler() {
    let echo = Tool::new("echo", |token: BearerToken| async move { token.expose().to_owned() });
    let client = client(builder().auth(auth()).tool(echo.required_scopes(["read"])));
    let calling_with = async |token| run(&client.clone().token(token), "echo").await;
    assert_eq!(calling_with("ann:read").await.unwrap().text(), "ann:read");
    assert_refused(calling_with("ann:").await, ErrorCode::UNAUTHORIZED, "read");
    assert_refused(calling_with("rubbish").await, ErrorCode::UNAUTHORIZED, "unknown");
}
