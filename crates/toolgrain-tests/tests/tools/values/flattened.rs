//! serde makes a flattened `Option` `None` at any failure.

use super::*;

#[derive(Deserialize, Serialize, JsonSchema)]
pub(super) struct Range {
    from: u64,
    to: u64,
}

#[derive(Deserialize, Serialize, JsonSchema)]
struct Filter {
    owner: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    before: Option<Sku>,
}

#[derive(Deserialize, Serialize, JsonSchema)]
struct Query {
    sku: Sku,
    #[serde(skip_serializing_if = "Option::is_none")]
    limit: Option<u8>,
    #[serde(flatten)]
    range: Option<Range>,
    #[serde(flatten)]
    filter: Option<Filter>,
}

#[tokio::test]
async fn a_flattened_option_is_whole_or_absent() {
    let query = Depths::of::<Query>();
    query.assert_keeps(r#"{"sku":"SKU-1","limit":1}"#).await;
    query.assert_keeps(r#"{"sku":"SKU-1","from":1,"to":2}"#).await;
    query.assert_keeps(r#"{"sku":"SKU-1","owner":"a","before":"SKU-2"}"#).await;
    let nulls = r#"{"sku":"SKU-1","from":null,"to":null,"owner":null,"before":null}"#;
    query.assert_reads(nulls, r#"{"sku":"SKU-1"}"#).await;
    query.assert_refuses(r#"{"sku":"SKU-1","from":1}"#, ".from", "`to`").await;
    query.assert_refuses(r#"{"sku":"SKU-1","to":1,"owner":"a"}"#, ".to", "`from`").await;
    query.assert_refuses(r#"{"sku":"SKU-1","before":"SKU-2"}"#, ".before", "`owner`").await;
}

#[tokio::test]
async fn a_flattened_option_is_not_lost_to_a_value_that_only_serde_refuses() {
    let query = Depths::of::<Query>();
    query.assert_refuses(r#"{"sku":"SKU-1","owner":"a","before":"x"}"#, ".before", "an SKU").await;
    query.assert_refuses(r#"{"sku":"SKU-1","from":1,"to":1e30}"#, ".to", "dropped").await;
}

#[tokio::test]
async fn one_partial_option_is_found_among_many_good_ones() {
    let server = typed::<Field<Tagged<Query>>>();
    let mut items = vec![json!({ "sku": "SKU-1", "from": 1, "to": 2 }); 2000];
    items.extend(vec![json!({ "sku": "SKU-1" }); 2000]);
    let mut sent = json!({ "it": { "kind": "Leaf", "items": items } });
    assert!(outcome_in(Revision::LATEST, &server, &sent).await.as_ref() == Ok(&sent));
    sent["it"]["items"][3000]["from"] = 1.into();
    let error = outcome_in(Revision::LATEST, &server, &sent).await.map(drop).unwrap_err();
    assert!(lines(&error)[0].starts_with("`it.items[3000].from` "), "{error}");

    let mut items = vec![json!({ "sku": "SKU-1", "owner": "a", "before": "SKU-2" }); 20];
    items[10]["before"] = "x".into();
    let sent = json!({ "it": { "kind": "Leaf", "items": items } });
    let error = outcome_in(Revision::LATEST, &server, &sent).await.map(drop).unwrap_err();
    assert!(lines(&error)[0].starts_with("`it.items[10].before` "), "{error}");
}

#[tokio::test]
async fn a_flattened_option_of_an_enum_or_a_map_is_not_lost() {
    #[derive(Deserialize, Serialize, JsonSchema)]
    struct Flat<T> {
        id: uuid::Uuid,
        #[serde(flatten)]
        rest: Option<T>,
    }
    #[derive(Deserialize, Serialize, JsonSchema)]
    #[serde(tag = "by")]
    enum Internal {
        Sku { sku: Sku },
    }
    #[derive(Deserialize, Serialize, JsonSchema)]
    enum External {
        #[serde(rename = "sku")]
        Sku(Sku),
    }
    let with = |rest: &str| format!(r#"{{"id":"{}"{rest}}}"#, uuid::Uuid::max());
    for set in [|tool| tool, Tool::allow_unknown_arguments] {
        for (flat, tag) in [
            (Depths::with::<Flat<Internal>>(set), r#","by":"Sku""#),
            (Depths::with::<Flat<External>>(set), ""),
            (Depths::with::<Flat<BTreeMap<String, Sku>>>(set), ""),
        ] {
            flat.assert_keeps(&with("")).await;
            flat.assert_keeps(&with(&format!(r#"{tag},"sku":"SKU-1""#))).await;
            flat.assert_refuses(&with(&format!(r#"{tag},"sku":"x""#)), ".sku", "an SKU").await;
        }
    }
    let lenient = Depths::with::<Flat<Internal>>(Tool::allow_unknown_arguments);
    lenient.assert_refuses(&with(r#","sku":"SKU-1""#), ".sku", "`by`").await;
}

#[tokio::test]
async fn a_failure_inside_a_flattened_struct_names_its_field() {
    #[derive(Deserialize, Serialize, JsonSchema)]
    struct Flat {
        #[serde(flatten)]
        range: Range,
        #[serde(flatten)]
        filter: Filter,
    }
    let sent = r#"{"owner":"a","before":"x","from":1,"to":2}"#;
    Depths::of::<Flat>().assert_refuses(sent, ".before", "is wrong: not an SKU").await;
}

#[tokio::test]
async fn a_field_that_hides_its_own_failure_is_refused() {
    fn or_none<'de, D: serde::Deserializer<'de>>(from: D) -> Result<Option<Filter>, D::Error> {
        Ok(Filter::deserialize(from).ok())
    }
    #[derive(Deserialize, Serialize, JsonSchema)]
    struct Lenient {
        #[serde(flatten, deserialize_with = "or_none")]
        filter: Option<Filter>,
    }
    let lenient = Depths::of::<Lenient>();
    lenient.assert_keeps(r#"{"owner":"a"}"#).await;
    lenient.assert_refuses(r#"{"owner":"a","before":"x"}"#, ".before", "an SKU").await;
}

#[tokio::test]
async fn a_flattened_option_of_an_enum_is_repaired_and_explained() {
    #[derive(Deserialize, Serialize, JsonSchema)]
    struct Find {
        d: String,
        #[serde(flatten)]
        by: Option<By>,
    }
    #[derive(Deserialize, Serialize, JsonSchema)]
    #[serde(tag = "by")]
    enum By {
        Id { id: u32 },
        Name { name: String },
    }
    let find = Depths::of::<Find>();
    find.assert_reads(r#"{"d":"x","by":"Id","id":"1"}"#, r#"{"d":"x","by":"Id","id":1}"#).await;
    find.assert_refuses(r#"{"d":"x","by":"Id"}"#, ".id", "is required").await;
    find.assert_refuses(r#"{"d":"x","id":1}"#, ".by", "is required").await;
    find.assert_refuses(r#"{"d":"x","by":"Id","id":"a"}"#, ".id", "integer").await;
    find.assert_refuses(r#"{"d":"x","by":"Age"}"#, ".by", "Name").await;
    find.assert_refuses(r#"{"d":"x","by":"Id","id":1,"name":"a"}"#, ".name", "not a known").await;
    find.assert_refuses(r#"{"d":"x","other":1}"#, ".other", "not a known").await;
}

#[test]
fn a_field_with_the_name_of_a_flattened_one_fails_the_build() {
    #[derive(Deserialize, Serialize, JsonSchema)]
    struct Outer<L, T> {
        limit: L,
        #[serde(flatten)]
        inner: T,
    }
    #[derive(Deserialize, Serialize, JsonSchema)]
    struct Page {
        limit: Option<u32>,
    }
    #[derive(Deserialize, Serialize, JsonSchema)]
    #[serde(tag = "by")]
    enum By {
        Page { limit: Option<u32> },
    }
    let at_root = builder().tool(Tool::new("a", echo::<Outer<u32, Option<Page>>>)).build();
    for mistake in [
        mistake::<Outer<u32, Page>>(),
        mistake::<Outer<Option<u32>, Page>>(),
        mistake::<Outer<Option<u32>, By>>(),
        at_root.unwrap_err().to_string(),
    ] {
        assert!(mistake.contains("two fields named `limit`"), "{mistake}");
    }
}

#[test]
fn what_serde_cannot_read_from_its_copy_fails_the_build() {
    #[derive(Deserialize, Serialize, JsonSchema)]
    struct Flat<T> {
        id: u8,
        #[serde(flatten)]
        rest: T,
    }
    let flat = |tool| builder().tool(tool).build().unwrap_err().to_string();
    for (mistake, change) in [
        (mistake::<Tagged<BTreeMap<u32, u8>>>(), "`String` keys"),
        (mistake::<Flat<Option<BTreeMap<i8, u8>>>>(), "`String` keys"),
        (mistake::<Tagged<Option<u128>>>(), "64-bit"),
        (flat(Tool::new("a", echo::<Flat<Field<Vec<i128>>>>)), "64-bit"),
    ] {
        assert!(mistake.contains(change), "{mistake}");
    }
}

#[tokio::test]
async fn a_flattened_option_may_be_absent_within_the_field_of_another() {
    #[derive(Deserialize, Serialize, JsonSchema)]
    struct Tree {
        n: Option<u8>,
        #[serde(flatten)]
        kid: Option<Field<Box<Tree>>>,
        #[serde(flatten)]
        range: Option<Range>,
    }
    #[derive(Deserialize, Serialize, JsonSchema)]
    struct Chain {
        n: Option<u8>,
        #[serde(flatten)]
        kid: Option<Field<Box<Chain>>>,
    }
    let (tree, chain) = (Depths::of::<Tree>(), Depths::of::<Chain>());
    for depths in [&tree, &chain] {
        depths.assert_keeps(r#"{"n":null,"it":{"n":1}}"#).await;
        depths.assert_keeps(r#"{"n":1,"it":{"n":2,"it":{"n":3}}}"#).await;
    }
    tree.assert_refuses(r#"{"it":{"n":1,"from":1}}"#, ".it.from", "dropped").await;
}

/// serde raises the same errors for both, though only the second loses `it`.
#[tokio::test]
async fn a_part_that_is_missing_within_a_flattened_option_is_refused() {
    #[derive(Deserialize, Serialize, JsonSchema)]
    struct Nest<T> {
        it: u8,
        #[serde(flatten)]
        part: T,
    }
    #[derive(Deserialize, Serialize, JsonSchema)]
    struct Outer<T> {
        #[serde(flatten)]
        nest: Option<Nest<T>>,
    }
    assert_eq!(input_schema::<Outer<Option<Range>>>().await, input_schema::<Outer<Range>>().await);
    for outer in [Depths::of::<Outer<Option<Range>>>(), Depths::of::<Outer<Range>>()] {
        outer.assert_keeps(r#"{"it":1,"from":1,"to":2}"#).await;
        outer.assert_refuses(r#"{"it":1}"#, ".it", "without `from`").await;
    }
}
