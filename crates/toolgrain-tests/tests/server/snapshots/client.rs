//! Taking a snapshot, and keeping it in a file. Also what else the client tells of its transport.

use serde_json::{Value, json};
use toolgrain_core::{
    Context, ErrorCode, Identity, Progress, Prompt, Resource, Revision, ServerBuilder, Structured,
    Tool, ToolError,
    ask::Answer,
    plugin::{Method, Plugin, Registry},
    testing::Snapshot,
};

use super::snapshot;
use crate::support::*;

fn library(names: [&'static str; 3]) -> ServerBuilder {
    names.into_iter().fold(builder().instructions("Be kind.\nBe brief."), |builder, name| {
        builder
            .tool(named(name))
            .prompt(Prompt::new(name, || async { "" }))
            .resource(Resource::new(format!("books://{name}"), name, || async { "" }))
            .resource(Resource::template(format!("{name}://{{id}}"), name, || async { "" }))
    })
}

fn file(snapshot: &Snapshot) -> Value {
    serde_json::from_str(&snapshot.to_json()).unwrap()
}

#[tokio::test]
async fn it_holds_every_page_of_every_list_in_every_revision() {
    for revision in revisions() {
        let client = client(library(["a", "b", "c"]).page_size(1)).revision(revision);
        let file =
            file(&tokio::spawn(async move { client.snapshot().await }).await.unwrap().unwrap());
        for list in ["tools", "resources", "templates", "prompts"] {
            assert_eq!(file[list].as_object().unwrap().len(), 3, "{list} {revision}");
        }
        assert_eq!(file["revision"], revision.as_str());
        assert_eq!(file["instructions"], "Be kind.\nBe brief.");
        assert_eq!(file["capabilities"], json!({ "prompts": {}, "resources": {}, "tools": {} }));
    }
}

#[tokio::test]
async fn it_holds_what_this_caller_sees() {
    let staff = named("pay").visible_if(|caller| caller.subject() == "ann");
    let anonymous = client(builder().auth(auth()).tool(named("read")).tool(staff));
    assert_refused(anonymous.snapshot().await, ErrorCode::UNAUTHORIZED, "Sign in");
    let ann = anonymous.clone().identity(Identity::new("ann")).snapshot().await.unwrap();
    let bob = anonymous.token("bob:").snapshot().await.unwrap();
    assert_eq!(ann.compare(&bob).to_string(), "breaking: tool `pay`: The tool was removed.\n");
}

#[tokio::test]
async fn the_text_is_stable_and_reads_back_as_editors_save_it() {
    let taken = snapshot(library(["a", "b", "c"])).await;
    let text = taken.to_json();
    assert_eq!(text, snapshot(library(["c", "a", "b"]).page_size(2)).await.to_json());
    assert!(text.starts_with("{\n  \"capabilities\": {\n") && text.ends_with("\n}\n"), "{text}");
    for saved in [text.clone(), format!("\u{feff}{}", text.replace('\n', "\r\n"))] {
        assert_eq!(Snapshot::from_json(&saved).unwrap(), taken);
    }
}

#[test]
fn a_file_that_is_no_snapshot_of_this_format_is_a_clear_error() {
    let error = |text| Snapshot::from_json(text).unwrap_err().to_string();
    assert_contains(error(r#"{"format":2,"other":1}"#), "is in format 2, and this version");
    assert_contains(error(r#"{"tools":[]}"#), "not a snapshot");
    assert_contains(error(r#"{"format":1}"#), "missing field");
    assert_contains(error("<<<<<<< HEAD"), "line 1");
}

#[tokio::test]
async fn over_stdio_a_protected_server_needs_an_identity_and_can_ask_an_older_client() {
    let over_http = client(builder().auth(auth()).tool(Tool::new("ask", ask_name)))
        .revision(Revision::V2025_06_18)
        .answer("who", Answer::Accepted(json!({ "name": "Ann" })))
        .token("ann:");
    assert!(run(&over_http, "ask").await.unwrap().is_error());
    let over_stdio = over_http.over_stdio();
    assert_refused(run(&over_stdio, "ask").await, ErrorCode::UNAUTHORIZED, "Sign in");
    assert_eq!(run(&over_stdio.identity(Identity::new("ann")), "ask").await.unwrap().text(), "Ann");
}

#[tokio::test]
async fn a_reply_has_the_notifications_in_order_and_apart_from_progress() {
    async fn count(context: Context) -> Result<Structured<Value>, ToolError> {
        context.notify("acme/tick", json!({ "n": 1 })).await?;
        context.progress(Progress::new(1.0));
        context.notify("acme/tick", json!({ "n": 2 })).await?;
        Ok(Structured(json!({})))
    }
    struct Counter;
    impl Plugin for Counter {
        fn register(self, registry: &mut Registry) {
            registry.method(Method::new("acme/count", count).streams());
        }
    }
    let reply = client(builder().plugin(Counter)).request("acme/count", json!({})).await.unwrap();
    let tick = |n| json!({ "jsonrpc": "2.0", "method": "acme/tick", "params": { "n": n } });
    assert_eq!(reply.notifications, [tick(1), tick(2)]);
    assert_eq!(reply.progress.len(), 1);
}
