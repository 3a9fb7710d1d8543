//! A correct value is sent, in a form that hosts take.

use std::{collections::BTreeMap, time::Duration};

use chrono::{DateTime, FixedOffset, NaiveDate, NaiveDateTime, Utc};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value, json};
use toolgrain_core::{Content, Revision, Structured, Tool, ToolOutput};
use url::Url;

use crate::support::*;

/// Checks that `value` is sent and fits what is published, as a client would. Gives its schema.
async fn sent<T: Serialize + JsonSchema + Clone + Send + Sync + 'static>(value: T) -> Value {
    let output = BTreeMap::from([("it", vec![value])]);
    let expected = json!(output);
    let server = serve([Tool::new("get", || async { Structured(output) })]);
    let mut schema = Value::Null;
    for revision in [Revision::V2025_06_18, Revision::LATEST] {
        let result = result_in(revision, &server, "get").await;
        assert_eq!(result["structuredContent"], expected, "{result}");
        schema = tools(&server, revision).await[0]["outputSchema"].take();
        assert_fits(&schema, &expected);
    }
    schema["additionalProperties"]["items"].take()
}

#[tokio::test]
async fn any_url_is_sent() {
    for url in ["https://example.com/?ids[]=1", "https://example.com/a|b#c#d", "data:,100%"] {
        assert_eq!(sent(Url::parse(url).unwrap()).await.get("format"), None);
    }
}

#[tokio::test]
async fn any_date_is_sent_and_its_format_is_described() {
    let with_seconds = FixedOffset::east_opt(3208).unwrap();
    for schema in [
        sent(DateTime::<Utc>::MAX_UTC).await,
        sent(DateTime::UNIX_EPOCH.with_timezone(&with_seconds)).await,
        sent(NaiveDate::MIN).await,
        sent(NaiveDateTime::MAX).await,
    ] {
        assert_eq!(schema.get("format"), None);
        assert!(schema["description"].as_str().unwrap().contains("such as"), "{schema}");
    }
    assert_eq!(sent(uuid::Uuid::max()).await["format"], "uuid");
}

#[tokio::test]
async fn any_decimal_is_sent() {
    /// As bigdecimal writes a large value, and as rust_decimal does with `serde-float`.
    #[derive(Clone, Serialize, JsonSchema)]
    struct Written(#[schemars(with = "rust_decimal::Decimal")] Value);
    sent(rust_decimal::Decimal::MIN).await;
    sent(Written(json!("1.5E+30"))).await;
    sent(Written(json!(1.5))).await;
}

#[tokio::test]
async fn a_pattern_that_clients_cannot_compile_is_checked_and_not_published() {
    #[derive(Clone, Serialize, JsonSchema)]
    struct Name(#[schemars(pattern(r"^\p{L}+$"))] &'static str);
    assert_eq!(sent(Name("Köln")).await.get("pattern"), None);
    let server = serve([Tool::new("get", || async { Structured(Name("1")) })]);
    assert!(call(&server, "get").await.is_error());
}

#[tokio::test]
async fn a_schema_that_admits_only_objects_is_an_object_in_every_revision() {
    let part = json!({ "type": "object", "required": ["a"] });
    let cases = [
        (json!({ "allOf": [part, { "required": ["b"] }] }), true),
        (json!({ "$ref": "#/$defs/a", "$defs": { "a": { "allOf": [part] } } }), true),
        (json!({ "oneOf": [part, { "type": "object", "required": ["c"] }] }), true),
        (json!({ "anyOf": [part, { "allOf": [part] }] }), true),
        (json!({ "type": ["object"] }), true),
        (json!({ "anyOf": [part, { "type": "null" }] }), false),
    ];
    let output = || json!({ "a": 1, "b": 2 });
    for (given, is_object) in cases {
        let tool = Tool::new("get", move || async move { ToolOutput::new().structured(&output()) });
        let server = serve([tool.output_schema(given.clone())]);
        assert_eq!(tools(&server, Revision::LATEST).await[0]["outputSchema"], given);
        for revision in [Revision::V2025_06_18, Revision::V2025_11_25] {
            let schema = tools(&server, revision).await[0]["outputSchema"].take();
            let sent = result_in(revision, &server, "get").await["structuredContent"].take();
            assert_eq!(sent, if is_object { output() } else { json!({ "result": output() }) });
            assert_eq!(schema["type"], "object");
            assert_fits(&schema, &sent);
        }
    }
}

#[tokio::test]
async fn a_result_with_no_content_has_one_short_text() {
    let server = serve([
        Tool::new("unit", || async {}),
        Tool::new("blocks", || async { Vec::<Content>::new() }),
        Tool::new("output", || async { ToolOutput::new().meta("a/b", 1) }),
        Tool::new("failed", || async { ToolOutput::new().failed() }),
    ]);
    let (done, failed) = ("Done, with no output.", "The call failed, with no output.");
    for (tool, text) in [("unit", done), ("blocks", done), ("output", done), ("failed", failed)] {
        for &revision in Revision::ALL {
            let result = result_in(revision, &server, tool).await;
            assert_eq!(result["content"], json!([{ "type": "text", "text": text }]));
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_read_only_tool_does_not_warn_of_an_effect() {
    async fn panics() {
        panic!("broken");
    }
    let slow = Tool::new("get", || tokio::time::sleep(Duration::from_secs(9)));
    let cases = [
        (
            Tool::new("get", || async { "text" }).output_schema(json!({ "type": "object" })),
            "The call ran, but its output was invalid.",
        ),
        (Tool::new("get", panics), "The call failed unexpectedly."),
        (slow.timeout(Duration::from_secs(1)), "The call ran past its `timeout`."),
    ];
    for (tool, text) in cases {
        let reply = call(&serve([tool.read_only()]), "get").await;
        assert_eq!((reply.is_error(), reply.text().as_str()), (true, text));
    }
}
