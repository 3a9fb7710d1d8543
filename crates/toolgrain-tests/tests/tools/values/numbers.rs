//! Numbers that their Rust type would round into another meaning.

use rust_decimal::Decimal;

use super::*;

#[tokio::test]
async fn an_f64_takes_what_json_writers_print_and_no_integer_that_it_would_change() {
    let float = Depths::of::<f64>();
    for number in [
        "1.5",
        "0.1",
        "0.10000000000000001",
        "3.14159265358979323846",
        "9007199254740992",
        "1e23",
        "9.9999999999999992e+22",
        "1.7976931348623157e308",
        "5e-324",
        "0e-400",
    ] {
        float.assert_keeps(number).await;
    }
    float.assert_reads("1152921504606847000", "1152921504606846976").await;
    for number in ["9007199254740993", "-9007199254740993.0", "100000000000000008000", "1e-400"] {
        float.assert_refuses(number, "", "rounded").await;
    }
    float.assert_refuses(r#""9007199254740993""#, "", "rounded").await;
}

#[tokio::test]
async fn an_f32_rounds_fractions_but_not_integers_nor_to_zero() {
    let float = Depths::of::<f32>();
    for number in ["0.1", "16777216", "1e30", "-0.0"] {
        float.assert_keeps(number).await;
    }
    float.assert_reads("0.30000000000000004", "0.3").await;
    float.assert_reads("0.10000000149011612", "0.1").await;
    float.assert_reads("1.2345678901234567e30", "1.2345679e30").await;
    for number in ["16777217", "1.6777217E7", "1700000000.5", "1e-50"] {
        float.assert_refuses(number, "", "rounded").await;
    }
}

#[tokio::test]
async fn rounding_crosses_no_bound() {
    #[derive(Deserialize, Serialize, JsonSchema)]
    struct Share(#[schemars(range(min = 0.1), extend("exclusiveMaximum" = 1))] f32);
    let share = Depths::of::<Share>();
    share.assert_keeps("0.1").await;
    share.assert_keeps("0.9999999").await;
    share.assert_refuses("0.99999999", "", "rounded").await;
}

#[tokio::test]
async fn an_integer_takes_no_fraction_however_small() {
    for number in ["1e-400", "5.0000000000000000001"] {
        Depths::of::<u8>().assert_refuses(number, "", "").await;
    }
}

#[tokio::test]
async fn only_an_integer_refuses_a_fraction_that_rounds_to_a_whole_number() {
    let pair = Depths::of::<(u8, f64)>();
    pair.assert_reads(r#"["1",0.99999999999999999]"#, "[1,1.0]").await;
    let properties = json!({ "n": { "type": "integer" }, "x": { "type": "number" } });
    let server = dynamic(json!({ "type": "object", "properties": properties }));
    send(&server, r#"{"n":"1","x":0.99999999999999999}"#).await.unwrap();
    for sent in [r#"{"n":"5.0000000000000000001"}"#, r#"{"n":5.0000000000000000001}"#] {
        let error = send(&server, sent).await.unwrap_err();
        assert!(lines(&error)[0].starts_with("`n` would be rounded"), "{error}");
    }
}

#[tokio::test]
async fn a_value_holds_its_numbers() {
    let any = Depths::of::<Value>();
    any.assert_keeps(r#"{"a":[18446744073709551615,-9007199254740993,0.5,1e40]}"#).await;
    any.assert_refuses(r#"{"a":[0,18446744073709551617]}"#, ".a[1]", "rounded").await;
    any.assert_refuses("1e-400", "", "rounded").await;
    for server in [typed::<Value>(), dynamic(json!({ "type": "object" }))] {
        let error = send(&server, r#"{"a":[100000000000000008000]}"#).await.unwrap_err();
        assert!(lines(&error)[0].starts_with("`a[0]` "), "{error}");
        assert!(send(&server, r#"{"a":1e999}"#).await.unwrap_err().contains("out of range"));
    }
}

#[tokio::test]
async fn a_wide_integer_is_not_rounded_into_another_variant() {
    #[derive(Deserialize, Serialize, JsonSchema)]
    #[serde(untagged)]
    enum FloatFirst {
        Float(f64),
        Integer(u64),
    }
    #[derive(Deserialize, Serialize, JsonSchema)]
    #[serde(untagged)]
    enum WideFirst {
        Wide(i64),
        Float(f64),
    }
    Depths::of::<FloatFirst>().assert_refuses("9007199254740993", "", "rounded").await;
    for number in ["9223372036854775809", "18446744073709551617"] {
        Depths::of::<WideFirst>().assert_refuses(number, "", "rounded").await;
    }
}

#[tokio::test]
async fn a_decimal_keeps_its_range_as_a_string_too() {
    #[derive(Deserialize, Serialize, JsonSchema)]
    struct Price(#[schemars(range(min = 0.01, max = 100))] Decimal);
    let price = Depths::of::<Price>();
    price.assert_keeps(r#""100.00""#).await;
    price.assert_keeps(r#""0.01""#).await;
    price.assert_reads("1.5", r#""1.5""#).await;
    for amount in [r#""1000000""#, r#""1e3""#, r#""100.000000000000000001""#, r#""-5""#, "101"] {
        price.assert_refuses(amount, "", "at most 100").await;
    }
}

#[tokio::test]
async fn a_decimal_keeps_its_digits() {
    let decimal = Depths::of::<Decimal>();
    decimal.assert_keeps(r#""0.1234567890123456789012345678""#).await;
    decimal.assert_reads("9007199254740993", r#""9007199254740993""#).await;
    decimal.assert_refuses("0.12345678901234567890", "", "as a string").await;
    for amount in [r#""0.12345678901234567890123456789""#, "1e-30"] {
        decimal.assert_refuses(amount, "", "digits").await;
    }
}

/// With `arbitrary_precision`, serde_json passes a fraction on as an object with a reserved key.
#[tokio::test]
async fn a_fraction_is_a_number_in_serdes_copy_and_the_reserved_key_is_not() {
    #[derive(Deserialize, Serialize, JsonSchema)]
    struct Flat {
        #[serde(flatten)]
        field: Option<Field<f64>>,
    }
    Depths::of::<Flat>().assert_keeps(r#"{"it":1.5}"#).await;
    let disguised = r#"{"it":{"$serde_json::private::Number":"1.5"}}"#;
    for server in [typed::<Flat>(), typed::<Field<Value>>()] {
        assert!(send(&server, disguised).await.unwrap_err().contains("no key may begin"));
    }
}

#[tokio::test]
async fn wide_integers_and_raw_values_are_exact_beside_a_flattened_struct() {
    #[derive(Deserialize, Serialize, JsonSchema)]
    struct Wide {
        wide: i128,
        #[schemars(with = "Value")]
        raw: Box<serde_json::value::RawValue>,
        by_number: BTreeMap<i8, char>,
        #[serde(flatten)]
        field: Field<u8>,
    }
    let sent =
        format!(r#"{{"wide":{},"raw":[1.50, 2],"by_number":{{"-1":"a"}},"it":1}}"#, i128::MIN);
    assert_eq!(send(&typed::<Wide>(), &sent).await, Ok(sent));
}
