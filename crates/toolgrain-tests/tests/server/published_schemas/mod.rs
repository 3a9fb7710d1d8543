//! Everything that a server sends fits the protocol's published schema for its revision.
//!
//! The schemas are not part of this repository, so these tests run with `--ignored`, and with
//! `MCP_SCHEMA_DIR` naming their folder.

mod fixture;
mod schema;
mod talking_back;

use serde_json::{Value, json};
use toolgrain_core::{
    Args, Group, HandleOptions, Message, Prompt, RequestId, Resource, Revision, Server, Tool,
    adapter::PeerRequest,
};
use toolgrain_tests::direct::{exchange, request, send};

use toolgrain_tests::listening::Listener;

use crate::support::*;
use fixture::everything;
use schema::{Schema, examples};

/// Each method that has the same result in every revision, with its name in the schemas.
const METHODS: [(&str, &str); 8] = [
    ("tools/list", "ListTools"),
    ("tools/call", "CallTool"),
    ("prompts/list", "ListPrompts"),
    ("prompts/get", "GetPrompt"),
    ("resources/list", "ListResources"),
    ("resources/templates/list", "ListResourceTemplates"),
    ("resources/read", "ReadResource"),
    ("completion/complete", "Complete"),
];

fn samples(method: &str) -> Vec<Value> {
    let named = |name: &str| json!({ "name": name, "arguments": { "label": "a" } });
    let completing = |name| {
        let reference = json!({ "type": "ref/prompt", "name": "messages" });
        json!({ "ref": reference, "argument": { "name": name, "value": "" } })
    };
    match method {
        "tools/call" => ["tree", "dynamic", "blocks", "list", "whole", "fail"].map(named).into(),
        "prompts/get" => vec![named("messages")],
        "resources/read" => vec![json!({ "uri": "a://fixed" }), json!({ "uri": "a://tree/a" })],
        "completion/complete" => ["is_open", "label"].map(completing).into(),
        _ => vec![json!({})],
    }
}

async fn on_a_connection(
    server: &Server,
    revision: Revision,
    message: Value,
    sent: &Sent,
) -> Value {
    let options = connected(revision, sent.absent_peer());
    handle(server, message, options).await.unwrap()
}

#[test]
#[ignore = "needs MCP_SCHEMA_DIR"]
fn the_check_refuses_what_a_revision_lacks() {
    let audio =
        json!({ "content": [{ "type": "audio", "data": "AQ==", "mimeType": "audio/wav" }] });
    for revision in revisions() {
        let fits = Schema::of(revision).errors("CallToolResult", &audio).is_empty();
        assert_eq!(fits, revision != LATEST && revision != Revision::V2024_11_05, "{revision}");
    }
}

#[tokio::test]
#[ignore = "needs MCP_SCHEMA_DIR"]
async fn results() {
    let server = everything();
    let paged = builder().page_size(1).tool(named("a")).tool(named("b")).build().unwrap();
    for revision in revisions() {
        let mut schema = Schema::of(revision);
        for (method, name) in METHODS {
            for params in samples(method) {
                let response = send(&server, revision, method, params).await;
                schema.check_message(&response, "/result", &format!("{name}Result"));
            }
        }
        let page = send(&paged, revision, "tools/list", json!({})).await;
        schema.check_message(&page, "/result/nextCursor", "Cursor");

        let openings = match revision.has_handshake() {
            true => &[("initialize", "InitializeResult"), ("ping", "EmptyResult")][..],
            false => &[("server/discover", "DiscoverResult")],
        };
        for (method, name) in openings {
            let message = request(revision, method, hello(revision.as_str()));
            let response = on_a_connection(&server, revision, message, &Sent::default()).await;
            schema.check_message(&response, "/result", name);
        }
    }
}

#[tokio::test]
#[ignore = "needs MCP_SCHEMA_DIR"]
async fn errors() {
    let (server, protected, closed) =
        (everything(), builder().auth(auth()).build().unwrap(), everything());
    closed.shutdown().await;
    for revision in revisions() {
        let mut schema = Schema::of(revision);
        for (server, method, params, name) in [
            (&server, "missing", json!({}), "MethodNotFoundError"),
            (&server, "tools/call", json!({ "name": "missing" }), "InvalidParamsError"),
            (&server, "resources/read", json!({ "uri": "a://missing" }), "InvalidParamsError"),
            (&server, "resources/read", json!({ "uri": "a://fail" }), "InternalError"),
            (&protected, "tools/list", json!({}), "Error"),
            (&closed, "tools/list", json!({}), "Error"),
        ] {
            let response = send(server, revision, method, params).await;
            assert!(response["error"].is_object(), "{response}");
            schema.check("JSONRPCMessage", &response);
            if revision == LATEST {
                schema.check(name, &response["error"]);
            }
        }
    }

    let mut schema = Schema::of(LATEST);
    let unsupported = call(LATEST, "list").to_string().replace("2026-07-28", "2099-01-01");
    for (text, pointer, name) in [
        ("{".to_owned(), "/error", "ParseError"),
        (r#"{"id":1}"#.to_owned(), "/error", "InvalidRequestError"),
        (unsupported, "", "UnsupportedProtocolVersionError"),
        (call(LATEST, "ask").to_string(), "", "MissingRequiredClientCapabilityError"),
    ] {
        let response = exchange(&server, text, HandleOptions::new()).await.unwrap();
        schema.check_message(&response, pointer, name);
    }
}

#[tokio::test]
#[ignore = "needs MCP_SCHEMA_DIR"]
async fn a_batch() {
    let batch = json!([call(BATCHING, "blocks"), with_id(2, call(BATCHING, "missing"))]);
    let responses = handle(&everything(), batch, HandleOptions::new()).await.unwrap();
    Schema::of(BATCHING).check_message(&responses, "", "JSONRPCBatchResponse");
}

#[tokio::test]
#[ignore = "needs MCP_SCHEMA_DIR"]
async fn questions() {
    let server = everything();
    for (revision, count) in revisions().zip([5, 5, 3, 2, 2]) {
        let mut schema = Schema::of(revision);
        for method in ["tools/call", "prompts/get", "resources/read"] {
            let message =
                capable_request(revision, method, json!({ "name": "ask", "uri": "a://ask" }));
            let sent = Sent::default();
            let response = on_a_connection(&server, revision, message, &sent).await;
            if revision.has_handshake() {
                assert_eq!(sent.all().len(), count);
                sent.all().iter().for_each(|sent| schema.check_message(sent, "", "ServerRequest"));
            } else {
                assert_eq!(response["result"]["inputRequests"].as_object().unwrap().len(), count);
                schema.check_message(&response, "/result", "InputRequiredResult");
            }
        }
    }
}

#[tokio::test]
#[ignore = "needs MCP_SCHEMA_DIR"]
async fn forms() {
    for revision in crate::forms::REVISIONS {
        let mut schema = Schema::of(revision);
        for (field, shape) in crate::forms::every_shape(revision).await {
            schema.check("PrimitiveSchemaDefinition", &field);
            // Any choice passes as a plain string, so each is also checked as its own shape.
            schema.check(shape, &field);
        }
    }
}

#[tokio::test]
#[ignore = "needs MCP_SCHEMA_DIR"]
async fn notifications() {
    for revision in revisions() {
        let (server, sent) = (everything(), Sent::default());
        let params = json!({ "name": "progress", "_meta": { "progressToken": "a" } });
        on_a_connection(&server, revision, request(revision, "tools/call", params), &sent).await;
        if revision.has_handshake() {
            sent.push(&PeerRequest::withdrawal(&RequestId::String("a".into())));
        } else {
            let mut changes = Listener::to_lists(&server).await;
            let plugins = Group::new()
                .tool(named("new"))
                .prompt(Prompt::new("new", || async { "" }))
                .resource(Resource::new("a://new", "new", || async { "" }));
            server.replace_group("plugins", plugins).unwrap();
            let notices = changes.take().await.into_iter().chain([changes.first]);
            notices.for_each(|notice| sent.push(notice.to_string().as_bytes()));
        }
        assert_eq!(sent.all().len(), if revision.has_handshake() { 3 } else { 6 });
        let mut schema = Schema::of(revision);
        sent.all().iter().for_each(|sent| schema.check_message(sent, "", "ServerNotification"));
    }
}

#[tokio::test]
#[ignore = "needs MCP_SCHEMA_DIR"]
async fn the_example_requests_are_served() {
    let any = |_: Args<Value>| async { "text" };
    let server = builder()
        .tool(Tool::new("get_weather", any))
        .tool(Tool::new("build_simulation", any))
        .prompt(Prompt::new("code_review", any))
        .resource(Resource::template("file:///{+path}", "file", any))
        .replaceable_group("plugins", Group::new())
        .build()
        .unwrap();
    let mut schema = Schema::of(LATEST);
    for (method, name) in METHODS.into_iter().chain([("server/discover", "Discover")]) {
        let mut requests = examples(&format!("{name}Request"));
        if matches!(name, "CallTool" | "GetPrompt" | "Complete") {
            let params = examples(&format!("{name}RequestParams"));
            requests.extend(params.into_iter().map(|params| request(LATEST, method, params)));
        }
        for request in requests {
            let response = handle(&server, request.clone(), HandleOptions::new()).await.unwrap();
            assert_eq!(response["id"], request["id"]);
            schema.check_message(&response, "/result", &format!("{name}Result"));
        }
    }
    for notice in examples("CancelledNotification") {
        assert!(Message::from_value(notice).unwrap().cancels().is_some());
    }
}
