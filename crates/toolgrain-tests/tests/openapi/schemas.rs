//! What a document's schemas let through, and what they cost.

use serde_json::{Map, Value, json};

use crate::support::*;

/// The body has one field, `v`.
fn field(schema: Value, schemas: Value) -> Bridge {
    Bridge::new(posting(object(json!({ "v": schema })), schemas))
}

async fn assert_takes(bridge: &Bridge, taken: &[Value], refused: &[Value]) {
    for value in taken {
        assert_eq!(bridge.json(json!({ "v": value })).await, json!({ "v": value }));
    }
    for value in refused {
        bridge.assert_refuses(json!({ "v": value }), "`v").await;
    }
}

#[tokio::test]
async fn null_stays_null_in_each_spelling_of_nullable() {
    let schemas = json!({ "Colour": { "type": "string", "enum": ["red"] } });
    for schema in [
        json!({ "type": "string", "enum": ["red"], "nullable": true }),
        json!({ "type": ["string", "null"], "enum": ["red", null] }),
        json!({ "allOf": [named("Colour")], "nullable": true }),
        json!({ "allOf": [named("Colour"), { "nullable": true }] }),
        json!({ "anyOf": [named("Colour"), { "nullable": true }] }),
        json!({ "oneOf": [{ "type": "null" }, named("Colour")] }),
        json!({ "$ref": "#/components/schemas/Colour", "nullable": true }),
    ] {
        let bridge = field(schema.clone(), schemas.clone());
        assert_takes(&bridge, &[json!("red"), Value::Null], &[json!("blue")]).await;
        assert_eq!(bridge.json(json!({})).await, json!({}));
        let listed = &bridge.schema().await["properties"]["v"];
        assert_eq!(*listed, json!({ "type": "string", "enum": ["red"] }), "{schema}");
    }
}

#[tokio::test]
async fn the_exclusive_bounds_of_3_0_hold() {
    let schema = json!({ "type": "integer", "minimum": 0, "exclusiveMinimum": true, "maximum": 9, "exclusiveMaximum": false });
    let bridge = field(schema, json!({}));
    assert_takes(&bridge, &[json!(1), json!(9)], &[json!(0), json!(10)]).await;
    let listed = json!({ "type": "integer", "exclusiveMinimum": 0, "maximum": 9 });
    assert_eq!(bridge.schema().await["properties"]["v"], listed);
}

#[tokio::test]
async fn a_read_only_field_is_neither_listed_nor_required() {
    let schemas = json!({
        "Id": { "type": "integer", "readOnly": true },
        "Base": object(json!({ "id": named("Id"), "name": { "type": "string" } })),
        "Pet": { "allOf": [named("Base"), { "required": ["id", "name"] }] },
    });
    let nested = field(named("Pet"), schemas.clone());
    assert_takes(&nested, &[json!({ "name": "Rex" })], &[json!({})]).await;
    assert_eq!(nested.schema().await["properties"]["v"]["required"], json!(["name"]));
    let inherited = json!({ "allOf": [named("Needs"), named("Base")] });
    let mut more = schemas.clone();
    more["Needs"] = json!({ "required": ["id"] });
    assert_takes(&field(inherited, more), &[json!({})], &[]).await;
    let flat = Bridge::new(posting(named("Pet"), schemas));
    assert_eq!(flat.arguments().await, ["name"]);
    flat.assert_refuses(json!({ "name": "Rex", "id": 1 }), "`id`").await;
}

#[tokio::test]
async fn a_read_only_field_is_not_required_under_a_condition() {
    let mut pet = object(json!({ "id": { "type": "integer", "readOnly": true }, "name": {} }));
    pet["required"] = json!(["id", "name"]);
    let conditions = [
        json!({ "if": {}, "then": pet }),
        json!({ "if": { "required": ["age"] }, "else": pet }),
        json!({ "dependentSchemas": { "kind": pet } }),
    ];
    for condition in conditions {
        let (named, unnamed) = (json!({ "kind": 1, "name": "Rex" }), json!({ "kind": 1 }));
        assert_takes(&field(condition, json!({})), &[named], &[unnamed]).await;
    }
    let litter = field(json!({ "type": "array", "contains": pet }), json!({}));
    assert_takes(&litter, &[json!([{ "name": "Rex" }])], &[json!([{}])]).await;
}

#[tokio::test]
async fn a_pattern_that_cannot_run_in_linear_time_is_left_to_the_api() {
    for pattern in
        ["^(?!admin).+$", r"^(a)\1$", "/^b+$/", r"^\p{Nonsense}+$", "^(.{0,1000}){0,1000}x$"]
    {
        let bridge =
            field(json!({ "type": "string", "pattern": pattern, "maxLength": 5 }), json!({}));
        assert_takes(&bridge, &[json!("admin")], &[json!("too long")]).await;
        assert!(
            bridge
                .schema()
                .await
                .to_string()
                .contains(json!(pattern).to_string().trim_matches('"'))
        );
    }
    let negated = field(json!({ "not": { "pattern": "^(?=x)" } }), json!({}));
    assert_takes(&negated, &[json!("hello")], &[]).await;
    let plain = field(json!({ "type": "string", "pattern": "^a+$" }), json!({}));
    assert_takes(&plain, &[json!("aa")], &[json!("b")]).await;
}

#[tokio::test]
async fn a_malformed_keyword_is_dropped_and_the_rest_holds() {
    let schema = json!({ "type": "Integer", "required": true, "minimum": "2", "enum": ["1", "2"], "maxLength": -1, "default": "none", "items": 5 });
    let bridge = field(schema, json!({}));
    assert_takes(&bridge, &[json!(2)], &[json!(1), json!(3)]).await;
    assert!(jsonschema::meta::is_valid(&bridge.schema().await));
}

#[tokio::test]
async fn variants_may_overlap_and_inherit_from_their_union() {
    let variant = |fields| json!({ "allOf": [named("Pet"), object(fields)] });
    let mapping = json!({ "cat": "#/components/schemas/Cat", "dog": "Dog" });
    let schemas = json!({
        "Pet": { "oneOf": [named("Cat"), named("Dog")], "discriminator": { "propertyName": "kind", "mapping": mapping } },
        "Cat": variant(json!({ "lives": { "type": "integer" } })),
        "Dog": variant(json!({})),
    });
    let either = field(json!({ "oneOf": [named("Cat"), named("Dog")] }), schemas.clone());
    assert_takes(&either, &[], &[json!({ "kind": "cat", "lives": "many" })]).await;
    let bridge = field(named("Pet"), schemas);
    let variants = bridge.schema().await["properties"]["v"]["anyOf"].take();
    assert_eq!(
        variants[0]["properties"],
        json!({ "kind": { "type": "string", "enum": ["cat"] }, "lives": { "type": "integer" } })
    );
    let (taken, refused) = (
        [json!({ "kind": "cat", "lives": 9 }), json!({ "kind": "dog" })],
        [json!({ "kind": "cat", "lives": "many" }), json!({ "kind": "cow" })],
    );
    assert_takes(&bridge, &taken, &refused).await;
    let wrong = json!({ "v": { "kind": "cat", "lives": "many" } });
    bridge.assert_refuses(wrong, "`v.lives` must be an integer").await;
    let overlapping = json!({ "oneOf": [{ "type": "integer" }, { "type": "number" }] });
    assert_takes(&field(overlapping, json!({})), &[json!(1)], &[json!([])]).await;
}

#[tokio::test]
async fn recursion_is_listed_with_no_reference_and_repaired_at_any_depth() {
    let node = object(
        json!({ "size": { "type": "integer" }, "children": { "type": "array", "items": named("Node") } }),
    );
    let bridge = field(named("Node"), json!({ "Node": node }));
    let listed = bridge.schema().await.to_string();
    assert!(!listed.contains("$ref") && listed.contains("the same shape as `v`"), "{listed}");
    let nest =
        |size| (0..60).fold(json!({ "size": size }), |inner, _| json!({ "children": [inner] }));
    assert_eq!(bridge.json(json!({ "v": nest(json!("5")) })).await["v"], nest(json!(5)));
    bridge
        .assert_refuses(json!({ "v": nest(json!("big")) }), "children[0].size` must be an integer")
        .await;
}

fn numbered(count: usize, schema: impl Fn(usize) -> Value) -> Value {
    (0..count).map(|at| (format!("S{at}"), schema(at))).collect::<Map<_, _>>().into()
}

#[tokio::test]
async fn a_dense_graph_fits_its_definition_and_is_enforced_past_it() {
    let schemas = numbered(300, |at| {
        let links = (1..=12)
            .map(|step| (format!("f{step}"), named(&format!("S{}", (at * 7 + step) % 300))));
        object(links.chain([("n".into(), json!({ "type": "integer" }))]).collect())
    });
    for most in [16 << 10, 2000] {
        let bridge = Bridge::new(posting(named("S0"), schemas.clone()).max_definition_bytes(most));
        assert!((most / 20..=most).contains(&bridge.tools().await[0].to_string().len()));
        let nest = |n| (0..20).fold(json!({ "n": n }), |inner, _| json!({ "f3": inner }));
        assert_eq!(bridge.json(nest(json!(1))).await, nest(json!(1)));
        bridge.assert_refuses(nest(json!(true)), "f3.n`").await;
    }
}

#[tokio::test]
async fn references_that_double_or_chain_neither_hang_nor_overflow() {
    let next = |at: usize| named(&format!("S{}", at + 1));
    for keyword in ["allOf", "anyOf"] {
        let schemas = numbered(81, |at| match at {
            80 => json!({ "type": "integer" }),
            _ => json!({ keyword: [next(at), next(at)] }),
        });
        assert_takes(&field(named("S0"), schemas), &[json!(1)], &[json!([])]).await;
    }
    let chain = numbered(5001, |at| {
        object(if at < 5000 { json!({ "next": next(at) }) } else { json!({}) })
    });
    assert_takes(&field(named("S0"), chain), &[json!({ "next": {} })], &[json!({ "next": 1 })])
        .await;
    let aliases = numbered(5001, |at| if at < 5000 { next(at) } else { json!({}) });
    assert_takes(&field(named("S0"), aliases), &[], &[json!(1)]).await;
}

#[tokio::test]
async fn a_deep_value_is_checked_once_against_each_variant_of_a_recursive_union() {
    let variant = |tag| object(json!({ "child": named("Node"), "tag": { "enum": [tag] } }));
    let bridge = field(named("Node"), json!({ "Node": { "oneOf": [variant("a"), variant("b")] } }));
    let deep = (0..100).fold(json!({ "tag": "c" }), |inner, _| json!({ "child": inner }));
    assert_takes(&bridge, &[], &[deep]).await;
}

#[tokio::test]
async fn a_format_that_apis_use_loosely_is_listed_and_left_to_them() {
    let duration = field(json!({ "type": "string", "format": "duration" }), json!({}));
    assert_eq!(duration.schema().await["properties"]["v"]["format"], "duration");
    assert_takes(&duration, &[json!("30s")], &[]).await;
    let date = field(json!({ "type": "string", "format": "date" }), json!({}));
    assert_takes(&date, &[json!("2026-01-31")], &[json!("today")]).await;
}
