//! URI templates: which URIs fit, and what their variables may hold.

use std::path::{Component, Path};

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use toolgrain_core::{Args, ErrorCode, Resource, Structured, testing::Client};

use crate::support::*;

/// A client of a template that answers with its variables.
fn echoing(template: &str) -> Client {
    let echo = |Args(variables): Args<Value>| async move { Structured(variables) };
    client(builder().resource(Resource::template(template, "echo", echo)))
}

async fn variables(client: &Client, uri: &str) -> Option<Value> {
    Some(serde_json::from_str(&client.read(uri).await.ok()?.text()).unwrap())
}

#[tokio::test]
async fn each_form_takes_its_part_of_the_uri() {
    for (template, uri, expected) in [
        ("a://{x}/{y}", "a://1/caf%C3%A9%20noir", Some(json!({ "x": "1", "y": "café noir" }))),
        ("a://{x}", "a://1/2", None),
        ("a://{x}", "a://", None),
        ("a://{x}", "a://1?y=2", None),
        ("a://{x}", "a://1#y", None),
        ("a://{x}", "za://1", None),
        ("a://{x}.md", "a://v1.2.md", Some(json!({ "x": "v1.2" }))),
        ("a://{x}.md", "a://onexmd", None),
        ("a://{x}", "a://%252e%252e", Some(json!({ "x": "%2e%2e" }))),
        ("a:///{+x}", "a:///src/..rc/main.rs", Some(json!({ "x": "src/..rc/main.rs" }))),
        ("a://{+x}/raw", "a://1/2/raw", Some(json!({ "x": "1/2" }))),
        ("a://s{?q,n}", "a://s", Some(json!({}))),
        ("a://s{?q,n}", "a://s?n=2&q=a%26b%2F+", Some(json!({ "q": "a&b/+", "n": "2" }))),
        ("file:///café/{x}", "file:///caf%C3%A9/a", Some(json!({ "x": "a" }))),
        ("file:///caf%C3%A9/{x}", "file:///café/a", Some(json!({ "x": "a" }))),
        ("a://{x}", "A://MiXed", Some(json!({ "x": "MiXed" }))),
        ("a://{x}:{y}", "a://b:c%3Ad", Some(json!({ "x": "b", "y": "c:d" }))),
        ("a://{x}:{y}", "a://b%3Ac:d", Some(json!({ "x": "b:c", "y": "d" }))),
        ("a://{x}", "a://%%37%30", Some(json!({ "x": "%70" }))),
        ("a://{x}25", "a://b%25", None),
        ("a://get/{+x}", "a://get/https://b/c/", Some(json!({ "x": "https://b/c/" }))),
        ("a://{+x}/", "a://b/c/", Some(json!({ "x": "b/c" }))),
        ("a://{+x}.MD", "a://b/c.MD", Some(json!({ "x": "b/c" }))),
        ("a://{+x}.MD", "a://b/c.md", None),
        ("a://{+x}.md", "a://b/.md", None),
        ("a://s?y={y}&x={x}", "a://s?x=1&y=2", Some(json!({ "x": "1", "y": "2" }))),
        ("a://s#{x}", "a://s#top", Some(json!({ "x": "top" }))),
        ("a://{+x}{?q}", "a://1/2?q=", Some(json!({ "x": "1/2", "q": "" }))),
    ] {
        assert_eq!(variables(&echoing(template), uri).await, expected, "{template} {uri}");
    }
}

#[tokio::test]
async fn a_path_variable_cannot_leave_its_directory() {
    let escapes =
        ["..", ".", "%2e%2e", ".%2E", "a%2Fb", "..%2f..", "a%5Cb", "a\\b", "a%00", "%0A", "%FF"];
    let segment = echoing("a://files/{x}");
    for escape in escapes {
        let outcome = segment.read(&format!("a://files/{escape}")).await;
        assert_refused(outcome, ErrorCode::INVALID_PARAMS, "stay within its path");
    }
    let path = echoing("a://files/{+x}");
    for escape in escapes.map(|escape| format!("a/{escape}/b")).into_iter().chain(["/etc".into()]) {
        let outcome = path.read(&format!("a://files/{escape}")).await;
        assert_refused(outcome, ErrorCode::INVALID_PARAMS, "stay within its path");
    }
}

#[tokio::test]
async fn whatever_a_handler_gets_joins_to_a_path_inside() {
    let pieces = [".", "..", "/", "%2e", "%2F", "%5c", "\\", "%", "25", "2e", "a", "é", "%00"];
    let (client, mut random, mut accepted) = (echoing("a:///{+x}"), fastrand::Rng::with_seed(1), 0);
    for _ in 0..2000 {
        let path: String =
            (0..random.usize(1..6)).map(|_| random.choice(pieces).unwrap()).collect();
        let Some(variables) = variables(&client, &format!("a:///{path}")).await else { continue };
        let value = variables["x"].as_str().unwrap();
        let is_inside =
            Path::new(value).components().all(|part| matches!(part, Component::Normal(_)));
        assert!(is_inside && !value.contains(['\\', '\0']), "{path} gave {value}");
        assert_eq!(value.matches('/').count(), path.matches('/').count(), "{path}");
        accepted += 1;
    }
    assert!(accepted > 200, "{accepted}");
}

#[derive(Debug, Deserialize, JsonSchema)]
#[expect(dead_code, reason = "read through `Debug`")]
struct Lines {
    id: u32,
    #[schemars(range(max = 100))]
    limit: Option<u8>,
    raw: Option<bool>,
}

fn lines(template: &str) -> Resource {
    Resource::template(
        template,
        "lines",
        |Args(lines): Args<Lines>| async move { format!("{lines:?}") },
    )
}

#[tokio::test]
async fn variables_take_their_fields_types_even_with_repair_off() {
    let client = client(builder().repair_arguments(false).resource(lines("a://{id}{?limit,raw}")));
    let reply = client.read("a://7?raw=true&limit=20").await.unwrap();
    assert_eq!(reply.text(), "Lines { id: 7, limit: Some(20), raw: Some(true) }");
    for (uri, why) in [
        ("a://seven", "id"),
        ("a://7?limit=101", "100"),
        ("a://7?limt=1", "limit, raw"),
        ("a://7?id=8", "not a known query variable"),
        ("a://7?limit=1&limit=2", "twice"),
    ] {
        assert_refused(client.read(uri).await, ErrorCode::INVALID_PARAMS, why);
    }
}

#[tokio::test]
async fn the_most_specific_definition_wins() {
    let templates = ["a://{+any}", "a://{one}", "a://docs/{+any}", "a://docs/{one}.md"];
    let fixed = builder().resource(Resource::new("a://docs/index.md", "r", || async { "fixed" }));
    let client = client(templates.into_iter().fold(fixed, |builder, template| {
        builder.resource(Resource::template(template, "t", move || async move { template }))
    }));
    for (uri, expected) in [
        ("a://docs/index.md", "fixed"),
        ("a://docs/x.md", "a://docs/{one}.md"),
        ("a://docs/x/y.md", "a://docs/{+any}"),
        ("a://x", "a://{one}"),
        ("a://x/y", "a://{+any}"),
    ] {
        assert_eq!(client.read(uri).await.unwrap().text(), expected);
    }
}

#[test]
fn other_forms_and_mismatched_fields_fail_the_build() {
    for form in
        ["{#id}", "{.id}", "{/id}", "{;id}", "{&id}", "{id*}", "{id:3}", "{id,raw}", "{}", "{é}"]
    {
        assert_mistake(
            builder().resource(lines(&format!("a://x{form}"))).build(),
            "is not supported",
        );
    }
    for (template, mistake) in [
        ("a://{id", "is not closed"),
        ("a://{id}}", "has no `{`"),
        ("a://{id}/{id}", "appears twice"),
        ("a://{?id}/x", "must end the template"),
        ("a://x?y=1{?id}", "its only query"),
        ("a://x", "`Resource::new`"),
        ("a://{id}/{page}", "`page` is not a field"),
        ("a://{limit}", "`id` of its `Args` is not a variable"),
    ] {
        assert_mistake(builder().resource(lines(template)).build(), mistake);
    }
}

#[tokio::test]
async fn a_query_has_at_most_256_pairs() {
    let client = echoing("a://s?{+query}");
    let uri = |pairs| format!("a://s?{}", vec!["x=1"; pairs].join("&"));
    client.read(&uri(256)).await.unwrap();
    assert_refused(client.read(&uri(257)).await, ErrorCode::INVALID_PARAMS, "at most 256");
}
