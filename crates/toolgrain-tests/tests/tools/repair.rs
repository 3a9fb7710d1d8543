//! Arguments as models and clients send them.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use toolgrain_core::{Args, HandleOptions, Revision, Tool};
use toolgrain_tests::direct;

use crate::support::*;

#[derive(Deserialize, Serialize, JsonSchema)]
struct Search {
    #[serde(skip_serializing_if = "Option::is_none")]
    tag: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    limit: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    exact: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    score: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    filter: Option<Filter>,
    #[serde(skip_serializing_if = "Option::is_none")]
    ids: Option<Vec<u32>>,
}

#[derive(Deserialize, Serialize, JsonSchema)]
struct Filter {
    tag: String,
}

/// A `Search` inside a map, an array, a tuple and a tagged enum.
#[derive(Deserialize, Serialize, JsonSchema)]
struct Deep {
    jobs: BTreeMap<String, Vec<(bool, Job)>>,
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(tag = "kind")]
enum Job {
    Find { search: Search },
    Say { search: String },
}

fn deep(search: &Value) -> Value {
    json!({ "jobs": { "a": [[true, { "kind": "Find", "search": search }]] } })
}

/// Checks each case at the root and in depth, for typed and run-time tools, in every revision.
/// An error is given as its one line, without the opening backtick.
async fn check(cases: &[(Value, Result<Value, &str>)]) {
    let places = [
        (twins::<Search>().await, Value::clone as fn(&Value) -> Value, ""),
        (twins::<Deep>().await, deep, "jobs.a[0][1].search."),
    ];
    for (servers, place, path) in places {
        for server in servers {
            for (sent, expected) in cases {
                let expected = match expected {
                    Ok(received) => Ok(place(received)),
                    Err(line) => Err(format!("Invalid arguments:\n- `{path}{line}")),
                };
                assert_eq!(outcome(&server, place(sent)).await, expected, "for {sent}");
            }
        }
    }
}

#[tokio::test]
async fn numbers_and_booleans_are_read_from_strings_and_floats() {
    check(&[
        (json!({ "limit": "5" }), Ok(json!({ "limit": 5 }))),
        (json!({ "limit": 5.0 }), Ok(json!({ "limit": 5 }))),
        (json!({ "limit": "5.0" }), Ok(json!({ "limit": 5 }))),
        (json!({ "score": "0.5", "exact": "true" }), Ok(json!({ "score": 0.5, "exact": true }))),
        (json!({ "exact": "False" }), Ok(json!({ "exact": false }))),
        (json!({ "ids": ["1", 2.0] }), Ok(json!({ "ids": [1, 2] }))),
    ])
    .await;
}

#[tokio::test]
async fn each_of_many_values_is_repaired_by_its_own_variant() {
    let many = |search: Value| {
        let say = json!([true, { "kind": "Say", "search": r#"{"limit":1}"# }]);
        let find = json!([true, { "kind": "Find", "search": search }]);
        let jobs = (0..300).map(|n| (n.to_string(), json!([say, find, say, find])));
        json!({ "jobs": jobs.collect::<Value>() })
    };
    for server in twins::<Deep>().await {
        let received = outcome(&server, many(json!(r#"{"limit":1}"#))).await;
        assert_eq!(received, Ok(many(json!({ "limit": 1 }))));
    }
}

#[tokio::test]
async fn objects_and_arrays_are_read_from_strings() {
    check(&[
        (json!({ "filter": r#"{"tag":"a"}"# }), Ok(json!({ "filter": { "tag": "a" } }))),
        (json!({ "ids": "[1,2]" }), Ok(json!({ "ids": [1, 2] }))),
        (json!({ "ids": r#"["1"]"# }), Ok(json!({ "ids": [1] }))),
        (json!(r#"{"limit":"1"}"#), Ok(json!({ "limit": 1 }))),
    ])
    .await;
}

#[tokio::test]
async fn null_leaves_an_optional_field_out() {
    check(&[
        (json!({ "limit": null, "tag": null, "filter": null, "ids": null }), Ok(json!({}))),
        (json!({ "limit": "null" }), Ok(json!({}))),
        (json!({ "filter": { "tag": null } }), Err("filter.tag` must be a string")),
    ])
    .await;
}

#[tokio::test]
async fn a_string_field_is_never_reinterpreted() {
    let mut cases: Vec<_> = ["5", "true", "null", "[1]", r#"{"a":1}"#]
        .map(|tag| (json!({ "tag": tag, "limit": "1" }), Ok(json!({ "tag": tag, "limit": 1 }))))
        .into();
    cases.push((json!({ "tag": 5 }), Err("tag` must be a string")));
    check(&cases).await;
}

#[tokio::test]
async fn what_has_no_reading_is_named() {
    let wrong_limit = Err("limit` must be an integer, at least 0");
    let known =
        "tags` is not a known field; the known fields are: exact, filter, ids, limit, score, tag";
    check(&[
        (json!({ "limit": "five" }), wrong_limit.clone()),
        (json!({ "limit": 5.5 }), wrong_limit.clone()),
        (json!({ "limit": -1 }), wrong_limit.clone()),
        (json!({ "limit": true }), wrong_limit),
        (json!({ "exact": "1" }), Err("exact` must be true or false")),
        (json!({ "ids": 1 }), Err("ids` must be an array")),
        (json!({ "tags": "a" }), Err(known)),
        (json!({ "tags": null }), Err(known)),
    ])
    .await;
}

#[tokio::test]
async fn large_integers_stay_exact() {
    let limit = json!({ "limit": 9_007_199_254_740_993_u64 });
    check(&[
        (limit.clone(), Ok(limit.clone())),
        (json!({ "limit": "9007199254740993" }), Ok(limit)),
        (json!({ "limit": u64::MAX, "ids": "[]" }), Ok(json!({ "limit": u64::MAX, "ids": [] }))),
    ])
    .await;

    #[derive(Deserialize, JsonSchema)]
    struct Wide {
        amount: u128,
        times: u8,
    }
    let multiply =
        |Args(wide): Args<Wide>| async move { format!("{} x {}", wide.amount, wide.times) };
    let request =
        direct::call_request(Revision::LATEST, "a", json!({ "amount": "?", "times": "2" }));
    let request = request.to_string().replace(r#""?""#, &u128::MAX.to_string());
    let server = serve([Tool::new("a", multiply)]);
    let response = direct::exchange(&server, request, HandleOptions::new()).await.unwrap();
    assert_eq!(response["result"]["content"][0]["text"], format!("{} x 2", u128::MAX));
}

#[tokio::test]
async fn arguments_may_be_left_out_when_nothing_is_required() {
    for server in twins::<Search>().await {
        for nothing in [json!(null), json!({}), json!([]), json!("")] {
            assert_eq!(outcome(&server, nothing).await.unwrap(), json!({}));
        }
        for &revision in Revision::ALL {
            assert_eq!(result_in(revision, &server, "echo").await["content"][0]["text"], "{}");
        }
    }
    for server in twins::<Filter>().await {
        let error = outcome(&server, json!(null)).await.unwrap_err();
        assert_eq!(lines(&error), ["`tag` is required, and must be a string"]);
    }
}

#[tokio::test]
async fn null_reaches_a_type_that_takes_it_and_others_get_their_default() {
    #[derive(Deserialize, Serialize, JsonSchema)]
    struct Patch {
        #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
        due: Option<Option<String>>,
        #[serde(default = "ten")]
        limit: u8,
    }
    fn ten() -> u8 {
        10
    }
    let server = typed::<Patch>();
    assert_eq!(outcome(&server, json!({})).await.unwrap(), json!({ "limit": 10 }));
    let cleared = outcome(&server, json!({ "due": null, "limit": null })).await;
    assert_eq!(cleared.unwrap(), json!({ "due": null, "limit": 10 }));
}

#[tokio::test]
async fn a_union_is_repaired_only_where_it_has_one_reading() {
    #[derive(Deserialize, Serialize, JsonSchema)]
    #[serde(untagged)]
    enum Id {
        Number(u32),
        Name(String),
    }
    #[derive(Deserialize, Serialize, JsonSchema)]
    struct Input {
        id: Id,
        job: Job,
        count: u8,
    }
    for server in twins::<Input>().await {
        let mut input =
            json!({ "id": "5", "job": { "kind": "Say", "search": "{}" }, "count": "1" });
        let received = outcome(&server, input.clone()).await.unwrap();
        input["count"] = 1.into();
        assert_eq!(received, input);
    }
}

#[tokio::test]
async fn a_repaired_value_is_validated_again() {
    let server = dynamic(json!({
        "type": "object",
        "properties": { "n": { "type": "integer", "maximum": 10 } },
    }));
    let error = outcome(&server, json!({ "n": "11" })).await.unwrap_err();
    assert_eq!(lines(&error), ["`n` must be an integer, at most 10"]);
}

#[tokio::test]
async fn repair_can_be_turned_off() {
    let tool = Tool::new("echo", echo::<Search>);
    let server = builder().repair_arguments(false).tool(tool).build().unwrap();
    for limit in [json!("5"), json!(5.0), json!(null)] {
        let error = outcome(&server, json!({ "limit": limit })).await.unwrap_err();
        assert!(lines(&error)[0].starts_with("`limit` "), "{error}");
    }
    assert_eq!(outcome(&server, json!({ "limit": 5 })).await.unwrap(), json!({ "limit": 5 }));
}
