//! Tools from run-time data: their schemas are published as given, and enforced.

use serde_json::{Value, json};
use toolgrain_core::{HandleOptions, Revision, Tool};
use toolgrain_tests::direct;

use crate::support::*;

fn at_most_ten() -> Value {
    json!({ "type": "object", "properties": { "n": { "type": "integer", "maximum": 10 } } })
}

#[tokio::test]
async fn the_schema_is_published_as_given_and_its_references_are_followed() {
    let schema = json!({
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "Move",
        "type": "object",
        "properties": { "to": { "$ref": "#/$defs/step" }, "note": { "type": ["string", "null"] } },
        "$defs": { "step": { "type": "integer", "format": "uint32", "minimum": 1 } },
    });
    let server = dynamic(schema.clone());
    for &revision in Revision::ALL {
        assert_eq!(tools(&server, revision).await[0]["inputSchema"], schema);
    }
    let received = outcome(&server, json!({ "to": "2", "note": null, "more": "3" })).await;
    assert_eq!(received.unwrap(), json!({ "to": 2, "note": null, "more": "3" }));
    let error = outcome(&server, json!({ "to": 0 })).await.unwrap_err();
    assert!(lines(&error)[0].starts_with("`to` must be an integer, at least 1"), "{error}");
}

#[tokio::test]
async fn a_schema_is_read_in_the_dialect_that_it_names() {
    let server = dynamic(json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "type": "object",
        "properties": { "pair": { "items": [{ "type": "string" }, { "$ref": "#/definitions/n" }] } },
        "definitions": { "n": { "type": "integer" } },
    }));
    let received = outcome(&server, json!({ "pair": ["1", "2", "3"] })).await;
    assert_eq!(received.unwrap(), json!({ "pair": ["1", 2, "3"] }));
    let error = outcome(&server, json!({ "pair": ["a", "b"] })).await.unwrap_err();
    assert_eq!(lines(&error), ["`pair[1]` must be an integer"]);
}

#[tokio::test]
async fn older_revisions_get_boolean_properties_spelled_out() {
    let server = dynamic(json!({ "type": "object", "properties": { "any": true } }));
    for &revision in Revision::ALL {
        let expected = if revision.has_handshake() { json!({}) } else { json!(true) };
        assert_eq!(tools(&server, revision).await[0]["inputSchema"]["properties"]["any"], expected);
    }
}

#[tokio::test]
async fn a_pattern_that_would_backtrack_for_ever_is_matched() {
    let server =
        dynamic(json!({ "type": "object", "additionalProperties": { "pattern": "^(a+)+$" } }));
    let error = outcome(&server, json!({ "s": "a".repeat(200) + "!" })).await.unwrap_err();
    assert!(error.contains("`s` must be"), "{error}");
}

#[tokio::test]
async fn a_typed_handler_can_stand_behind_a_given_schema() {
    let handler = echo::<std::collections::BTreeMap<String, u8>>;
    let server = serve([Tool::dynamic("echo", at_most_ten(), handler)]);
    assert_eq!(outcome(&server, json!({ "n": "3" })).await.unwrap(), json!({ "n": 3 }));
    let error = outcome(&server, json!({ "n": -3 })).await.unwrap_err();
    assert!(lines(&error)[0].starts_with("`n` is wrong"), "{error}");
}

/// serde_json would hand the handler the JSON inside the string, as `{"n":1000}`.
#[tokio::test]
async fn the_private_keys_of_serde_json_cannot_hide_a_value_from_the_schema() {
    let server = dynamic(at_most_ten());
    let hidden = json!({ "$serde_json::private::RawValue": r#"{"n":1000}"# });
    let request = direct::call_request(Revision::LATEST, "echo", hidden.clone()).to_string();
    for request in
        [request.replace('$', r"\u0024"), request.replace("_json", r"\u005fjson"), request]
    {
        let response = direct::exchange(&server, request, HandleOptions::new()).await.unwrap();
        assert_eq!((&response["id"], &response["error"]["code"]), (&json!(1), &json!(-32700)));
    }
    assert!(outcome(&server, hidden.to_string().into()).await.is_err());

    let harmless = json!({ "$ref": "$serde_json::private::RawValue" });
    assert_eq!(outcome(&server, harmless.clone()).await.unwrap(), harmless);
}
