//! An error about arguments names each wrong field and what it must be, in bounded space and time.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use toolgrain_core::{Revision, Server};

use crate::support::*;

#[derive(Deserialize, Serialize, JsonSchema)]
struct Order {
    #[schemars(length(min = 1, max = 8))]
    customer: String,
    #[schemars(length(max = 3))]
    items: Vec<Item>,
    shipping: Option<Shipping>,
}

#[derive(Deserialize, Serialize, JsonSchema)]
struct Item {
    #[schemars(range(min = 1, max = 99))]
    count: u32,
    size: Option<Size>,
}

#[derive(Deserialize, Serialize, JsonSchema)]
enum Size {
    /// Small.
    S,
    /// Large.
    L,
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(tag = "by", rename_all = "lowercase")]
enum Shipping {
    Post { zip: u16, size: Size },
    Courier { phone: String },
}

async fn problems(server: &Server, arguments: Value) -> Vec<String> {
    lines(&outcome(server, arguments).await.unwrap_err()).into_iter().map(Into::into).collect()
}

#[tokio::test]
async fn every_wrong_field_is_named_with_its_path_bounds_and_choices() {
    for server in twins::<Order>().await {
        let items = json!([{ "count": 1 }, { "count": 0 }, { "size": "M" }, { "count": "2" }]);
        assert_eq!(
            problems(&server, json!({ "customer": "", "items": items, "note": 1 })).await,
            [
                "`customer` must be a string, at least 1 character long, at most 8 characters long",
                "`items` must be an array, with at most 3 items",
                "`items[1].count` must be an integer, at least 1, at most 99",
                "`items[2].count` is required, and must be an integer, at least 1, at most 99",
                r#"`items[2].size` must be one of "S", "L""#,
                "`note` is not a known field; the known fields are: customer, items, shipping",
            ]
        );
    }
}

#[tokio::test]
async fn a_union_is_explained_by_the_variant_that_was_meant() {
    let cases = [
        (
            json!({ "by": "post", "zip": "1", "size": "M" }),
            r#"`shipping.size` must be one of "S", "L""#,
        ),
        (json!({ "by": "courier" }), "`shipping.phone` is required, and must be a string"),
        (
            json!({ "by": "drone", "phone": "1" }),
            r#"`shipping.by` must be one of "post", "courier""#,
        ),
        (json!({ "phone": "1" }), r#"`shipping.by` is required, and must be "courier""#),
        (
            json!("post"),
            r#"`shipping` must be an object, with `by`: "post" and `zip` and `size`; or an object, with `by`: "courier" and `phone`"#,
        ),
    ];
    for server in twins::<Order>().await {
        for (shipping, expected) in &cases {
            let order = json!({ "customer": "a", "items": [], "shipping": shipping });
            assert_eq!(problems(&server, order).await, [*expected]);
        }
    }
}

#[tokio::test]
async fn every_kind_of_constraint_is_enforced_and_stated() {
    let cases = [
        (
            json!({ "type": "number", "exclusiveMinimum": 0 }),
            json!(0),
            "` must be a number, above 0",
        ),
        (json!({ "multipleOf": 5 }), json!(7), "` must be a value, a multiple of 5"),
        (json!({ "pattern": "^a+$" }), json!("b"), r#"matching "^a+$""#),
        (json!({ "format": "date" }), json!("2026-02-30"), r#""date", such as "2026-01-31""#),
        (json!({ "const": 3 }), json!(4), "` must be 3"),
        (json!({ "not": { "const": 0 } }), json!(0), r#"that does not fit {"const":0}"#),
        (json!(false), json!(0), "` is not a known field"),
        (json!({ "uniqueItems": true }), json!([1, 1]), "with no item twice"),
        (
            json!({ "contains": { "const": 1 } }),
            json!([2]),
            r#"with an item that fits {"const":1}"#,
        ),
        (json!({ "prefixItems": [{}], "items": false }), json!([1, 2]), "[1]` is not allowed"),
        (json!({ "minProperties": 1 }), json!({}), "with at least 1 field"),
        (json!({ "propertyNames": { "maxLength": 1 } }), json!({ "ab": 1 }), r#"{"maxLength":1}"#),
        (json!({ "patternProperties": { "^a": false } }), json!({ "ab": 1 }), r#"{"^a":false}"#),
        (json!({ "dependentRequired": { "a": ["b"] } }), json!({ "a": 1 }), r#"{"a":["b"]}"#),
        (
            json!({ "allOf": [{ "minimum": 1 }, { "minimum": 5 }] }),
            json!(3),
            "at least 1, at least 5",
        ),
        (
            json!({ "if": { "required": ["a"] }, "then": { "required": ["b"] } }),
            json!({ "a": 1 }),
            ".b` is required",
        ),
        (
            json!({ "oneOf": [{ "required": ["a"] }, { "required": ["b"] }] }),
            json!({ "a": 1, "b": 2 }),
            "` must be only one of: a value, with `a`; or a value, with `b`",
        ),
    ];
    // The key needs every escape that a JSON pointer or a URI has.
    let key = "a/b~ %25é";
    for (schema, value, ending) in cases {
        let server = dynamic(json!({ "type": "object", "properties": { key: schema } }));
        let found = problems(&server, json!({ key: value })).await;
        let is_right = found[0].starts_with(&format!("`{key}")) && found[0].ends_with(ending);
        assert!(found.len() == 1 && is_right, "{schema} gave {found:?}");
    }
}

#[tokio::test]
async fn what_only_the_rust_type_refuses_is_named_too() {
    #[derive(Deserialize, Serialize, JsonSchema)]
    struct Hosts {
        hosts: Vec<std::net::SocketAddr>,
    }
    assert_eq!(
        problems(&typed::<Hosts>(), json!({ "hosts": ["[::1]:80", "nowhere"] })).await,
        ["`hosts[1]` is wrong: invalid socket address syntax"]
    );
}

#[tokio::test]
async fn the_text_is_bounded_however_large_the_input() {
    let long = "é".repeat(50_000);
    let many_keys: Map<_, _> = (0..20_000).map(|key| (key.to_string(), json!(1))).collect();
    let long_keys: Map<_, _> = (0..10).map(|key| (format!("{key}{long}"), json!(1))).collect();
    let inputs = [
        json!({ "customer": long, "items": vec![json!({ "count": 0 }); 60_000] }),
        json!({ "shipping": { "by": "post", "zip": long, "size": long } }),
        many_keys.into(),
        long_keys.into(),
    ];
    let server = typed::<Order>();
    for input in inputs {
        let error = outcome_in(Revision::LATEST, &server, &input).await.unwrap_err();
        assert!(error.len() <= 4096 && lines(&error).len() > 2, "{error}");
    }
    let error = problems(&server, json!({ "customer": "a", "items": vec![0; 100] })).await;
    assert_eq!((error.len(), error[20].as_str()), (21, "and more"));
}

/// Work that doubled with each of these levels would never end.
#[tokio::test]
async fn an_error_deep_in_a_recursive_union_is_found() {
    #[derive(Deserialize, Serialize, JsonSchema)]
    #[serde(tag = "op")]
    enum Rule {
        All { args: Vec<Rule> },
        Any { args: Vec<Rule> },
        Is { n: u8 },
    }
    #[derive(Deserialize, Serialize, JsonSchema)]
    struct Query {
        r: Rule,
    }
    let nest = |leaf: Value, wrap: fn(Value) -> Value| json!({ "r": (0..60).fold(leaf, |inner, _| wrap(inner)) });
    let tagged = |inner| json!({ "op": "Any", "args": [inner] });
    for server in twins::<Query>().await {
        let found = problems(&server, nest(json!({ "op": "Is", "n": -1 }), tagged)).await;
        assert!(found[0].starts_with("`r.args[0].args[0]"), "{found:?}");
        assert!(found[0].ends_with("n` must be an integer, at least 0, at most 255"), "{found:?}");
        let repaired = outcome(&server, nest(json!({ "op": "Is", "n": "1" }), tagged)).await;
        assert_eq!(repaired.unwrap(), nest(json!({ "op": "Is", "n": 1 }), tagged));
        let untagged = nest(json!({ "n": "1" }), |inner| json!({ "args": [inner] }));
        assert!(problems(&server, untagged).await[0].starts_with("`r` must be an object"));
    }

    let list = |more: Value| json!({ "type": "array", "items": { "$ref": "#/$defs/r" }, "maxItems": more });
    let overlapping = dynamic(json!({
        "type": "object",
        "properties": { "r": { "$ref": "#/$defs/r" } },
        "$defs": { "r": { "anyOf": [list(1.into()), list(2.into()), { "type": "integer" }] } },
    }));
    let found = problems(&overlapping, nest(json!("x"), |inner| json!([inner]))).await;
    assert!(found[0].ends_with("or an integer"), "{found:?}");
}
