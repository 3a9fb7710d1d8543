//! Derived schemas keep to the part of JSON Schema that hosts accept.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use toolgrain_core::{Revision, Tool};

use crate::support::*;

/// The value of one field, so that any type can be the input.
#[derive(Deserialize, Serialize, JsonSchema)]
struct Field<T> {
    it: T,
}

/// The schema of a field of type `T`, which must be the same deep in the arguments.
async fn field<T: Echoed>() -> Value {
    let shallow = input_schema::<Field<T>>().await["properties"]["it"].take();
    let deep = input_schema::<Field<Vec<BTreeMap<String, Field<T>>>>>().await;
    assert_eq!(
        deep["properties"]["it"]["items"]["additionalProperties"]["properties"]["it"],
        shallow
    );
    shallow
}

#[derive(Deserialize, Serialize, JsonSchema)]
struct Point {
    /// Across.
    x: bool,
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Order {
    /// Newest first.
    New,
    /// Oldest first.
    Old,
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "lowercase")]
enum Shape {
    Circle { radius: u8 },
    Dot,
}

#[derive(Deserialize, Serialize, JsonSchema)]
struct Tree {
    #[serde(default)]
    children: Vec<Tree>,
}

#[tokio::test]
async fn the_root_is_a_bare_object_in_every_revision() {
    for &revision in Revision::ALL {
        assert_eq!(
            tools(&typed::<Point>(), revision).await[0]["inputSchema"],
            json!({
                "type": "object",
                "properties": { "x": { "type": "boolean", "description": "Across." } },
                "required": ["x"],
                "additionalProperties": false,
            })
        );
    }
}

#[tokio::test]
async fn no_arguments_are_an_object_with_no_properties() {
    #[derive(Deserialize, Serialize, JsonSchema)]
    struct Nothing {}
    let server = serve([Tool::new("a", || async {}), Tool::new("b", echo::<Nothing>)]);
    for &revision in Revision::ALL {
        for tool in tools(&server, revision).await.as_array().unwrap() {
            assert_eq!(
                tool["inputSchema"],
                json!({ "type": "object", "properties": {}, "additionalProperties": false })
            );
        }
    }
}

#[tokio::test]
async fn nested_types_are_inline() {
    assert_eq!(field::<Point>().await, input_schema::<Point>().await);
    let schema = input_schema::<Field<(Point, Point, Shape, Vec<Shape>)>>().await.to_string();
    assert!(!schema.contains("$ref") && !schema.contains("$defs"), "{schema}");
}

#[tokio::test]
async fn a_recursive_type_keeps_a_reference_and_is_enforced_at_depth() {
    assert_eq!(input_schema::<Tree>().await["properties"]["children"]["items"]["$ref"], "#");
    let tree = json!({ "children": [{ "children": [{ "kids": [] }] }] });
    let error = outcome(&typed::<Field<Tree>>(), json!({ "it": tree })).await.unwrap_err();
    assert_eq!(
        lines(&error),
        ["`it.children[0].children[0].kids` is not a known field; the known fields are: children"]
    );
}

#[tokio::test]
async fn numbers_have_bounds_and_no_format() {
    let integer = |min: i64, max: i64| json!({ "type": "integer", "minimum": min, "maximum": max });
    assert_eq!(field::<u8>().await, integer(0, 255));
    assert_eq!(field::<i16>().await, integer(-32768, 32767));
    assert_eq!(field::<u32>().await, integer(0, u32::MAX.into()));
    assert_eq!(field::<i32>().await, integer(i32::MIN.into(), i32::MAX.into()));
    assert_eq!(field::<usize>().await, json!({ "type": "integer", "minimum": 0 }));
    assert_eq!(field::<i64>().await, json!({ "type": "integer" }));
    assert_eq!(field::<f64>().await, json!({ "type": "number" }));
    assert!(outcome(&typed::<Field<f32>>(), json!({ "it": 1e39 })).await.is_err());
}

#[tokio::test]
async fn an_optional_field_has_its_plain_type() {
    async fn check<T: Echoed>() {
        assert_eq!(field::<Option<T>>().await, field::<T>().await);
        assert_eq!(input_schema::<Field<Option<T>>>().await.get("required"), None);
    }
    check::<String>().await;
    check::<u32>().await;
    check::<Vec<bool>>().await;
    check::<Point>().await;
    check::<Order>().await;
    check::<Shape>().await;
    check::<Value>().await;
    check::<()>().await;
}

#[tokio::test]
async fn a_default_is_published_unless_it_is_null() {
    #[derive(Deserialize, Serialize, JsonSchema)]
    struct Defaults {
        #[serde(default)]
        tag: Option<String>,
        #[serde(default)]
        exact: bool,
    }
    assert_eq!(
        input_schema::<Defaults>().await["properties"],
        json!({ "tag": { "type": "string" }, "exact": { "type": "boolean", "default": false } })
    );
}

#[tokio::test]
async fn any_value_is_an_empty_schema() {
    assert_eq!(field::<Value>().await, json!({}));
    assert_eq!(field::<Vec<Value>>().await, json!({ "type": "array", "items": {} }));
    assert_eq!(
        field::<BTreeMap<String, Value>>().await,
        json!({ "type": "object", "additionalProperties": {} })
    );
}

#[tokio::test]
async fn a_documented_enum_is_a_string_with_choices() {
    assert_eq!(
        field::<Order>().await,
        json!({
            "type": "string",
            "enum": ["new", "old"],
            "description": "- new: Newest first.\n- old: Oldest first.",
        })
    );
}

#[test]
fn an_enum_as_the_whole_input_fails_and_says_how_to_wrap_it() {
    #[derive(Deserialize, Serialize, JsonSchema)]
    struct Flattened {
        #[serde(flatten)]
        shape: Shape,
    }
    for tool in [Tool::new("a", echo::<Shape>), Tool::new("a", echo::<Flattened>)] {
        let error = builder().tool(tool).build().unwrap_err().to_string();
        assert!(error.contains("wrap the enum in a struct"), "{error}");
    }
}

#[tokio::test]
async fn flattened_parts_share_their_known_keys() {
    #[derive(Deserialize, Serialize, JsonSchema)]
    struct Figure {
        #[serde(flatten)]
        point: Point,
        #[serde(flatten)]
        shape: Shape,
    }
    let server = typed::<Field<Figure>>();
    let mut figure = json!({ "it": { "x": true, "kind": "circle", "radius": 1 } });
    assert_eq!(outcome(&server, figure.clone()).await.unwrap(), figure);
    figure["it"]["y"] = true.into();
    assert_eq!(
        lines(&outcome(&server, figure).await.unwrap_err()),
        ["`it.y` is not a known field; the known fields are: kind, radius, x"]
    );
}

#[tokio::test]
async fn a_tagged_variant_can_hold_a_recursive_struct() {
    #[derive(Deserialize, Serialize, JsonSchema)]
    #[serde(tag = "kind")]
    enum Node {
        Leaf,
        Branch(Box<Branch>),
    }
    #[derive(Deserialize, Serialize, JsonSchema)]
    struct Branch {
        next: Node,
    }
    let branch =
        json!({ "kind": "Branch", "next": { "kind": "Branch", "next": { "kind": "Leaf" } } });
    let input = json!({ "next": branch });
    assert_eq!(outcome(&typed::<Branch>(), input.clone()).await.unwrap(), input);
    let input = json!({ "it": input });
    assert_eq!(outcome(&typed::<Field<Branch>>(), input.clone()).await.unwrap(), input);
}

#[tokio::test]
async fn maps_and_the_opt_out_take_unknown_keys() {
    let map = typed::<BTreeMap<String, u8>>();
    assert_eq!(outcome(&map, json!({ "any": 1 })).await.unwrap(), json!({ "any": 1 }));
    let lenient = serve([Tool::new("echo", echo::<Field<Point>>).allow_unknown_arguments()]);
    let received = outcome(&lenient, json!({ "it": { "x": true, "y": 1 }, "more": 2 })).await;
    assert_eq!(received.unwrap(), json!({ "it": { "x": true } }));
}
