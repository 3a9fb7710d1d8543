//! A derived input is published as model APIs take it, and enforced exactly.

use std::{borrow::Cow, collections::BTreeMap, net::IpAddr};

use chrono::{DateTime, NaiveDateTime, NaiveTime, Utc};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use toolgrain_core::Tool;

use crate::support::*;

#[derive(Deserialize, Serialize, JsonSchema)]
struct Field<T> {
    it: Vec<T>,
}

async fn published<T: Echoed>() -> Value {
    input_schema::<Field<T>>().await["properties"]["it"]["items"].take()
}

/// Checks that `good` fits what is published and arrives, and that `bad` is refused.
async fn enforces<T: Echoed>(good: Value, bad: Value) {
    assert_fits(&published::<T>().await, &good);
    let (server, good) = (typed::<Field<T>>(), json!({ "it": [good] }));
    assert_eq!(outcome(&server, good.clone()).await, Ok(good));
    let error = outcome(&server, json!({ "it": [bad] })).await.unwrap_err();
    assert!(lines(&error)[0].starts_with("`it[0]"), "{error}");
}

#[tokio::test]
async fn every_array_has_items() {
    let (text, flag) = (json!({ "type": "string" }), json!({ "type": "boolean" }));
    assert_eq!(
        published::<(bool, bool)>().await,
        json!({ "type": "array", "items": flag, "minItems": 2, "maxItems": 2 })
    );
    let mixed = published::<(String, bool, String)>().await;
    assert_eq!(mixed["prefixItems"], json!([text, flag, text]));
    assert_eq!(mixed["items"], json!({ "anyOf": [text, flag] }));
    assert_eq!(published::<[u8; 0]>().await["items"], json!({}));
    enforces::<(String, bool)>(json!(["a", true]), json!([true, "a"])).await;
}

#[tokio::test]
async fn a_tag_is_a_string_enum() {
    #[derive(Deserialize, Serialize, JsonSchema)]
    #[serde(tag = "kind")]
    enum Shape {
        Dot,
        Line { long: bool },
    }
    let schema = published::<Shape>().await;
    assert_eq!(
        schema["anyOf"][1]["properties"]["kind"],
        json!({ "type": "string", "enum": ["Line"] })
    );
    assert!(!schema.to_string().contains("const") && schema.get("oneOf").is_none(), "{schema}");
    enforces::<Shape>(json!({ "kind": "Dot" }), json!({ "kind": "Line" })).await;
}

#[tokio::test]
async fn choices_that_are_not_strings_are_described() {
    #[derive(Deserialize, Serialize, JsonSchema)]
    struct Speed(#[schemars(extend("enum" = [1, 2, 8]))] u8);
    assert_eq!(
        published::<Speed>().await,
        json!({ "type": "integer", "minimum": 1, "maximum": 8, "description": "One of 1, 2, 8." })
    );
    enforces::<Speed>(json!(8), json!(3)).await;

    #[derive(Deserialize, Serialize, JsonSchema)]
    struct Agreed(#[schemars(extend("const" = true))] bool);
    assert_eq!(
        published::<Agreed>().await,
        json!({ "type": "boolean", "description": "Must be true." })
    );
    enforces::<Agreed>(json!(true), json!(false)).await;
}

#[tokio::test]
async fn a_pattern_that_other_engines_refuse_is_enforced_and_only_described() {
    #[derive(Deserialize, Serialize, JsonSchema)]
    struct Name(#[schemars(pattern(r"^\p{L}+$"))] String);
    assert_eq!(
        published::<Name>().await,
        json!({ "type": "string", "description": r"Must match the regular expression ^\p{L}+$" })
    );
    enforces::<Name>(json!("Köln"), json!("K1")).await;

    #[derive(Deserialize, Serialize, JsonSchema)]
    struct Path(#[schemars(pattern(r"^(?:\\p|\(?\d)+$"))] String);
    assert_eq!(published::<Path>().await["pattern"], r"^(?:\\p|\(?\d)+$");
}

#[tokio::test]
async fn such_a_pattern_for_keys_is_only_described_too() {
    #[derive(Deserialize, Serialize, PartialEq, Eq, PartialOrd, Ord)]
    struct Word(String);
    impl JsonSchema for Word {
        fn schema_name() -> Cow<'static, str> {
            "Word".into()
        }

        fn json_schema(_: &mut SchemaGenerator) -> Schema {
            json_schema!({ "type": "string", "pattern": r"^\p{L}+$" })
        }
    }
    assert_eq!(
        published::<BTreeMap<Word, bool>>().await,
        json!({
            "type": "object",
            "additionalProperties": { "type": "boolean" },
            "description": r"Keys must match the regular expression ^\p{L}+$",
        })
    );
    enforces::<BTreeMap<Word, bool>>(json!({ "é": true }), json!({ "1": true })).await;
}

#[tokio::test]
async fn a_format_that_is_not_standard_is_described_with_an_example() {
    async fn check<T: Echoed>() {
        let schema = published::<T>().await;
        assert_eq!(schema.get("format"), None);
        let example = schema["description"].as_str().unwrap().split('"').nth(1).unwrap();
        enforces::<T>(example.into(), "soon".into()).await;
    }
    check::<NaiveDateTime>().await;
    check::<NaiveTime>().await;
    check::<IpAddr>().await;

    #[derive(Deserialize, Serialize, JsonSchema)]
    struct Phone(#[schemars(extend("format" = "phone"))] String);
    assert_eq!(
        published::<Phone>().await,
        json!({ "type": "string", "description": r#"In the format "phone"."# })
    );
    assert_eq!(published::<DateTime<Utc>>().await["format"], "date-time");
}

#[tokio::test]
async fn a_run_time_schema_keeps_all_of_these() {
    let schema = json!({ "type": "object", "properties": {
        "a": { "prefixItems": [{ "const": "a" }, { "enum": [1, 2] }] },
        "b": { "oneOf": [{ "pattern": r"^\p{L}$" }, { "format": "partial-time" }] },
    } });
    let listed = tools(&dynamic(schema.clone()), toolgrain_core::Revision::LATEST).await;
    assert_eq!(listed[0]["inputSchema"], schema);
}

#[test]
fn a_mirrored_field_with_a_list_of_types_is_refused() {
    for types in [json!(["string", "null"]), json!(["string", "integer"]), json!(["string"])] {
        let field = json!({ "type": types, "x-mcp-header": "Region" });
        let schema = json!({ "type": "object", "properties": { "region": field } });
        let error = builder().tool(Tool::dynamic("a", schema, || async {})).build().unwrap_err();
        assert!(error.to_string().contains("on `region` that has a list of types"), "{error}");
    }
}
