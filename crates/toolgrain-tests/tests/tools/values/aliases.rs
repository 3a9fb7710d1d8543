//! No name that the schema lacks reaches a field, and no field that it has goes unread.

use super::*;

#[derive(Deserialize, Serialize, JsonSchema)]
struct Counted {
    #[serde(default, alias = "n")]
    #[schemars(range(max = 10))]
    count: u32,
}

#[tokio::test]
async fn an_alias_beside_a_flattened_map_does_not_get_past_the_constraints() {
    #[derive(Deserialize, Serialize, JsonSchema)]
    struct Open {
        #[serde(flatten)]
        counted: Counted,
        #[serde(flatten)]
        rest: BTreeMap<String, Value>,
    }
    let open = Depths::of::<Open>();
    open.assert_keeps(r#"{"count":1,"m":999,"o":{"n":999}}"#).await;
    open.assert_refuses(r#"{"m":1,"n":999,"o":1}"#, ".n", "`count`").await;
    open.assert_refuses(r#"{"count":1,"n":999}"#, ".count", "two names").await;
}

#[tokio::test]
async fn an_alias_does_not_pass_as_an_unknown_argument() {
    let lenient = Depths::with::<Counted>(Tool::allow_unknown_arguments);
    lenient.assert_reads(r#"{"count":1,"m":999}"#, r#"{"count":1}"#).await;
    lenient.assert_refuses(r#"{"m":1,"n":999}"#, ".n", "`count`").await;
    Depths::of::<Counted>().assert_refuses(r#"{"n":999}"#, ".n", "not a known field").await;
}

#[tokio::test]
async fn an_alias_does_not_take_a_later_variants_value() {
    #[derive(Deserialize, Serialize, JsonSchema)]
    #[serde(untagged)]
    enum ByField {
        Few {
            #[serde(alias = "n")]
            #[schemars(range(max = 10))]
            count: u32,
        },
        Many {
            n: u32,
        },
    }
    Depths::of::<ByField>().assert_refuses(r#"{"n":999}"#, ".n", "`count`").await;

    #[derive(Deserialize, Serialize, JsonSchema)]
    enum Size {
        #[serde(alias = "n")]
        Few(u32),
    }
    #[derive(Deserialize, Serialize, JsonSchema)]
    #[serde(untagged)]
    enum ByVariant {
        Size(Size),
        Map(BTreeMap<String, u32>),
    }
    Depths::of::<ByVariant>().assert_keeps(r#"{"m":999}"#).await;
    Depths::of::<ByVariant>().assert_refuses(r#"{"n":999}"#, ".n", "").await;
    let lenient = Depths::with::<Size>(Tool::allow_unknown_arguments);
    lenient.assert_refuses(r#"{"n":999}"#, ".Few", "required").await;
}

#[tokio::test]
async fn an_alias_of_a_flattened_variant_does_not_pass_as_another_key() {
    #[derive(Deserialize, Serialize, JsonSchema)]
    enum Size {
        #[serde(alias = "n")]
        Few(#[schemars(range(max = 10))] u32),
    }
    #[derive(Deserialize, Serialize, JsonSchema)]
    struct Open<T> {
        #[serde(flatten)]
        size: T,
        #[serde(flatten)]
        rest: BTreeMap<String, u32>,
    }
    let (required, optional) = (Depths::of::<Open<Size>>(), Depths::of::<Open<Option<Size>>>());
    for open in [&required, &optional] {
        open.assert_keeps(r#"{"m":999,"Few":1}"#).await;
        open.assert_refuses(r#"{"n":999,"Few":1}"#, "", "another name").await;
    }
    optional.assert_keeps(r#"{"m":999}"#).await;
    optional.assert_refuses(r#"{"n":999}"#, "", "another name").await;
}

#[tokio::test]
async fn a_field_that_the_schema_hides_cannot_be_set() {
    #[derive(Deserialize, Serialize, JsonSchema)]
    struct User {
        name: String,
        #[serde(default)]
        #[schemars(skip)]
        is_admin: bool,
        #[serde(skip_deserializing)]
        id: u8,
    }
    let lenient = Depths::with::<User>(Tool::allow_unknown_arguments);
    lenient.assert_refuses(r#"{"name":"a","is_admin":true}"#, ".is_admin", "not a known").await;
    Depths::of::<User>().assert_refuses(r#"{"name":"a","id":1}"#, ".id", "not a known").await;
}

#[test]
fn a_published_field_that_serde_does_not_read_fails_the_build() {
    #[derive(Deserialize, Serialize, JsonSchema)]
    struct Delete {
        #[schemars(rename = "dryRun")]
        dry_run: Option<bool>,
    }
    let tool = Tool::new("a", echo::<Field<Vec<Delete>>>);
    let mistake = builder().tool(tool).build().unwrap_err().to_string();
    assert!(mistake.contains("`it[0].dryRun`") && mistake.contains("serde"), "{mistake}");
}

#[test]
#[allow(unreachable_patterns, reason = "serde's code for the mistake has one")]
fn an_alias_with_the_name_of_another_field_fails_the_build() {
    #[derive(Deserialize, Serialize, JsonSchema)]
    struct Plain {
        #[serde(alias = "it")]
        a: Option<u8>,
        it: Option<u8>,
    }
    #[derive(Deserialize, Serialize, JsonSchema)]
    struct Flat<T> {
        id: u8,
        #[serde(alias = "it")]
        a: Option<u8>,
        #[serde(flatten)]
        rest: T,
    }
    #[derive(Deserialize, Serialize, JsonSchema)]
    struct Both {
        #[serde(flatten)]
        first: Flat<Counted>,
        #[serde(flatten)]
        second: Option<Field<u8>>,
    }
    fn tools<T: Echoed>() -> [(Tool, &'static str); 2] {
        [
            (Tool::new("a", echo::<T>), "`it`"),
            (Tool::new("a", echo::<Field<Tagged<T>>>), "`it.items[0].it`"),
        ]
    }
    let all = [tools::<Plain>(), tools::<Flat<Field<Option<u8>>>>(), tools::<Both>()];
    for (tool, path) in all.into_iter().flatten() {
        let mistake = builder().tool(tool).build().unwrap_err().to_string();
        assert!(mistake.contains(path) && mistake.contains("remove the alias"), "{mistake}");
    }
}
