//! Names, descriptions and hints.

use serde_json::{Map, Value, json};

use crate::support::*;

#[tokio::test]
async fn names_are_safe_and_unique() {
    let get = |id: &str| json!({ "get": { "operationId": id } });
    let long = "x".repeat(80);
    let paths = json!({
        "/a": get("issues/list-all"), "/b": get("list"), "/c": get("list"), "/d": get("2fa.check"),
        "/e/{id}": { "get": {}, "put": { "operationId": "一覧" } }, "/f-g": { "get": {} }, "/f/g": { "get": {} }, "/f.g": { "get": {} },
        "/h": get(&format!("{long}1")), "/i": get(&format!("{long}2")),
    });
    let names = Bridge::new(all_of(&document(paths, json!({})))).names().await;
    assert_eq!(names.len(), 11);
    for name in [
        "issues_list-all",
        "list_get_b",
        "list_get_c",
        "_2fa_check",
        "get_e_by_id",
        "put_e_by_id",
        "get_f-g",
    ] {
        assert!(names.contains(&name.to_owned()), "{name} in {names:?}");
    }
    let is_safe = |letter: char| letter.is_ascii_alphanumeric() || "_-".contains(letter);
    assert!(names.iter().all(|name| name.len() <= 64 && name.chars().all(is_safe)), "{names:?}");
}

#[tokio::test]
async fn odd_and_repeated_parameter_names_map_back() {
    let query = ["Date", "Date<", "Date>", "filter[a]", "filter_a", "$top", "id"];
    let mut parameters = query.map(|name| json!({ "name": name, "in": "query" })).to_vec();
    parameters.push(json!({ "name": "id", "in": "path" }));
    let bridge = Bridge::new(operation("get", "/{id}", json!({ "parameters": parameters })));
    let names =
        ["Date", "Date_gt", "Date_lt", "filter_a", "filter_a_query", "id", "id_query", "top"];
    assert_eq!(bridge.arguments().await, names);
    let arguments: Map<_, _> = names.iter().map(|it| (it.to_string(), json!(it))).collect();
    assert_eq!(
        bridge.target(arguments.into()).await,
        "/id?Date=Date&Date%3C=Date_lt&Date%3E=Date_gt&filter%5Ba%5D=filter_a_query&filter_a=filter_a&%24top=top&id=id_query"
    );
}

#[tokio::test]
async fn hints_come_from_the_method() {
    for (method, hints) in [
        ("get", json!({ "readOnlyHint": true, "idempotentHint": true })),
        ("put", json!({ "destructiveHint": true, "idempotentHint": true })),
        ("delete", json!({ "destructiveHint": true, "idempotentHint": true })),
        ("patch", json!({ "destructiveHint": true })),
        ("post", Value::Null),
    ] {
        let bridge = Bridge::new(operation(method, "/", json!({})));
        assert_eq!(bridge.tools().await[0]["annotations"], hints);
        assert_eq!(bridge.sent(json!({})).await.method().as_str(), method.to_uppercase());
    }
}

#[tokio::test]
async fn long_texts_and_choices_are_cut_to_fit_and_still_enforced() {
    let prose = "é\" word ".repeat(20_000);
    let zones: Vec<_> = (0..5000).map(|at| format!("zone-{at}")).collect();
    let zone =
        json!({ "name": "zone", "in": "query", "description": prose, "schema": { "enum": zones } });
    let get = json!({ "summary": "Short", "description": prose, "deprecated": true, "parameters": [zone] });
    let bridge = Bridge::new(operation("get", "/", get));
    let tool = &bridge.tools().await[0];
    assert!(tool.to_string().len() <= 16 << 10);
    assert!(tool["description"].as_str().unwrap().starts_with("Deprecated. Short\n\né\" word"));
    assert!(tool.to_string().contains("One of 5000 values"));
    assert_eq!(bridge.target(json!({ "zone": "zone-4999" })).await, "/?zone=zone-4999");
    bridge.assert_refuses(json!({ "zone": "moon" }), "`zone`").await;
}

#[tokio::test]
async fn an_update_says_that_a_field_can_be_null() {
    let schema = object(json!({ "due": { "type": "string", "nullable": true } }));
    let patch = json!({ "requestBody": body_of("application/merge-patch+json", schema) });
    let bridge = Bridge::new(operation("patch", "/", patch));
    assert_eq!(bridge.schema().await["properties"]["due"]["description"], "It can be `null`.");
    let sent = bridge.sent(json!({ "due": null })).await;
    assert_eq!(sent.headers()["content-type"], "application/merge-patch+json");
    assert_eq!(sent.body(), r#"{"due":null}"#);
}
