//! Parameters in each style, and what the model cannot do with them.

use serde_json::{Value, json};

use crate::support::*;

fn with(path: &str, parameters: Value) -> Bridge {
    Bridge::new(operation("get", path, json!({ "parameters": parameters })))
}

fn styled(place: &str, style: &str, explode: bool) -> Bridge {
    let parameter =
        json!({ "name": "a-b", "in": place, "style": style, "explode": explode, "schema": {} });
    with(if place == "path" { "/{a-b}" } else { "/" }, json!([parameter]))
}

fn values() -> [Value; 3] {
    [json!("é v"), json!(["x", 2]), json!({ "B": 1, "G": true })].map(|it| json!({ "a-b": it }))
}

#[tokio::test]
async fn each_style_of_a_path_and_a_query() {
    for (place, style, explode, expected) in [
        ("path", "simple", false, ["%C3%A9%20v", "x,2", "B,1,G,true"]),
        ("path", "simple", true, ["%C3%A9%20v", "x,2", "B=1,G=true"]),
        ("path", "label", false, [".%C3%A9%20v", ".x,2", ".B,1,G,true"]),
        ("path", "label", true, [".%C3%A9%20v", ".x.2", ".B=1.G=true"]),
        ("path", "matrix", false, [";a-b=%C3%A9%20v", ";a-b=x,2", ";a-b=B,1,G,true"]),
        ("path", "matrix", true, [";a-b=%C3%A9%20v", ";a-b=x;a-b=2", ";B=1;G=true"]),
        ("query", "form", false, ["?a-b=%C3%A9%20v", "?a-b=x,2", "?a-b=B,1,G,true"]),
        ("query", "form", true, ["?a-b=%C3%A9%20v", "?a-b=x&a-b=2", "?B=1&G=true"]),
        (
            "query",
            "spaceDelimited",
            false,
            ["?a-b=%C3%A9%20v", "?a-b=x%202", "?a-b=B%201%20G%20true"],
        ),
        (
            "query",
            "pipeDelimited",
            false,
            ["?a-b=%C3%A9%20v", "?a-b=x%7C2", "?a-b=B%7C1%7CG%7Ctrue"],
        ),
        (
            "query",
            "deepObject",
            true,
            ["?a-b=%C3%A9%20v", "?a-b%5B0%5D=x&a-b%5B1%5D=2", "?a-b%5BB%5D=1&a-b%5BG%5D=true"],
        ),
    ] {
        let bridge = styled(place, style, explode);
        for (arguments, expected) in values().into_iter().zip(expected) {
            assert_eq!(bridge.target(arguments).await, format!("/{expected}"), "{style} {explode}");
        }
    }
    let with_null = styled("query", "form", true).target(json!({ "a-b": [null, 1] })).await;
    assert_eq!(with_null, "/?a-b=1");
    styled("query", "pipeDelimited", false)
        .assert_refuses(json!({ "a-b": ["x|y"] }), "separates")
        .await;
}

#[tokio::test]
async fn each_style_of_a_header_and_a_cookie() {
    for (place, style, explode, expected) in [
        ("header", "simple", false, ["é v", "x,2", "B,1,G,true"]),
        ("header", "simple", true, ["é v", "x,2", "B=1,G=true"]),
        ("cookie", "form", false, ["a-b=%C3%A9%20v", "a-b=x,2", "a-b=B,1,G,true"]),
        ("cookie", "form", true, ["a-b=%C3%A9%20v", "a-b=x; a-b=2", "B=1; G=true"]),
    ] {
        let (bridge, name) =
            (styled(place, style, explode), if place == "header" { "a-b" } else { "cookie" });
        for (arguments, expected) in values().into_iter().zip(expected) {
            assert_eq!(
                bridge.sent(arguments).await.headers()[name].as_bytes(),
                expected.as_bytes()
            );
        }
    }
}

#[tokio::test]
async fn a_query_has_only_what_the_model_sent() {
    let bridge = with(
        "/find?v=2#again",
        json!([
            { "name": "limit", "in": "query", "schema": { "type": "number", "default": 10, "nullable": true } },
            { "name": "v", "in": "query" },
            { "name": "url", "in": "query", "allowReserved": true },
            { "name": "where", "in": "query", "content": { "application/json": { "schema": { "type": "object" } } } },
        ]),
    );
    for (arguments, query) in [
        (json!({}), ""),
        (json!({ "limit": null }), ""),
        (json!({ "limit": 1e-7 }), "&limit=0.0000001"),
        (json!({ "url": "a:/b?c=d&e#f+%20%" }), "&url=a:/b?c=d%26e%23f%2B%20%25"),
        (json!({ "where": { "a": null } }), "&where=%7B%22a%22%3Anull%7D"),
    ] {
        assert_eq!(bridge.target(arguments).await, format!("/find?v=2{query}"));
    }
    bridge.assert_refuses(json!({ "v": "3" }), "`v`").await;
    let routed = with("/a/:id", json!([{ "name": "id", "in": "path" }]));
    assert_eq!(routed.target(json!({ "id": "7" })).await, "/a/7");
    let templated = with("/s?a%5B%5D=1&q={text}", json!([{ "name": "text", "in": "path" }]));
    assert_eq!(templated.target(json!({ "q": "x" })).await, "/s?a%5B%5D=1&q=x");
}

#[tokio::test]
async fn a_path_value_stays_one_segment() {
    let bridge = with("/files/{name}/raw", json!([]));
    for name in ["..", ".", ""] {
        bridge.assert_refuses(json!({ "name": name }), "`name` is in the path").await;
    }
    for (name, segment) in [
        ("../x", "..%2Fx"),
        ("a?b#c", "a%3Fb%23c"),
        ("%2e%2e", "%252e%252e"),
        ("a\\;\n", "a%5C%3B%0A"),
    ] {
        assert_eq!(bridge.target(json!({ "name": name })).await, format!("/files/{segment}/raw"));
    }
    styled("path", "label", false).assert_refuses(json!({ "a-b": "." }), "`..`").await;
    styled("path", "simple", false).assert_refuses(json!({ "a-b": [] }), "empty").await;
    with("/{a}{b}", json!([])).assert_refuses(json!({ "a": ".", "b": "." }), "`..`").await;
}

#[tokio::test]
async fn a_path_value_cannot_reach_another_operation() {
    let paths = json!({
        "/users/{id}": { "get": { "operationId": "op" } },
        "/users/export": { "get": {} }, "/users/{id}:purge": { "get": {} }, "/users/@me": { "get": {} },
        "/users/import": { "post": {} }, "/users/search/{text}": { "get": {} },
    });
    let api = || {
        toolgrain_openapi::Api::new(&document(paths.clone(), json!({})))
            .unwrap()
            .select(|it| it.id().is_some())
    };
    let bridge = Bridge::new(api());
    for id in ["export", "EXPORT", "@me", "7:purge"] {
        bridge.assert_refuses(json!({ "id": id }), "another operation").await;
    }
    for id in ["import", "search"] {
        assert_eq!(bridge.target(json!({ "id": id })).await, format!("/users/{id}"));
    }
    assert_eq!(Bridge::new(api().fix("id", "export")).target(json!({})).await, "/users/export");
}

#[tokio::test]
async fn a_variable_written_with_a_colon_cannot_reach_another_operation() {
    let (org, id) = (json!({ "name": "org", "in": "path" }), json!({ "name": "id", "in": "path" }));
    let paths = json!({
        "/:org/users/:id": { "get": { "operationId": "op", "parameters": [org, id] } },
        "/:org/users/export": { "get": { "parameters": [org] } },
    });
    let api = toolgrain_openapi::Api::new(&document(paths, json!({}))).unwrap();
    let bridge = Bridge::new(api.select(|it| it.id().is_some()));
    bridge.assert_refuses(json!({ "org": "a", "id": "export" }), "another operation").await;
    assert_eq!(bridge.target(json!({ "org": "a", "id": "7" })).await, "/a/users/7");
}

#[tokio::test]
async fn a_line_break_cannot_split_a_header() {
    let bridge = styled("header", "simple", true);
    for value in [json!("a\r\nx-admin: 1"), json!(["a\n"]), json!({ "\r": 1 }), json!("\0")] {
        bridge.assert_refuses(json!({ "a-b": value }), "line break").await;
    }
}

#[tokio::test]
async fn the_model_sets_no_credential_and_no_header_of_the_connection() {
    let headers = [
        "Authorization",
        "Host",
        "Cookie",
        "Transfer-Encoding",
        "X_Forwarded_For",
        "x-key",
        "X-HTTP-Method-Override",
    ];
    let mut parameters =
        headers.map(|name| json!({ "name": name, "in": "header", "required": true })).to_vec();
    parameters.push(json!({ "name": "key", "in": "query" }));
    parameters.push(json!({ "name": "filter", "in": "query", "schema": { "type": "object" } }));
    let mut document = document(
        json!({ "/": { "get": { "operationId": "op", "parameters": parameters } } }),
        json!({}),
    );
    document["components"]["securitySchemes"] = json!({
        "a": { "type": "apiKey", "in": "header", "name": "X-Key" },
        "b": { "type": "apiKey", "in": "query", "name": "key" },
    });
    let bridge = Bridge::new(all_of(&document));
    assert_eq!(bridge.arguments().await, ["filter"]);
    for key in ["key", "KEY", "key[]"] {
        let cause = format!("cannot have the key `{key}`");
        bridge.assert_refuses(json!({ "filter": { key: "mine" } }), &cause).await;
    }
}

#[tokio::test]
async fn a_parameter_may_share_the_schema_of_a_read_only_field() {
    let id =
        json!({ "name": "id", "in": "path", "schema": { "type": "integer", "readOnly": true } });
    let bridge = with("/{id}", json!([id]));
    assert_eq!(bridge.schema().await["required"], json!(["id"]));
    assert_eq!(bridge.target(json!({ "id": 1 })).await, "/1");
}
