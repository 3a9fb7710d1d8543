//! serde takes the first variant that it can read, whichever one the schema accepts.

use super::*;

#[test]
fn a_variant_that_swallows_a_later_ones_keys_fails_the_build() {
    #[derive(Deserialize, Serialize, JsonSchema)]
    #[serde(untagged)]
    enum Delete {
        All { dir: String },
        Some { dir: String, only: Vec<String> },
    }
    let mistake = mistake::<Delete>();
    assert!(mistake.contains("`only`") && mistake.contains("deny_unknown_fields"), "{mistake}");
}

#[tokio::test]
async fn the_ways_that_the_mistake_names_work() {
    #[derive(Deserialize, Serialize, JsonSchema)]
    #[serde(untagged)]
    enum Reordered {
        Some { dir: String, only: Vec<String> },
        All { dir: String },
    }
    #[derive(Deserialize, Serialize, JsonSchema)]
    #[serde(untagged, deny_unknown_fields)]
    enum Strict {
        All { dir: String },
        Some { dir: String, only: Vec<String> },
    }
    for delete in [Depths::of::<Reordered>(), Depths::of::<Strict>()] {
        delete.assert_keeps(r#"{"dir":"a"}"#).await;
        delete.assert_keeps(r#"{"dir":"a","only":["b"]}"#).await;
    }
}

#[tokio::test]
async fn a_value_that_its_variant_refuses_does_not_fall_to_a_wider_one() {
    #[derive(Deserialize, Serialize, JsonSchema)]
    #[serde(untagged)]
    enum Delete {
        Some { only: Sku },
        All {},
    }
    let delete = Depths::of::<Delete>();
    delete.assert_keeps(r#"{"only":"SKU-1"}"#).await;
    delete.assert_keeps("{}").await;
    delete.assert_refuses(r#"{"only":"x"}"#, ".only", "an SKU").await;
    delete.assert_refuses(r#"{"onyl":"SKU-1"}"#, ".onyl", "").await;
}

#[tokio::test]
async fn keys_are_not_lost_to_a_variant_that_only_some_values_fit() {
    #[derive(Deserialize, Serialize, JsonSchema)]
    #[serde(untagged)]
    enum Delete {
        All {
            dir: String,
        },
        Some {
            #[serde(skip_serializing_if = "Option::is_none")]
            dir: Option<String>,
            only: String,
        },
    }
    for set in [|tool| tool, Tool::allow_unknown_arguments] {
        let delete = Depths::with::<Delete>(set);
        delete.assert_keeps(r#"{"only":"b"}"#).await;
        delete.assert_refuses(r#"{"dir":"a","only":"b"}"#, ".only", "").await;
    }
}

#[tokio::test]
async fn a_variant_gets_no_value_that_breaks_its_own_constraints() {
    #[derive(Deserialize, Serialize, JsonSchema)]
    #[serde(untagged)]
    enum Late {
        Sku(Sku),
        Code(#[schemars(length(max = 2))] String),
    }
    let late = Depths::of::<Late>();
    late.assert_keeps(r#""SKU-1""#).await;
    late.assert_keeps(r#""ab""#).await;
    late.assert_refuses(r#""abc""#, "", "at most 2").await;
}

#[tokio::test]
async fn a_catch_all_variant_does_not_swallow_a_later_ones_value() {
    #[derive(Deserialize, Serialize, JsonSchema)]
    enum Level {
        Low,
        #[serde(other)]
        Unknown,
    }
    #[derive(Deserialize, Serialize, JsonSchema)]
    #[serde(untagged)]
    enum Choice {
        Known(Level),
        Custom(String),
    }
    Depths::of::<Level>().assert_refuses(r#""High""#, "", "one of").await;
    Depths::of::<Choice>().assert_keeps(r#""Low""#).await;
    Depths::of::<Choice>().assert_refuses(r#""High""#, "", "one of").await;
}

#[tokio::test]
async fn ordinary_untagged_enums_work() {
    #[derive(Deserialize, Serialize, JsonSchema)]
    #[serde(untagged)]
    enum Any {
        Nothing,
        Small(u8),
        Large(u64),
        Real(f64),
        Id(uuid::Uuid),
        Sku(Sku),
        Name(String),
        All { all: Vec<Any> },
        Not { not: Box<Any> },
        List(Vec<Any>),
    }
    let any = Depths::of::<Any>();
    let id = format!(r#""{}""#, uuid::Uuid::max());
    for value in ["null", "1", "300", "1.5", "-1", &id, r#""SKU-1""#, r#""a""#] {
        any.assert_keeps(value).await;
        any.assert_keeps(&format!(r#"[{value},{{"not":{{"all":[{value},"b",300]}}}}]"#)).await;
    }
    any.assert_keeps(&format!(r#"{}"a"{}"#, r#"{"not":"#.repeat(60), "}".repeat(60))).await;
    any.assert_keeps(&json!(vec![json!({ "not": "a" }); 3000]).to_string()).await;
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(untagged)]
pub(super) enum Doubling {
    A { l: Box<Doubling>, a: u8 },
    B { l: Box<Doubling>, b: u8 },
    N(u8),
}

#[test]
fn an_enum_whose_time_doubles_at_each_level_fails_the_build() {
    #[derive(Deserialize, Serialize, JsonSchema)]
    #[serde(untagged)]
    enum ThroughLists {
        Pair(Box<Field<ThroughLists>>, bool),
        List(Vec<Field<ThroughLists>>),
    }
    #[derive(Deserialize, Serialize, JsonSchema)]
    #[serde(untagged)]
    enum ThroughMap {
        Named { name: Box<ThroughMap>, n: u8 },
        Map(BTreeMap<String, ThroughMap>),
    }
    for mistake in [mistake::<Doubling>(), mistake::<ThroughLists>(), mistake::<ThroughMap>()] {
        assert!(mistake.contains("doubles") && mistake.contains("#[serde(tag"), "{mistake}");
    }
}

/// Work that doubled with each of these levels would never end.
#[tokio::test]
async fn a_run_time_schema_of_that_enum_is_checked_repaired_and_explained() {
    let nest = |leaf| json!({ "it": (0..40).fold(leaf, |inner, _| json!({ "l": inner, "b": 1 })) });
    for (union, closed) in [
        ("anyOf", "additionalProperties"),
        ("oneOf", "additionalProperties"),
        ("anyOf", "unevaluatedProperties"),
    ] {
        let variant = |key: &str| {
            let properties = json!({ "l": { "$ref": "#/$defs/e" }, key: { "type": "integer" } });
            json!({ "type": "object", "properties": properties, "required": ["l"], closed: false })
        };
        let variants = json!([variant("a"), variant("b"), { "type": "integer" }]);
        let mut outside = json!({ union: variants, "unevaluatedProperties": false });
        outside[union][0].as_object_mut().unwrap().insert("required".into(), json!(["l", "a"]));
        for definition in [json!({ union: variants }), outside] {
            let server = dynamic(json!({
                "type": "object",
                "properties": { "it": { "$ref": "#/$defs/e" } },
                "$defs": { "e": definition },
            }));
            for leaf in [json!(1), json!("1")] {
                let received = outcome_in(Revision::LATEST, &server, &nest(leaf)).await;
                assert_eq!(received, Ok(nest(json!(1))));
            }
            let error = outcome_in(Revision::LATEST, &server, &nest(json!("x"))).await.unwrap_err();
            assert!(lines(&error)[0].starts_with("`it.l.l"), "{error}");
        }
    }
}

/// Work that doubled with each of these levels would never end.
#[tokio::test]
async fn a_recursive_struct_that_flattens_an_enum_is_read_at_depth() {
    #[derive(Deserialize, Serialize, JsonSchema)]
    struct Step {
        weight: f32,
        #[serde(flatten)]
        range: Option<flattened::Range>,
        #[serde(flatten)]
        next: Next,
    }
    #[derive(Deserialize, Serialize, JsonSchema)]
    #[serde(tag = "go")]
    enum Next {
        Left { step: Box<Step> },
        Right { step: Box<Step> },
        Stop { sku: Sku },
    }
    let nest = |leaf: &str| {
        let outer = r#"{"weight":0.5,"go":"Right","step":"#.repeat(40);
        format!(r#"{outer}{{"weight":0.5,"go":"Stop",{leaf}}}{}"#, "}".repeat(40))
    };
    let (steps, path) = (Depths::of::<Step>(), ".step".repeat(40));
    steps.assert_keeps(&nest(r#""sku":"SKU-1""#)).await;
    steps.assert_refuses(&nest(r#""sku":"SKU-1","to":1"#), &format!("{path}.to"), "`from`").await;
    steps.assert_refuses(&nest(r#""sku":"x""#), &format!("{path}.sku"), "an SKU").await;
    steps.assert_refuses(&nest(r#""sku":1"#), &format!("{path}.sku"), "a string").await;
}
