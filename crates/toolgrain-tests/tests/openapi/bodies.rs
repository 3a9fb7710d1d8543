//! JSON, forms, multipart and files.

use axum::extract::{FromRequest, Multipart};
use serde_json::{Value, json};
use toolgrain_openapi::Body;

use crate::support::*;

fn sending(media_type: &str, schema: Value, encoding: Value) -> Bridge {
    let mut body = body_of(media_type, schema);
    body["content"][media_type]["encoding"] = encoding;
    Bridge::new(operation("post", "/", json!({ "requestBody": body })))
}

fn pet() -> Value {
    json!({ "type": "object", "required": ["name"], "properties": { "name": { "type": "string" }, "age": { "type": "integer", "default": 1 } } })
}

#[tokio::test]
async fn an_objects_fields_are_arguments_unless_one_collides() {
    let put = json!({ "requestBody": body_of("application/json", pet()) });
    let flat = Bridge::new(operation("put", "/{id}", put.clone()));
    assert_eq!(flat.arguments().await, ["age", "id", "name"]);
    assert_eq!(flat.json(json!({ "id": "1", "name": "Rex" })).await, json!({ "name": "Rex" }));

    let nested = Bridge::new(operation("put", "/{name}", put));
    assert_eq!(nested.arguments().await, ["body", "name"]);
    let sent = nested.sent(json!({ "name": "old", "body": { "name": "new" } })).await;
    assert_eq!((sent.uri().path(), &sent.body()[..]), ("/old", &br#"{"name":"new"}"#[..]));
    assert_eq!(sent.headers()["content-length"], "14");
}

#[tokio::test]
async fn any_other_json_is_the_argument_body() {
    for (schema, value) in [
        (json!({ "type": "array", "items": pet() }), json!([{ "name": "Rex" }])),
        (json!({ "oneOf": [pet(), { "type": "string" }] }), json!("Rex")),
        (json!({ "type": "object" }), json!({ "any": 18_446_744_073_709_551_615_u64 })),
        (json!({ "type": "object", "required": ["kind"] }), json!({ "kind": 1, "more": 2 })),
        (json!({ "type": "string", "nullable": true }), Value::Null),
    ] {
        let bridge = Bridge::new(posting(schema, json!({})));
        assert_eq!(bridge.json(json!({ "body": value })).await, value);
    }
}

#[tokio::test]
async fn an_optional_body_is_sent_whole_or_not_at_all() {
    let mut body = body_of("application/json", pet());
    body["required"] = false.into();
    let bridge = Bridge::new(operation("post", "/", json!({ "requestBody": body })));
    let empty = bridge.sent(json!({})).await;
    assert!(empty.body().is_empty() && !empty.headers().contains_key("content-type"));
    assert_eq!(empty.headers()["content-length"], "0");
    bridge.assert_refuses(json!({ "age": 3 }), "`name` is required if").await;
}

#[tokio::test]
async fn a_body_that_takes_other_keys_gets_them_but_no_withheld_one() {
    let mut schema = object(json!({ "owner": {}, "admin": {}, "a[b]": { "type": "integer" } }));
    schema["additionalProperties"] = json!({ "type": "string" });
    let bridge = Bridge::new(posting(schema, json!({})).fix("owner", "acme").hide("admin"));
    assert_eq!(bridge.arguments().await, ["a_b"]);
    let sent = bridge.json(json!({ "a_b": 1, "more": "x" })).await;
    assert_eq!(sent, json!({ "owner": "acme", "a[b]": 1, "more": "x" }));
    for name in ["owner", "Owner", "admin", "a[b]"] {
        bridge.assert_refuses(json!({ name: "x" }), name).await;
    }
}

#[tokio::test]
async fn a_form_follows_its_encoding() {
    let fields = json!({ "a": {}, "b": {}, "c": {}, "d": {}, "e": {}, "f": {} });
    let encoding =
        json!({ "c": { "explode": false }, "d": { "style": "deepObject", "explode": true } });
    let bridge = sending("application/x-www-form-urlencoded", object(fields), encoding);
    let arguments = json!({ "a": "1+1&=", "b": [1, 2], "c": [1, 2], "d": { "x": [{ "y": 1 }], "z": [] }, "e": { "k": 1 }, "f": null });
    assert_eq!(
        bridge.text(arguments).await,
        "a=1%2B1%26%3D&b=1&b=2&c=1,2&d%5Bx%5D%5B0%5D%5By%5D=1&d%5Bz%5D=&e=%7B%22k%22%3A1%7D"
    );
}

#[tokio::test]
async fn axum_reads_a_multipart_body_back() {
    let file = json!({ "type": "string", "format": "binary" });
    let fields = json!({ "avatar": file, "more": { "type": "array", "items": file }, "meta": { "type": "object" }, "tags": { "type": "array" } });
    let bridge = sending(
        "multipart/form-data",
        object(fields),
        json!({ "avatar": { "contentType": "image/png, image/gif" } }),
    );
    let text = json!({ "content": "a\r\n--", "encoding": "text", "filename": "é\"\r\nx: 1", "media_type": "text/csv" });
    let arguments =
        json!({ "avatar": "AP8=\n", "more": [text], "meta": { "a": 1 }, "tags": ["x", 2] });
    let mut form =
        Multipart::from_request(bridge.sent(arguments).await.map(Body::from), &()).await.unwrap();
    let mut parts = Vec::new();
    while let Some(part) = form.next_field().await.unwrap() {
        let head = [part.name(), part.file_name(), part.content_type()]
            .map(Option::unwrap_or_default)
            .join("|");
        parts.push(format!("{head}|{}", part.bytes().await.unwrap().escape_ascii()));
    }
    let expected = [
        r#"meta||application/json|{\"a\":1}"#,
        "tags|||x",
        "tags|||2",
        r"avatar|avatar|image/png|\x00\xff",
        r"more|é%22%0D%0Ax: 1|text/csv|a\r\n--",
    ];
    assert_eq!(parts, expected);

    bridge.assert_refuses(json!({ "avatar": "hello world" }), "`avatar` is not base64").await;
    let forged = json!({ "content": "", "encoding": "text", "media_type": "a/b\r\nx: 1" });
    bridge.assert_refuses(json!({ "avatar": forged }), "media_type").await;
}

#[tokio::test]
async fn a_text_or_a_file_is_sent_as_it_is() {
    let binary = json!({ "type": "string", "format": "binary" });
    let png = json!({ "content": "AP8=", "encoding": "base64", "media_type": "image/png" });
    for (offered, schema, body, media_type, bytes) in [
        (
            "text/markdown",
            json!({ "type": "string" }),
            json!("# é"),
            "text/markdown",
            "# é".as_bytes(),
        ),
        ("application/xml", pet(), json!("<pet/>"), "application/xml", b"<pet/>"),
        ("application/pdf", binary.clone(), json!("AP8="), "application/pdf", b"\0\xff"),
        ("application/octet-stream", json!({}), png.clone(), "application/octet-stream", b"\0\xff"),
        ("image/*", binary, png, "image/png", b"\0\xff"),
        ("*/*", json!({ "type": "array" }), json!([1]), "application/json", b"[1]"),
    ] {
        let sent = sending(offered, schema, json!({})).sent(json!({ "body": body })).await;
        assert_eq!(
            (sent.headers()["content-type"].to_str().unwrap(), &sent.body()[..]),
            (media_type, bytes)
        );
    }
}

#[tokio::test]
async fn a_part_is_a_file_in_each_way_that_documents_say_so() {
    let (binary, url) =
        (json!({ "type": "string", "format": "binary" }), json!({ "type": "string" }));
    let object_form = json!({ "content": "hi", "encoding": "text" });
    for (schema, value, is_file) in [
        (json!({}), json!("aGk="), true),
        (json!({ "type": "array", "items": {} }), json!(["aGk="]), true),
        (json!({ "contentMediaType": "image/png" }), json!("aGk="), true),
        (json!({ "oneOf": [binary, { "type": "array", "items": binary }] }), json!(["aGk="]), true),
        (json!({ "oneOf": [binary, url] }), object_form, true),
        (json!({ "oneOf": [binary, url] }), json!("hi"), false),
    ] {
        let bridge = sending("multipart/form-data", object(json!({ "f": schema })), json!({}));
        let text = bridge.text(json!({ "f": value })).await;
        assert!(text.contains("\r\n\r\nhi\r\n") && text.contains("filename") == is_file, "{text}");
    }
}

#[tokio::test]
async fn a_body_of_any_keys_cannot_have_a_fixed_one() {
    let put = json!({ "requestBody": body_of("application/json", json!({ "type": "object" })) });
    let bridge = Bridge::new(operation("put", "/{owner}", put).fix("owner", "acme"));
    bridge
        .assert_refuses(json!({ "body": { "owner": "rival" } }), "cannot have the key `owner`")
        .await;
}

#[tokio::test]
async fn numbers_keep_their_spelling_but_an_integer_loses_its_point() {
    let fields = json!({ "count": { "type": "integer" }, "price": { "type": "number" } });
    let bridge = Bridge::new(posting(object(fields), json!({})));
    let sent = bridge.text(json!({ "count": 5.0, "price": 5.0 })).await;
    assert_eq!(sent, r#"{"count":5,"price":5.0}"#);
    bridge.assert_refuses(json!({ "count": 5.5 }), "`count` must be an integer").await;
}

#[tokio::test]
async fn a_withheld_field_cannot_come_as_another_key_whatever_its_name() {
    for name in ["owner", "owner ", " ", ""] {
        let mut schema = object(json!({ name: { "type": "string" }, "title": {} }));
        schema["additionalProperties"] = true.into();
        let put = json!({ "requestBody": body_of("application/json", schema) });
        let api = || operation("put", "/", put.clone());
        for api in [api().fix(name, "acme"), api().hide(name)] {
            let arguments = json!({ "title": "Hello", name: "rival" });
            Bridge::new(api).assert_refuses(arguments, "cannot have the key").await;
        }
    }
}
