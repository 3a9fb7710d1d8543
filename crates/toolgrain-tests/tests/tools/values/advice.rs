//! A refusal says what to send instead.

use chrono::{NaiveDate, NaiveDateTime};

use super::*;

#[tokio::test]
async fn a_blank_does_not_pass_for_a_field_that_null_clears() {
    fn trimmed<'de, D: serde::Deserializer<'de>>(from: D) -> Result<Option<String>, D::Error> {
        Ok(Option::<String>::deserialize(from)?.map(|text| text.trim().to_owned()))
    }
    #[derive(Deserialize, Serialize, JsonSchema)]
    struct Patch {
        #[serde(default, deserialize_with = "present")]
        due: Option<Option<NaiveDate>>,
        #[serde(default, deserialize_with = "trimmed")]
        #[schemars(with = "String")]
        name: Option<String>,
    }
    #[derive(Deserialize, Serialize, JsonSchema)]
    struct Described {
        /// Send `null` to clear it.
        #[serde(default, deserialize_with = "present")]
        due: Option<Option<NaiveDate>>,
    }
    let server = typed::<Patch>();
    let error = send(&server, r#"{"due":""}"#).await.unwrap_err();
    assert!(error.contains("`due` must be") && error.contains("send `null` to clear"), "{error}");
    Depths::of::<Described>().assert_refuses(r#"{"due":""}"#, ".due", "send `null`").await;
    assert_eq!(input_schema::<Patch>().await["properties"]["name"], json!({ "type": "string" }));
    send(&server, r#"{"due":null,"name":null}"#).await.unwrap();
}

#[tokio::test]
async fn a_wrong_time_or_number_is_answered_with_an_example() {
    let time = Depths::of::<NaiveDateTime>();
    time.assert_refuses(r#""2026-05-01T10:00:00Z""#, "", r#"like "2026-01-31T09:30:00""#).await;
    Depths::of::<rust_decimal::Decimal>().assert_refuses(r#""1,5""#, "", r#""-1234.5""#).await;
    Depths::of::<f64>().assert_refuses(r#""1.250""#, "", "group thousands").await;
}

#[tokio::test]
async fn a_decimal_string_may_have_a_signed_exponent() {
    let decimal = Depths::of::<rust_decimal::Decimal>();
    decimal.assert_reads(r#""1e-3""#, r#""0.001""#).await;
    decimal.assert_reads(r#""1e+3""#, r#""1000""#).await;
    decimal.assert_refuses(r#""1e-40""#, "", "at most 28").await;
}
