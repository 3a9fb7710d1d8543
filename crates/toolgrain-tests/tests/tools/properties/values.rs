//! For a family of types and any arguments, the call is refused, or what the handler got
//! serializes back to every value that was sent, within the published constraints.

use std::collections::BTreeMap;

use chrono::{DateTime, NaiveDate, Utc};
use fastrand::Rng;
use rust_decimal::Decimal;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use url::Url;
use uuid::Uuid;

use super::generate::pick;
use crate::{
    support::*,
    values::{Field, Sku, send},
};

const CASES: u64 = 250;

macro_rules! family {
    ($($item:item)*) => {$(#[derive(Deserialize, Serialize, JsonSchema)] $item)*};
}

family! {
    struct Numbers { small: u8, signed: Option<i64>, single: Option<f32>, double: f64, money: Option<Decimal> }
    struct Texts { id: Uuid, at: Option<DateTime<Utc>>, day: Option<NaiveDate>, link: Option<Url>, sku: Option<Sku> }
    struct Aliased { #[serde(default, alias = "n")] #[schemars(range(max = 10))] count: u32 }
    struct Maps<T> { by_name: BTreeMap<String, T>, by_id: Option<BTreeMap<Uuid, u8>>, any: Option<Value> }

    struct Flat<T> { code: Sku, #[serde(flatten)] inner: T }
    struct Maybe<T, U> { #[serde(default)] on: bool, #[serde(flatten)] one: Option<T>, #[serde(flatten)] two: Option<U> }
    struct Open<T> { #[serde(flatten)] known: T, #[serde(flatten)] rest: BTreeMap<String, Value> }

    enum External<T> { Unit, One(T), Two(bool, T) }
    #[serde(tag = "kind")]
    enum Internal<T> { Unit, Wrap(T), List { list: Vec<T> } }
    #[serde(tag = "t", content = "c")]
    enum Adjacent<T> { Unit, One(T) }
    #[serde(untagged)]
    enum Narrowing<T> { Some { dir: String, only: T }, All { dir: String } }
    #[serde(untagged)]
    enum Scalar { Small(u8), Whole(i64), Real(f64), Id(Uuid), Day(NaiveDate), Name(String) }
    #[serde(untagged)]
    enum ListFirst<T> { List(Vec<T>), One(Field<T>), Text(String) }
    #[serde(untagged)]
    enum ListLast<T> { Pair { one: T, two: T }, List(Vec<T>) }
}

/// A `Value` cannot hold every number, so a string that begins with `#` stands for one.
const NUMBERS: [&str; 14] = [
    "#5.0",
    "#-3",
    "#999",
    "#1.5",
    "#0.1",
    "#1e30",
    "#1e-400",
    "#1e-50",
    "#16777217",
    "#9007199254740993",
    "#18446744073709551617",
    "#0.12345678901234567890123456789",
    "7",
    "1.25",
];
const IDS: [&str; 3] = [
    "67e55044-10b1-426f-9247-bb680e5fe0c8",
    "67E55044-10B1-426F-9247-BB680E5FE0C8",
    "00000000-0000-0000-0000-000000000001",
];

/// A value for `schema`, which is now and then partial, awkward or wrong.
fn instance(rng: &mut Rng, schema: &Value) -> Value {
    let is_odd = rng.u8(..8) == 0;
    if let Some(only) = schema.get("const") {
        return only.clone();
    } else if let Some(choices) = schema["enum"].as_array() {
        return pick(rng, choices).clone();
    }
    let variants = schema["oneOf"].as_array().or(schema["anyOf"].as_array());
    let variant = variants.map(|all| pick(rng, all)).map(|one| instance(rng, one));
    let kind = schema["type"].as_array().map_or(&schema["type"], |kinds| pick(rng, kinds));
    match (kind.as_str(), schema["format"].as_str()) {
        (None, _) => variant.unwrap_or_else(|| json!({ "x": [*pick(rng, &NUMBERS[..9])] })),
        (Some("null"), _) => Value::Null,
        (Some("boolean"), _) => rng.bool().into(),
        (Some("integer" | "number"), _) if is_odd => (*pick(rng, &NUMBERS)).into(),
        (Some("integer"), _) => rng.u8(..10).into(),
        (Some("number"), _) => (*pick(rng, &["#1.5", "#0.1", "#2"])).into(),
        (Some("string"), Some("uuid")) => (*pick(rng, &IDS)).into(),
        (Some("string"), Some("date")) => "2026-02-28".into(),
        (Some("string"), Some("date-time")) => "2026-02-28T12:00:00.5+02:00".into(),
        (Some("string"), Some("uri")) => (*pick(rng, &["https://a.org/Köln", "https://:"])).into(),
        (Some("string"), _) if schema.get("pattern").is_some() => {
            pick(rng, &NUMBERS).trim_start_matches('#').into()
        }
        (Some("string"), _) => if is_odd { "other" } else { "SKU-1" }.into(),
        (Some("array"), _) => match schema["prefixItems"].as_array() {
            Some(tuple) => tuple.iter().map(|item| instance(rng, item)).collect(),
            None => (0..rng.u8(..3)).map(|_| instance(rng, &schema["items"])).collect(),
        },
        _ => object(rng, schema, variant).into(),
    }
}

fn object(rng: &mut Rng, schema: &Value, variant: Option<Value>) -> Map<String, Value> {
    let mut members = variant.and_then(|it| it.as_object().cloned()).unwrap_or_default();
    for (key, property) in schema["properties"].as_object().into_iter().flatten() {
        let required = schema["required"].as_array();
        if required.is_some_and(|all| all.contains(&json!(key))) || rng.u8(..4) != 0 {
            members.insert(key.clone(), instance(rng, property));
        } else if rng.u8(..4) == 0 {
            members.insert(key.clone(), Value::Null);
        }
    }
    if schema["additionalProperties"].is_object() {
        for _ in 0..rng.u8(..3) {
            members
                .insert((*pick(rng, &IDS)).into(), instance(rng, &schema["additionalProperties"]));
        }
    }
    if rng.u8(..16) == 0 {
        members.insert((*pick(rng, &["n", "only"])).into(), 999.into());
    }
    members
}

fn spell(value: &Value) -> String {
    let text = value.to_string();
    let mut pieces = text.split("\"#");
    let start = pieces.next().unwrap().to_owned();
    pieces.fold(start, |text, piece| text + &piece.replacen('"', "", 1))
}

/// A number's sign and digits, and the place of its point.
fn digits(number: &str) -> Option<(String, i32)> {
    number.parse::<f64>().ok()?;
    let (mantissa, exponent) = number.split_once('e').unwrap_or((number, "0"));
    let decimals = mantissa.split_once('.').map_or(0, |(_, decimals)| decimals.len());
    let all = mantissa.replace('.', "");
    let kept = all.trim_end_matches('0');
    let exponent =
        exponent.parse::<i32>().ok()? + (all.len() - kept.len()) as i32 - decimals as i32;
    let kept = kept.trim_start_matches('0');
    Some((kept.to_owned(), if kept.is_empty() { 0 } else { exponent }))
}

/// Whether two texts spell one value of a type.
fn are_same<T: std::str::FromStr + PartialEq>(one: &str, other: &str) -> bool {
    one.parse::<T>().is_ok_and(|one| other.parse::<T>().is_ok_and(|other| one == other))
}

fn is_same_text(sent: &str, received: &str) -> bool {
    sent == received
        || digits(sent).is_some_and(|sent| Some(sent) == digits(received))
        || are_same::<Uuid>(sent, received)
        || are_same::<Url>(sent, received)
        || are_same::<DateTime<Utc>>(sent, received)
}

fn is_kept(sent: &Value, received: &Value) -> bool {
    match (sent, received) {
        // The documented repair: `null` leaves an optional field out.
        (Value::Null, _) => true,
        (Value::Object(sent), Value::Object(received)) => {
            let as_id = |key: &str| received.get(&key.parse::<Uuid>().ok()?.to_string());
            sent.iter().all(|(key, it)| {
                is_kept(it, received.get(key).or_else(|| as_id(key)).unwrap_or(&Value::Null))
            })
        }
        (Value::Array(sent), Value::Array(received)) => {
            sent.len() == received.len() && sent.iter().zip(received).all(|(a, b)| is_kept(a, b))
        }
        (Value::String(sent), Value::String(received)) => {
            is_same_text(sent.trim_start_matches('#'), received)
        }
        (Value::String(sent), Value::Number(received)) => {
            let sent = sent.trim_start_matches('#');
            // A float holds a fraction to its own precision.
            let is_near = (sent.parse::<f64>().ok().zip(received.as_f64()))
                .is_some_and(|(a, b)| a.fract() != 0.0 && (a / b - 1.0).abs() < 1e-7);
            is_near || is_same_text(sent, &received.to_string())
        }
        (Value::Number(sent), Value::Number(received)) => sent.as_f64() == received.as_f64(),
        _ => sent == received,
    }
}

fn without_nulls(value: &mut Value) {
    match value {
        Value::Array(elements) => elements.iter_mut().for_each(without_nulls),
        Value::Object(members) => {
            members.retain(|_, member| !member.is_null());
            members.values_mut().for_each(without_nulls);
        }
        _ => {}
    }
}

async fn check<T: Echoed>() {
    let server = typed::<Field<T>>();
    let schema = input_schema::<Field<T>>().await;
    let validator = jsonschema::validator_for(&schema).unwrap();
    let mut accepted = 0;
    for seed in 0..CASES {
        let sent =
            json!({ "it": instance(&mut Rng::with_seed(seed), &schema["properties"]["it"]) });
        let case = format!("{} at seed {seed} sent {}", std::any::type_name::<T>(), spell(&sent));
        match send(&server, &spell(&sent)).await {
            Ok(received) => {
                let mut received = serde_json::from_str(&received).unwrap();
                assert!(is_kept(&sent, &received), "{case} and got {received}");
                without_nulls(&mut received);
                assert!(validator.is_valid(&received), "{case} and got {received}");
                accepted += 1;
            }
            Err(error) => assert!(lines(&error)[0].starts_with("`it"), "{case}: {error}"),
        }
    }
    let name = std::any::type_name::<T>();
    assert!((CASES / 5..CASES).contains(&accepted), "{name} accepted {accepted} of {CASES}");
}

#[tokio::test]
async fn plain_types() {
    check::<Numbers>().await;
    check::<Maps<External<Texts>>>().await;
}

#[tokio::test]
async fn flattened_types() {
    check::<Flat<Maybe<Numbers, Aliased>>>().await;
    check::<Vec<Maybe<Texts, Adjacent<Scalar>>>>().await;
    check::<Open<Aliased>>().await;
}

#[tokio::test]
async fn tagged_types() {
    check::<Internal<Maybe<Maps<Scalar>, Numbers>>>().await;
    check::<Adjacent<Flat<Internal<Texts>>>>().await;
}

#[tokio::test]
async fn untagged_types() {
    check::<Vec<Scalar>>().await;
    check::<Narrowing<Flat<Numbers>>>().await;
    check::<Internal<Field<Narrowing<Narrowing<Texts>>>>>().await;
}

#[tokio::test]
async fn untagged_types_with_lists() {
    check::<ListFirst<Scalar>>().await;
    check::<Internal<Field<ListLast<ListFirst<Numbers>>>>>().await;
}
