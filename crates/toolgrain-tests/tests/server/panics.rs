//! A panic in users' code costs one request, is reported once, and is never shown.

use serde_json::json;
use toolgrain_core::{
    Auth, AuthError, Context, ErrorCode, Extensions, FromContext, HandleOptions, Identity, Partial,
    Progress, Prompt, Resource, ResourceLink, Tool, ToolError, ToolErrorKind, VerifyError,
    verifier_fn,
};
use toolgrain_tests::direct::{Reports, request};

use crate::support::*;

const SECRET: &str = "the database password";

fn explode<T>() -> T {
    panic!("{SECRET}")
}

#[track_caller]
fn assert_only_reported(shown: &str, reports: &Reports) {
    assert!(!shown.contains(SECRET), "{shown}");
    let report = reports.take_one();
    assert_eq!(report.kind, ToolErrorKind::Panic);
    assert_contains(report.text, SECRET);
}

#[tokio::test]
async fn in_an_extractor() {
    struct Broken;
    impl FromContext for Broken {
        async fn from_context(_: &Context) -> Result<Self, ToolError> {
            tokio::task::yield_now().await;
            explode()
        }
    }
    let reports = Reports::default();
    let broken = Tool::new("broken", |_: Broken| async {});
    let client = client(builder().tool(broken).tool(named("fine")).on_error(reports.sink()));
    let reply = run(&client, "broken").await.unwrap();
    assert!(reply.is_error());
    assert_only_reported(&reply.text(), &reports);
    assert_eq!(run(&client, "fine").await.unwrap().text(), "fine");
}

#[tokio::test]
async fn in_each_handler_that_is_not_a_tool() {
    let reports = Reports::default();
    let template = Resource::template("a://{x}", "x", || async { explode::<String>() })
        .list(|| async { explode::<Vec<ResourceLink>>() })
        .complete("x", |_: Partial| async { explode::<Vec<String>>() });
    let prompt = Prompt::new("p", || async { explode::<String>() });
    let client = client(builder().resource(template).prompt(prompt).on_error(reports.sink()));
    let completion = json!({
        "ref": { "type": "ref/resource", "uri": "a://{x}" },
        "argument": { "name": "x", "value": "" },
    });
    for (method, params) in [
        ("prompts/get", json!({ "name": "p" })),
        ("resources/read", json!({ "uri": "a://b" })),
        ("resources/list", json!({})),
        ("completion/complete", completion),
    ] {
        let error = client.request(method, params).await.unwrap_err();
        assert_eq!(error.code(), ErrorCode::INTERNAL_ERROR);
        assert_only_reported(error.message(), &reports);
    }
}

#[tokio::test]
async fn in_a_verifier_or_an_external_login() {
    let reports = Reports::default();
    let protected = |auth| builder().auth(auth).on_error(reports.sink()).build().unwrap();
    let verifier = verifier_fn(|token: String| async move {
        Ok::<_, VerifyError>(if token == "good" { Identity::new("ann") } else { explode() })
    });
    let server = protected(Auth::new(RESOURCE, verifier));
    let error = server.authorize("bad").await.unwrap_err();
    assert_eq!(error, AuthError::Unavailable);
    assert_only_reported(&error.to_string(), &reports);
    server.authorize("good").await.unwrap();

    let server = protected(Auth::external(|_| explode()));
    let error = server.authorize(&Extensions::new()).await.unwrap_err();
    assert_eq!(error, AuthError::Unavailable);
    assert_only_reported(&error.to_string(), &reports);
}

#[tokio::test]
async fn in_a_visibility_rule() {
    let (events, reports) = (Events::default(), Reports::default());
    let guarded = events.tool("guarded").visible_if(|_| explode());
    let builder = builder().auth(auth()).tool(guarded).tool(named("fine")).on_error(reports.sink());
    let client = client(builder).identity(Identity::new("ann"));
    for outcome in [run(&client, "guarded").await, client.request("tools/list", json!({})).await] {
        assert_eq!(outcome.unwrap_err().code(), ErrorCode::INTERNAL_ERROR);
    }
    assert!(events.all().is_empty());
    assert_eq!(reports.take().len(), 2);
    assert_eq!(run(&client, "fine").await.unwrap().text(), "fine");
}

#[tokio::test]
async fn in_on_error_the_report_goes_to_the_log() {
    let log = Log::capture();
    let failing = Tool::new("fail", || async { Err::<(), ToolError>("disk full".into()) });
    let client = client(builder().tool(failing).on_error(|_| explode()));
    for _ in 0..2 {
        assert!(run(&client, "fail").await.unwrap().is_error());
    }
    assert_eq!(log.text().matches("disk full").count(), 2);
}

#[tokio::test]
async fn in_a_progress_callback_the_call_goes_on() {
    let server = server_of(Tool::new("work", |context: Context| async move {
        context.progress(Progress::new(1.0));
        context.progress(Progress::new(2.0));
        "done"
    }));
    let params = json!({ "name": "work", "_meta": { "progressToken": 1 } });
    let options = HandleOptions::new().progress(|_| explode());
    let response = handle(&server, request(LATEST, "tools/call", params), options).await.unwrap();
    assert_eq!(text(&response), "done");
}

#[tokio::test]
async fn in_one_call_of_a_batch() {
    let broken = Tool::new("broken", || async { explode::<()>() });
    let server = builder().tool(broken).tool(named("fine")).build().unwrap();
    let batch = json!([call(BATCHING, "broken"), with_id(2, call(BATCHING, "fine"))]);
    let responses = handle(&server, batch, HandleOptions::new()).await.unwrap();
    assert_eq!(responses[0]["result"]["isError"], true);
    assert_eq!(text(&responses[1]), "fine");
}
