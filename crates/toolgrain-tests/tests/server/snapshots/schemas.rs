//! Changes to schemas that are written by hand.

use serde_json::{Value, json};

use super::{assert_lines, compare_saved};

/// The schema itself, and the same inside a field, an array, a map, an `anyOf` and a reference.
fn placements(schema: &Value) -> [Value; 6] {
    [
        schema.clone(),
        json!({ "type": "object", "properties": { "it": schema } }),
        json!({ "type": "array", "items": schema }),
        json!({ "type": "object", "additionalProperties": schema }),
        json!({ "anyOf": [{ "type": "boolean" }, { "type": "array", "prefixItems": [schema] }] }),
        json!({ "$ref": "#/$defs/Node", "$defs": { "Node": { "properties": { "next": { "$ref": "#/$defs/Node" }, "it": schema } } } }),
    ]
}

/// Checks whether the change breaks an input and an output, wherever it stands.
#[track_caller]
fn assert_breaks(old: &Value, new: &Value, expected: [bool; 2]) {
    for (old, new) in placements(old).iter().zip(&placements(new)) {
        let found = ["inputSchema", "outputSchema"].map(|member| compare_saved(member, old, new));
        let breaks = found.each_ref().map(|it| !it.is_compatible());
        assert_eq!(breaks, expected, "{old}\n{new}\n{}{}", found[0], found[1]);
    }
}

#[test]
fn less_breaks_an_input_and_more_breaks_an_output() {
    let wide_and_narrow = json!([
        [{ "type": "number" }, { "type": "integer" }],
        [{}, { "type": "string" }],
        [{ "type": ["string", "null"] }, { "type": "string", "minLength": 1 }],
        [{ "type": "string" }, { "type": "string", "enum": ["a", "b"] }],
        [{ "enum": ["a", "b"] }, { "const": "a" }],
        [{ "maximum": 9_007_199_254_740_993_u64 }, { "maximum": 9_007_199_254_740_992_u64 }],
        [{ "minimum": 0.5 }, { "minimum": 1 }],
        [{ "maxItems": 3 }, { "maxItems": 2 }],
        [{}, { "pattern": "^a" }],
        [{}, { "format": "uuid" }],
        [{ "uniqueItems": false }, { "uniqueItems": true }],
        [{ "properties": { "a": {} } }, { "properties": { "a": {} }, "required": ["a"] }],
        [{ "type": "object" }, { "type": "object", "additionalProperties": false }],
        [{ "type": "object" }, { "type": "object", "propertyNames": { "maxLength": 3 } }],
        [{ "patternProperties": { "^a": {} } }, { "patternProperties": { "^a": { "type": "null" } } }],
        [{ "anyOf": [{ "required": ["a"] }, { "required": ["b"] }] }, { "required": ["b"] }],
        [{ "allOf": [{ "minimum": 1 }] }, { "allOf": [{ "minimum": 1 }, { "maximum": 2 }] }],
    ]);
    for pair in wide_and_narrow.as_array().unwrap() {
        assert_breaks(&pair[0], &pair[1], [true, false]);
        assert_breaks(&pair[1], &pair[0], [false, true]);
    }
}

#[test]
fn a_new_field_breaks_whoever_had_a_rule_for_its_name() {
    for (others, expected) in [
        (None, [false, false]),
        (Some(json!(false)), [false, true]),
        (Some(json!({ "type": "integer" })), [true, true]),
        (Some(json!({ "type": "string" })), [false, false]),
    ] {
        let mut old = json!({ "type": "object", "properties": {} });
        if let Some(others) = others {
            old["additionalProperties"] = others;
        }
        let mut new = old.clone();
        new["properties"]["a"] = json!({ "type": "string" });
        assert_breaks(&old, &new, expected);
        assert_breaks(&new, &old, [true, true]);
    }
    assert_breaks(
        &json!({}),
        &json!({ "properties": { "a": { "type": "string" } } }),
        [true, false],
    );
}

#[test]
fn another_spelling_is_no_change() {
    let same = json!([
        [{ "type": ["string", "null"] }, { "anyOf": [{ "type": "null" }, { "type": "string" }] }],
        [{ "enum": ["a", "b"] }, { "type": "string", "enum": ["b", "a"] }],
        [{ "required": ["a", "b"] }, { "allOf": [{ "required": ["b"] }, { "required": ["a"] }] }],
        [{ "type": "null" }, { "$ref": "#/$defs/a%20b", "$defs": { "a b": { "type": "null" } } }],
        [{ "minLength": 0 }, {}],
    ]);
    for pair in same.as_array().unwrap() {
        assert_lines(&compare_saved("inputSchema", &pair[0], &pair[1]), &[]);
        assert_lines(&compare_saved("outputSchema", &pair[0], &pair[1]), &[]);
    }
}

#[test]
fn what_is_not_understood_breaks_only_if_it_differs() {
    let different = json!([
        [{ "not": { "const": 1 } }, { "not": { "const": 2 } }],
        [{ "oneOf": [{ "type": "integer" }] }, { "oneOf": [{ "type": "integer" }, { "type": "number" }] }],
        [{ "pattern": "a" }, { "pattern": "b" }],
        [{ "x-mcp-header": "A" }, {}],
        [{ "$ref": "#anchor", "minimum": 1 }, { "$ref": "#anchor" }],
        [{ "unevaluatedItems": false, "prefixItems": [{}] }, { "unevaluatedItems": false }],
    ]);
    for pair in different.as_array().unwrap() {
        assert_breaks(&pair[0], &pair[1], [true, true]);
        assert_breaks(&pair[0], &pair[0], [false, false]);
    }
    let behind_reference =
        |n: u8| json!({ "not": { "$ref": "#/$defs/a" }, "$defs": { "a": { "const": n } } });
    assert!(
        !compare_saved("inputSchema", &behind_reference(1), &behind_reference(2)).is_compatible()
    );
    assert_breaks(&json!({ "default": 1 }), &json!({ "default": 2 }), [true, false]);
}

#[test]
fn references_that_circle_come_to_an_end() {
    let endless =
        |most: u8| json!({ "anyOf": [{ "$ref": "#" }, { "$ref": "#" }, { "maximum": most }] });
    assert!(!compare_saved("inputSchema", &endless(1), &endless(2)).is_compatible());

    // Each of twelve types refers to all twelve.
    let web = |most: u8| {
        let each = |make: &dyn Fn(u8) -> Value| {
            (0..12).map(|n| (format!("t{n}"), make(n))).collect::<Value>()
        };
        let links = each(&|n| json!({ "$ref": format!("#/$defs/t{n}") }));
        json!({ "$ref": "#/$defs/t0", "$defs": each(&|_| json!({ "properties": links, "maxProperties": most })) })
    };
    compare_saved("inputSchema", &web(1), &web(2)).assert_compatible();
    assert!(!compare_saved("inputSchema", &web(2), &web(1)).is_compatible());
}
