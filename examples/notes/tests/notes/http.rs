//! REST and MCP side by side, over real connections.

use serde_json::{Value, json};
use toolgrain_axum::{HttpListener, listen};
use toolgrain_core::Auth;

use crate::support::{Caller, auth, json_of, store, titles};

async fn start(auth: Option<Auth>) -> Caller {
    let store = store();
    let link = toolgrain_openapi::AppLink::new();
    let server = notes::server(store.clone(), auth, link.clone()).unwrap();
    let listener = HttpListener::bind("127.0.0.1:0").await.unwrap();
    let caller = Caller::new(format!("http://{}", listener.local_addr()));
    let notifier = server.notifier();
    let listener = listener.configure(|mcp| mcp.sessions());
    listen(server, listener.router(move |mcp| link.connect(notes::app(store, notifier, mcp))))
        .await
        .unwrap();
    caller
}

/// What the caller finds, which must be the same both ways.
async fn found(caller: &Caller) -> Value {
    let over_rest = json_of(caller.get("/notes").await);
    let over_mcp = json_of(caller.call("search_notes", json!({})).await);
    assert_eq!(over_rest, over_mcp["result"]["structuredContent"]);
    over_rest
}

/// The statuses of a read, a write and a delete, which must be the same both ways.
async fn statuses(caller: &Caller) -> [u16; 3] {
    let note = json!({ "title": "Trespass" });
    let pairs = [
        (caller.get("/notes").await, caller.call("search_notes", json!({})).await),
        (caller.post("/notes", note.clone()).await, caller.call("add_note", note).await),
        (caller.delete("/notes/1").await, caller.call("delete_note", json!({ "id": 1 })).await),
    ];
    pairs.map(|(rest, mcp)| {
        assert_eq!(rest.status(), mcp.status(), "{rest:?} {mcp:?}");
        rest.status().as_u16()
    })
}

#[tokio::test]
async fn rest_and_mcp_share_the_notes() {
    let caller = start(None).await;
    let created = caller.post("/notes", json!({ "title": "By REST", "tag": "work" })).await;
    assert_eq!(created.status(), 201);
    caller.call("add_note", json!({ "title": "By MCP", "body": "Hello." })).await;
    assert_eq!(titles(&found(&caller).await), ["By MCP", "By REST"]);
    assert_eq!(titles(&json_of(caller.get("/notes?tag=work&limit=5").await)), ["By REST"]);

    let note = json!({ "id": 2, "title": "By MCP", "body": "Hello." });
    assert_eq!(json_of(caller.get("/notes/2").await), note);
    assert_eq!(caller.delete("/notes/2").await.status(), 204);
    assert_eq!(caller.get("/notes/2").await.status(), 404);
    assert_eq!(titles(&found(&caller).await), ["By REST"]);
}

#[tokio::test]
async fn rest_and_mcp_refuse_the_same_input() {
    let caller = start(None).await;
    for (field, note) in [
        ("title", json!({ "title": "" })),
        ("title", json!({ "title": "é".repeat(201) })),
        ("body", json!({ "title": "Long", "body": "a".repeat(10_001) })),
        ("tag", json!({ "title": "Long tag", "tag": "a".repeat(1000) })),
        ("tags", json!({ "title": "Misspelled", "tags": "work" })),
    ] {
        let rest = caller.post("/notes", note.clone()).await;
        assert!(rest.status() == 422 && rest.body().contains(field), "{rest:?}");
        assert_eq!(json_of(caller.call("add_note", note).await)["result"]["isError"], true);
    }
    assert_eq!(caller.get("/notes?limit=101").await.status(), 422);
    assert_eq!(caller.get("/notes?tags=work").await.status(), 400);
    assert!(titles(&found(&caller).await).is_empty());
}

#[tokio::test]
async fn a_note_that_is_added_while_the_user_decides_is_kept() {
    let caller = start(None).await;
    let add = |title| caller.post("/notes", json!({ "title": title, "tag": "work" }));
    let modern = caller
        .with("mcp-protocol-version", "2026-07-28")
        .with("mcp-method", "tools/call")
        .with("mcp-name", "delete_tagged");
    let meta = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": { "elicitation": { "form": {} } },
    });
    let params = json!({ "name": "delete_tagged", "arguments": { "tag": "work" }, "_meta": meta });
    let mut call = json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params });

    add("Before").await;
    let asked = json_of(modern.post("/mcp", call.clone()).await);
    add("Meanwhile").await;
    call["params"]["requestState"] = asked["result"]["requestState"].clone();
    call["params"]["inputResponses"] =
        json!({ "confirm": { "action": "accept", "content": { "delete": true } } });
    modern.post("/mcp", call).await;
    assert_eq!(titles(&found(&caller).await), ["Meanwhile"]);
}

#[tokio::test]
async fn other_sites_pages_are_refused() {
    let caller = start(None).await;
    caller.post("/notes", json!({ "title": "Diary" })).await;
    assert_eq!(statuses(&caller.with("host", "rebound.example")).await, [403; 3]);
    assert_eq!(statuses(&caller.with("origin", "https://other.example")).await, [403; 3]);
    assert_eq!(statuses(&caller.with("origin", "null")).await, [403; 3]);
    assert_eq!(titles(&found(&caller).await), ["Diary"]);
}

#[tokio::test]
async fn every_route_needs_a_good_token() {
    let caller = start(auth()).await;
    assert_eq!(statuses(&caller).await, [401; 3]);
    assert_eq!(statuses(&caller.with("authorization", "Basic user-1+notes")).await, [401; 3]);
    assert_eq!(statuses(&caller.token("forged")).await, [401; 3]);
    assert_eq!(statuses(&caller.token("user-1+other")).await, [403; 3]);
    assert_eq!(statuses(&caller.token("outage")).await, [503; 3]);
    assert_eq!(
        caller.get("/notes/1").await.headers()["www-authenticate"],
        r#"Bearer scope="notes""#
    );
}

#[tokio::test]
async fn a_user_reaches_only_their_own_notes_and_needs_a_scope_to_delete() {
    let caller = start(auth()).await;
    let (owner, other) = (caller.token("user-1+notes"), caller.token("user-2+notes+notes:delete"));
    owner.post("/notes", json!({ "title": "Diary" })).await;
    other.call("add_note", json!({ "title": "Hiring" })).await;

    assert_eq!(titles(&found(&other).await), ["Hiring"]);
    assert_eq!(other.get("/notes/1").await.status(), 404);
    assert_eq!(other.delete("/notes/1").await.status(), 404);

    let refused = owner.delete("/notes/1").await;
    assert_eq!(refused.status(), 403);
    let challenge = refused.headers()["www-authenticate"].to_str().unwrap();
    assert!(challenge.contains(r#"error="insufficient_scope", scope="notes notes:delete""#));
    assert_eq!(titles(&found(&owner).await), ["Diary"]);
    assert_eq!(caller.token("user-1+notes+notes:delete").delete("/notes/1").await.status(), 204);
}
