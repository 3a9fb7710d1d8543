//! `server/discover`, `initialize` and `ping`, and the revision in which a request is served.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use toolgrain_core::{
    Args, Context, ErrorCode, Group, HandleOptions, Icon, Message, Prompt, Resource, Revision,
    Server, Tool,
    adapter::{Handshake, Session},
};
use toolgrain_tests::direct::{request, result, send};

use crate::support::*;

fn described() -> Server {
    builder()
        .title("Test")
        .icon(Icon::new("https://example.com/icon.png"))
        .website_url("https://example.com")
        .instructions("Be brief.")
        .tool(Tool::new("revision", |context: Context| async move { context.revision().as_str() }))
        .build()
        .unwrap()
}

async fn capabilities(server: &Server, revision: Revision) -> Value {
    let method = if revision.has_handshake() { "initialize" } else { "server/discover" };
    result(server, revision, method, hello(revision.as_str())).await["capabilities"].take()
}

#[tokio::test]
async fn discovery_describes_the_server() {
    let expected = json!({
        "resultType": "complete",
        "supportedVersions": ["2026-07-28", "2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"],
        "capabilities": { "tools": {} },
        "instructions": "Be brief.",
        "ttlMs": 0,
        "cacheScope": "public",
        "_meta": { "io.modelcontextprotocol/serverInfo": {
            "name": "test",
            "version": "1.2.3",
            "title": "Test",
            "websiteUrl": "https://example.com",
            "icons": [{ "src": "https://example.com/icon.png" }],
        } },
    });
    assert_eq!(result(&described(), LATEST, "server/discover", json!({})).await, expected);
}

#[tokio::test]
async fn initialize_agrees_to_each_handshake_revision_with_the_fields_that_it_has() {
    for revision in handshake_revisions() {
        let reply = result(&described(), BATCHING, "initialize", hello(revision.as_str())).await;
        assert_eq!(reply["protocolVersion"], revision.as_str());
        assert_eq!(reply["instructions"], "Be brief.");
        let info = &reply["serverInfo"];
        assert_eq!((&info["name"], &info["version"]), (&json!("test"), &json!("1.2.3")));
        assert_eq!(info["title"].is_string(), revision >= Revision::V2025_06_18);
        assert_eq!(info["icons"].is_array(), revision >= Revision::V2025_11_25);
    }
}

#[tokio::test]
async fn initialize_offers_the_newest_handshake_revision_for_any_other() {
    for version in ["2026-07-28", "2099-01-01", "1.0", ""] {
        let reply = result(&described(), BATCHING, "initialize", hello(version)).await;
        assert_eq!(reply["protocolVersion"], "2025-11-25");
    }
    let response = send(&described(), BATCHING, "initialize", json!({})).await;
    assert_eq!(code(&response), ErrorCode::INVALID_PARAMS);
}

#[tokio::test]
async fn each_method_exists_only_in_its_revisions() {
    let server = described();
    for revision in handshake_revisions() {
        assert_eq!(result(&server, revision, "ping", json!({})).await, json!({}));
        let response = send(&server, revision, "server/discover", json!({})).await;
        assert_eq!(code(&response), ErrorCode::METHOD_NOT_FOUND);
    }
    for method in ["ping", "initialize", "logging/setLevel"] {
        let response = send(&server, LATEST, method, hello("2025-11-25")).await;
        assert_eq!(code(&response), ErrorCode::METHOD_NOT_FOUND, "{method}");
    }
}

#[tokio::test]
async fn meta_chooses_the_revision_before_the_transport_does() {
    let server = described();
    let after_handshake = || connected(Revision::V2025_06_18, Sent::default().absent_peer());
    for (stated, options, expected) in [
        (LATEST, after_handshake(), "2026-07-28"),
        (BATCHING, after_handshake(), "2025-06-18"),
        (BATCHING, HandleOptions::new().revision(Revision::V2024_11_05), "2024-11-05"),
        (BATCHING, HandleOptions::new(), "2025-03-26"),
    ] {
        let response = handle(&server, call(stated, "revision"), options).await.unwrap();
        assert_eq!(text(&response), expected);
    }
}

#[tokio::test]
async fn an_unknown_revision_is_refused_with_the_supported_ones() {
    let mut message = call(LATEST, "revision");
    message["params"]["_meta"]["io.modelcontextprotocol/protocolVersion"] = "2099-01-01".into();
    let response = handle(&described(), message, HandleOptions::new()).await.unwrap();
    assert_eq!(code(&response), ErrorCode::UNSUPPORTED_REVISION);
    assert_eq!(response["error"]["data"]["requested"], "2099-01-01");
    assert_eq!(response["error"]["data"]["supported"][0], "2026-07-28");
}

#[tokio::test]
async fn the_latest_revision_needs_both_fields_of_meta() {
    for field in ["protocolVersion", "clientCapabilities"] {
        let (mut message, key) =
            (call(LATEST, "revision"), format!("io.modelcontextprotocol/{field}"));
        message["params"]["_meta"].as_object_mut().unwrap().remove(&key);
        let response = handle(&described(), message, HandleOptions::new()).await.unwrap();
        assert_eq!(code(&response), ErrorCode::INVALID_PARAMS);
        assert_contains(response.to_string(), &key);
    }
}

#[tokio::test]
async fn notifications_and_responses_get_no_reply_and_run_nothing() {
    let events = Events::default();
    let server = server_of(events.tool("run"));
    for message in [
        json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }),
        json!({ "jsonrpc": "2.0", "method": "tools/call", "params": { "name": "run" } }),
        json!({ "jsonrpc": "2.0", "id": 1, "result": {} }),
    ] {
        assert_eq!(handle(&server, message, HandleOptions::new()).await, None);
    }
    assert!(events.all().is_empty());
}

#[tokio::test]
async fn a_server_advertises_and_serves_exactly_what_it_has() {
    #[derive(Deserialize, JsonSchema)]
    struct Switch {
        on: bool,
    }
    let completing =
        Prompt::new("p", |Args(switch): Args<Switch>| async move { switch.on.to_string() });
    let cases = [
        (builder(), json!({})),
        (builder().tool(named("t")), json!({ "tools": {} })),
        (builder().prompt(Prompt::new("p", || async { "" })), json!({ "prompts": {} })),
        (
            builder().resource(Resource::new("a://b", "r", || async { "" })),
            json!({ "resources": {} }),
        ),
        (builder().prompt(completing), json!({ "prompts": {}, "completions": {} })),
    ];
    for (builder, expected) in cases {
        let server = builder.build().unwrap();
        for revision in revisions() {
            let mut advertised = expected.clone();
            if revision == Revision::V2024_11_05 {
                advertised.as_object_mut().unwrap().remove("completions");
            }
            assert_eq!(capabilities(&server, revision).await, advertised, "{revision}");
            for (capability, method) in [
                ("tools", "tools/list"),
                ("prompts", "prompts/list"),
                ("resources", "resources/list"),
                ("resources", "resources/templates/list"),
                ("completions", "completion/complete"),
            ] {
                let response = send(&server, revision, method, json!({})).await;
                let is_served = response["error"]["code"] != ErrorCode::METHOD_NOT_FOUND.0;
                assert_eq!(is_served, expected[capability].is_object(), "{method} {revision}");
            }
        }
    }
}

#[tokio::test]
async fn list_changes_are_advertised_only_where_they_can_happen_and_be_sent() {
    let replaceable = builder().replaceable_group("plugins", Group::new()).build().unwrap();
    for (server, expected) in
        [(&replaceable, json!({ "listChanged": true })), (&described(), json!({}))]
    {
        let initialize = request(BATCHING, "initialize", hello("2025-11-25"));
        let handshake = Handshake::of(&Message::from_value(initialize.clone()).unwrap()).unwrap();
        let options = HandleOptions::new().session(Session::of_connection(&handshake));
        let response = handle(server, initialize, options).await.unwrap();
        assert_eq!(response["result"]["capabilities"]["tools"], expected);
    }
    for revision in revisions() {
        let tools = capabilities(&replaceable, revision).await["tools"].take();
        assert_eq!(tools["listChanged"] == true, revision == LATEST);
    }
}

#[tokio::test]
async fn a_message_over_the_limit_is_refused_by_the_settings_name() {
    let server = builder().tool(named("t")).max_message_bytes(100).build().unwrap();
    assert_eq!(text(&send(&server, BATCHING, "tools/call", json!({ "name": "t" })).await), "t");
    let large = json!({ "name": "t", "arguments": { "text": "x".repeat(100) } });
    let response = send(&server, BATCHING, "tools/call", large).await;
    assert_eq!((code(&response), &response["id"]), (ErrorCode::INVALID_REQUEST, &json!(1)));
    assert_contains(response.to_string(), "max_message_bytes");
}
