//! How a tool is described in each revision.

use std::time::Duration;

use serde_json::json;
use toolgrain_core::{CacheHint, Icon, Revision, Tool};
use toolgrain_tests::direct;

use crate::support::*;

#[tokio::test]
async fn each_revision_gets_the_fields_that_it_knows() {
    let icon = Icon::new("https://example.com/a.png").mime_type("image/png").sizes(["48x48"]);
    let server = serve([Tool::new("find", || async {})
        .title("Find")
        .description("Finds.")
        .icon(icon.for_dark_theme(true))
        .meta("a/b", 1)
        .read_only()
        .idempotent()
        .destructive(false)
        .open_world(false)]);
    let listed = async |revision| tools(&server, revision).await[0].take();

    let mut expected = json!({
        "name": "find",
        "description": "Finds.",
        "inputSchema": { "type": "object", "properties": {}, "additionalProperties": false },
    });
    assert_eq!(listed(Revision::V2024_11_05).await, expected);

    expected["annotations"] = json!({
        "title": "Find",
        "readOnlyHint": true,
        "idempotentHint": true,
        "destructiveHint": false,
        "openWorldHint": false,
    });
    assert_eq!(listed(Revision::V2025_03_26).await, expected);

    expected["title"] = expected["annotations"].as_object_mut().unwrap().remove("title").unwrap();
    expected["_meta"] = json!({ "a/b": 1 });
    assert_eq!(listed(Revision::V2025_06_18).await, expected);

    expected["icons"] = json!([
        { "src": "https://example.com/a.png", "mimeType": "image/png", "sizes": ["48x48"], "theme": "dark" },
    ]);
    assert_eq!(listed(Revision::V2025_11_25).await, expected);
    assert_eq!(listed(Revision::V2026_07_28).await, expected);
}

#[tokio::test]
async fn a_bare_tool_has_only_a_name_and_a_schema() {
    let server = serve([Tool::new("a", || async {})]);
    for &revision in Revision::ALL {
        assert_eq!(
            tools(&server, revision).await,
            json!([{
                "name": "a",
                "inputSchema": { "type": "object", "properties": {}, "additionalProperties": false },
            }])
        );
    }
}

#[tokio::test]
async fn only_the_latest_revision_has_cache_hints() {
    let hint = CacheHint::private(Duration::from_secs(2));
    let server = builder().tool(Tool::new("a", || async {})).list_cache(hint).build().unwrap();
    for &revision in Revision::ALL {
        let list = direct::result(&server, revision, "tools/list", json!({})).await;
        let expected =
            if revision.has_handshake() { json!([null, null]) } else { json!([2000, "private"]) };
        assert_eq!(json!([list["ttlMs"], list["cacheScope"]]), expected);
    }
}

#[tokio::test]
async fn arguments_are_listed_in_the_order_of_their_struct() {
    #[derive(serde::Deserialize, serde::Serialize, schemars::JsonSchema)]
    struct Note {
        title: String,
        tag: Option<String>,
        body: String,
    }
    let string = r#"{"type":"string"}"#;
    let expected = format!(r#""properties":{{"title":{string},"tag":{string},"body":{string}}}"#);
    let request = direct::request(Revision::LATEST, "tools/list", json!({})).to_string();
    let list = direct::exchange_bytes(&typed::<Note>(), request, Default::default()).await.unwrap();
    let list = String::from_utf8_lossy(&list);
    assert!(list.contains(&expected), "{list}");
}
