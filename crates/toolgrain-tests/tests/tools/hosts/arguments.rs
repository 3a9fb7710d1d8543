//! What hosts and models add to arguments is dropped, and what they may have meant is not.

use std::{collections::BTreeMap, net::IpAddr};

use chrono::{DateTime, NaiveDate, NaiveDateTime, Utc};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use toolgrain_core::{Server, Tool};
use uuid::Uuid;

use crate::support::*;

#[derive(Deserialize, Serialize, JsonSchema)]
struct Nothing {}

#[derive(Deserialize, Serialize, JsonSchema)]
struct Field<T> {
    it: T,
}

fn without_args() -> Tool {
    Tool::new("echo", || async { "{}" })
}

fn servers_with_no_arguments() -> [Server; 3] {
    let closed = json!({ "type": "object", "additionalProperties": false });
    [serve([without_args()]), typed::<Nothing>(), dynamic(closed)]
}

#[tokio::test]
async fn a_number_that_may_group_thousands_is_refused() {
    for server in twins::<Field<Vec<i64>>>().await {
        for sent in ["1.000", "-25.000", " 100.000 ", "1,000", "1.000.000", "1 000", "1.500"] {
            let error = outcome(&server, json!({ "it": [sent] })).await.unwrap_err();
            assert!(lines(&error)[0].starts_with("`it[0]` must be an integer"), "for {sent}");
        }
        let clear = json!({ "it": ["1.0", "1.00", "1000.000", "0.000", "1e3", "1000"] });
        assert_eq!(outcome(&server, clear).await, Ok(json!({ "it": [1, 1, 1000, 0, 1000, 1000] })));
    }
    for server in twins::<Field<Vec<f64>>>().await {
        for sent in ["1.000", "1.500", "12.250", "1,5"] {
            let error = outcome(&server, json!({ "it": [sent] })).await.unwrap_err();
            assert!(lines(&error)[0].starts_with("`it[0]` must be a number"), "for {sent}");
        }
        let clear = json!({ "it": ["1.50", "0.500", "48.856", "1234.500"] });
        // As floats, since with `arbitrary_precision` a `Value` keeps its last zeros.
        let received = outcome(&server, clear).await.unwrap()["it"].take();
        let received: Vec<f64> = serde_json::from_value(received).unwrap();
        assert_eq!(received, [1.5, 0.5, 48.856, 1234.5]);
    }
}

#[tokio::test]
async fn a_tool_with_no_arguments_drops_only_a_known_dummy() {
    for server in servers_with_no_arguments() {
        let dummies = [json!({ "random_string": "x" }), json!({ "toolCallId": "1" })];
        for nothing in [json!({}), json!(null), json!([]), json!(""), json!("{}")] {
            assert_eq!(outcome(&server, nothing).await, Ok(json!({})));
        }
        for dummy in dummies {
            assert_eq!(outcome(&server, dummy).await, Ok(json!({})));
        }
        for meant in [
            json!({ "dry_run": true }),
            json!({ "dry_run": true, "random_string": "x" }),
            json!(r#"{"dry_run":true}"#),
        ] {
            let error = outcome(&server, meant).await.unwrap_err();
            assert_eq!(
                lines(&error),
                ["`dry_run` is not a known field; this takes no arguments, so send `{}`"]
            );
        }
    }
}

#[tokio::test]
async fn a_tool_with_no_arguments_follows_the_settings() {
    let tools = || [without_args(), Tool::new("echo", echo::<Nothing>)];
    for tool in tools() {
        let server = serve([tool.allow_unknown_arguments()]);
        assert_eq!(outcome(&server, json!({ "dry_run": true })).await, Ok(json!({})));
    }
    for tool in tools() {
        let server = builder().repair_arguments(false).tool(tool).build().unwrap();
        let error = outcome(&server, json!({ "random_string": "x" })).await.unwrap_err();
        assert_eq!(
            lines(&error),
            ["`random_string` is not a known field; this takes no arguments, so send `{}`"]
        );
    }
}

#[tokio::test]
async fn a_hosts_own_key_is_dropped_and_no_other() {
    let inner = json!({ "it": { "it": 1 } });
    for server in twins::<Field<Field<u8>>>().await {
        let sent = json!({ "it": { "it": 1 }, "toolCallId": "call_1", "wait_for_previous": true });
        assert_eq!(outcome(&server, sent.clone()).await, Ok(inner.clone()));
        assert_eq!(outcome(&server, sent.to_string().into()).await, Ok(inner.clone()));
        for (sent, key) in [
            (json!({ "it": { "it": 1 }, "toolCallId": "1", "itt": 1 }), "itt"),
            (json!({ "it": { "it": 1 }, "toolCallID": "1" }), "toolCallID"),
            (json!({ "it": { "it": 1 }, "random_string": "x" }), "random_string"),
            (json!({ "it": { "it": 1, "toolCallId": "1" } }), "it.toolCallId"),
        ] {
            let line = format!("`{key}` is not a known field; the known fields are: it");
            assert_eq!(lines(&outcome(&server, sent).await.unwrap_err()), [line]);
        }
    }
    let counts = json!({ "a": "1", "toolCallId": "call_1" });
    assert_eq!(outcome(&typed::<BTreeMap<String, u8>>(), counts).await, Ok(json!({ "a": 1 })));
}

#[tokio::test]
async fn a_hosts_key_that_the_schema_takes_is_an_argument() {
    let server = dynamic(json!({
        "type": "object",
        "properties": { "wait_for_previous": { "type": "boolean" } },
    }));
    let sent = json!({ "wait_for_previous": "true", "toolCallId": "a" });
    let received = json!({ "wait_for_previous": true, "toolCallId": "a" });
    assert_eq!(outcome(&server, sent).await, Ok(received));
    let error = outcome(&server, json!({ "wait_for_previous": 5 })).await.unwrap_err();
    assert_eq!(lines(&error), ["`wait_for_previous` must be true or false"]);
}

#[derive(Deserialize, Serialize, JsonSchema)]
enum Sort {
    New,
    Old,
}

#[derive(Deserialize, Serialize, JsonSchema)]
struct Search {
    sort: Option<Sort>,
    limit: Option<u32>,
    exact: Option<bool>,
    ids: Option<Vec<u8>>,
    since: Option<DateTime<Utc>>,
    #[schemars(length(min = 1))]
    owner: Option<String>,
    #[schemars(pattern("^[a-z]+$"))]
    slug: Option<String>,
    #[schemars(pattern("^[a-z]*$"))]
    prefix: Option<String>,
    text: Option<String>,
}

#[tokio::test]
async fn a_blank_optional_field_is_absent_unless_blank_is_valid() {
    let keys = ["sort", "limit", "exact", "ids", "since", "owner", "slug", "prefix", "text"];
    let blanks: Value = keys.into_iter().map(|key| (key, "")).collect();
    for server in twins::<Field<Vec<Search>>>().await {
        let mut received = outcome(&server, json!({ "it": [blanks] })).await.unwrap();
        received["it"][0].as_object_mut().unwrap().retain(|_, value| !value.is_null());
        assert_eq!(received, json!({ "it": [{ "prefix": "", "text": "" }] }));
    }
    for server in twins::<Field<u8>>().await {
        let error = outcome(&server, json!({ "it": "" })).await.unwrap_err();
        assert_eq!(lines(&error), ["`it` must be an integer, at least 0, at most 255"]);
    }
}

#[tokio::test]
async fn a_blank_is_absent_where_only_the_rust_type_knows_the_format() {
    async fn check<T: Echoed>() {
        let received = outcome(&typed::<Field<Option<T>>>(), json!({ "it": "" })).await;
        assert_eq!(received, Ok(json!({ "it": null })));
    }
    check::<NaiveDateTime>().await;
    check::<IpAddr>().await;
    check::<url::Url>().await;
    check::<rust_decimal::Decimal>().await;
}

#[tokio::test]
async fn the_error_for_a_format_shows_an_example_that_passes() {
    async fn check(server: Server, wrong: &str) {
        let error = outcome(&server, json!({ "it": wrong })).await.unwrap_err();
        let (_, example) = error.split_once("such as ").unwrap_or_else(|| panic!("{error}"));
        let example = json!({ "it": serde_json::from_str::<Value>(example).unwrap() });
        assert_eq!(outcome(&server, example.clone()).await, Ok(example));
    }
    check(typed::<Field<DateTime<Utc>>>(), "2026-01-31T09:30:00").await;
    check(typed::<Field<NaiveDate>>(), "31.01.2026").await;
    check(typed::<Field<Uuid>>(), "7").await;
    for format in
        ["date-time", "time", "duration", "email", "hostname", "ipv4", "ipv6", "uri", "uuid"]
    {
        let field = json!({ "type": "string", "format": format });
        check(dynamic(json!({ "type": "object", "properties": { "it": field } })), "? ?").await;
    }
}
