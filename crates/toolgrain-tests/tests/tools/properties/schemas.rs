//! For a range of derived types, schemas are kept both ways and repair does no harm.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use toolgrain_core::{Args, Revision, Structured, Tool, testing::Client};

use super::generate::{instance, pick, spoil};
use crate::support::*;

const CASES: u64 = 300;

#[derive(Deserialize, Serialize, JsonSchema)]
pub(super) struct Scalars {
    #[schemars(length(min = 1, max = 4))]
    name: String,
    #[schemars(range(min = 1, max = 100))]
    limit: Option<u32>,
    #[serde(default)]
    exact: bool,
    offset: Option<i64>,
    weight: Option<f32>,
    count: Option<std::num::NonZeroU8>,
    level: Option<Level>,
    #[serde(default, rename = "anyValue")]
    any: Value,
}

#[derive(Deserialize, Serialize, JsonSchema, PartialEq, Eq, PartialOrd, Ord)]
enum Level {
    /// Documented.
    Low,
    #[serde(rename = "5")]
    High,
}

#[derive(Deserialize, Serialize, JsonSchema)]
struct Collections {
    rows: Vec<Scalars>,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    levels: BTreeSet<Level>,
    holes: Option<Vec<Option<u8>>>,
    pair: Option<(String, i8)>,
    by_name: Option<BTreeMap<String, Vec<bool>>>,
    by_number: Option<BTreeMap<u8, u8>>,
}

#[derive(Deserialize, Serialize, JsonSchema)]
pub(super) struct Unions {
    external: Option<External>,
    internal: Option<Internal>,
    adjacent: Option<Adjacent>,
    untagged: Vec<Untagged>,
    flattened: Option<Flattened>,
}

#[derive(Deserialize, Serialize, JsonSchema)]
enum External {
    Unit,
    Newtype(u8),
    Tuple(u8, String),
    Struct { n: Option<u8> },
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(tag = "kind")]
enum Internal {
    Unit,
    Number { value: u8 },
    Text { value: Option<String> },
    Newtype(Scalars),
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(tag = "t", content = "c")]
enum Adjacent {
    Unit,
    Number(i16),
    Text(String),
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(untagged)]
enum Untagged {
    Number(u16),
    Text(String),
    List(Vec<u8>),
    Struct { flag: bool },
}

#[derive(Deserialize, Serialize, JsonSchema)]
struct Flattened {
    id: u8,
    #[serde(flatten)]
    adjacent: Adjacent,
}

#[derive(Deserialize, Serialize, JsonSchema)]
struct Recursive {
    rule: Rule,
    next: Option<Box<Recursive>>,
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(tag = "op")]
enum Rule {
    Is { n: u8 },
    All { of: Vec<Rule> },
    Any { of: Vec<Rule> },
}

/// Leaves out each member that is `null`, as `None` is written.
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

/// Whether `received` says what `sent` did, but for blanks and strings that held JSON.
fn is_kept(sent: &Value, received: &Value) -> bool {
    match (sent, received) {
        (Value::Object(sent), _) => sent.iter().all(|(key, it)| is_kept(it, &received[key])),
        (Value::Array(sent), _) => {
            sent.iter().enumerate().all(|(at, it)| is_kept(it, &received[at]))
        }
        (Value::String(_), Value::String(_)) => sent == received,
        (Value::String(text), Value::Null) if text.is_empty() => true,
        (Value::String(text), _) => {
            serde_json::from_str(text).is_ok_and(|meant| is_kept(&meant, received))
        }
        _ => jsonschema::json::cmp::equal(sent, received),
    }
}

async fn check<T: Echoed>() {
    let server = serve([Tool::new("echo", |Args(input): Args<T>| async { Structured(input) })]);
    let schema = input_schema::<T>().await;
    let validator = jsonschema::validator_for(&schema).unwrap();
    // With `go` to repair, even valid arguments go through the repair.
    let mut forcing = schema.clone();
    forcing["properties"]["go"] = serde_json::json!({ "type": "boolean" });
    let untyped = dynamic(forcing);
    let (mut valid, mut repaired, mut refused) = (0, 0, 0);
    for seed in 0..CASES {
        let rng = &mut Rng::with_seed(seed);
        let revision = *pick(rng, Revision::ALL);
        let mut sent = instance(rng, &schema, &schema, 4);
        if rng.u8(..3) != 0 {
            spoil(rng, &mut sent, 5);
        }
        let is_valid = validator.is_valid(&sent);
        let case = format!("seed {seed} sent {sent}");

        let mut forced = sent.clone();
        forced["go"] = "true".into();
        match outcome_in(revision, &untyped, &forced).await {
            Ok(mut received) => {
                received.as_object_mut().unwrap().remove("go");
                assert!(validator.is_valid(&received), "{case} and got {received}");
                assert!(is_kept(&sent, &received), "{case} and got {received}");
                assert!(!is_valid || jsonschema::json::cmp::equal(&sent, &received), "{case}");
                *(if is_valid { &mut valid } else { &mut repaired }) += 1;
            }
            Err(error) => {
                assert!(!is_valid && !error.contains("`arguments`"), "{case}: {error}");
                refused += 1;
            }
        }

        let client = Client::new(server.clone()).revision(revision);
        let reply = client.call("echo", sent.clone()).await.unwrap();
        if reply.is_error() {
            // No bounds are published for 64-bit integers, nor for the keys of a map.
            let text = reply.text();
            assert!(
                lines(&text).iter().all(|line| !is_valid || line.contains("is wrong")),
                "{case}: {text}"
            );
            assert!(!is_valid || serde_json::from_value::<T>(sent).is_err(), "{case}: {text}");
            continue;
        }
        if let Some(output) = tools(&server, revision).await[0].get("outputSchema") {
            assert_fits(output, &reply.result["structuredContent"]);
        }
        let mut received: Value = serde_json::from_str(&reply.text()).unwrap();
        without_nulls(&mut received);
        assert!(validator.is_valid(&received), "{case} and got {received}");
    }
    assert!(
        valid.min(repaired).min(refused) >= 10,
        "{valid} valid, {repaired} repaired, {refused} refused"
    );
}

#[tokio::test]
async fn scalars() {
    check::<Scalars>().await;
}

#[tokio::test]
async fn collections() {
    check::<Collections>().await;
}

#[tokio::test]
async fn unions() {
    check::<Unions>().await;
}

#[tokio::test]
async fn recursive_types() {
    #[derive(Deserialize, Serialize, JsonSchema)]
    struct Root {
        it: Recursive,
    }
    check::<Root>().await;
}
