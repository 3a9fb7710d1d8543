//! Untagged variants that serde could take for a value of another.

use super::{flattened::Range, *};

macro_rules! untagged {
    ($($item:item)*) => {$(#[derive(Deserialize, Serialize, JsonSchema)] #[serde(untagged)] $item)*};
}

untagged! {
    enum Either<A, B> { A(A), B(B) }
    enum Members<A, B> { A { x: A }, B { x: B } }
}

#[test]
fn a_struct_before_a_list_that_it_could_read_fails_the_build() {
    untagged! {
        enum Filter { Not(Field<Box<Filter>>), All(Vec<Filter>), S(String) }
    }
    type IntOrString = Either<i64, String>;
    for mistake in [
        mistake::<Filter>(),
        mistake::<Either<Field<IntOrString>, Vec<IntOrString>>>(),
        mistake::<Either<Range, Vec<u32>>>(),
        mistake::<Either<Either<Field<String>, u8>, Vec<String>>>(),
        mistake::<Either<Range, (u8, u8)>>(),
        mistake::<Either<Range, Value>>(),
        mistake::<Either<Tagged<u8>, Vec<Value>>>(),
        mistake::<Either<Vec<Range>, Vec<Vec<u8>>>>(),
        mistake::<Members<Range, Vec<u8>>>(),
    ] {
        assert!(mistake.contains("put the list first"), "{mistake}");
    }
}

#[tokio::test]
async fn a_list_that_no_struct_can_take_is_a_list() {
    untagged! {
        enum Inline { Range { from: u32, to: u32 }, Ids(Vec<u32>) }
        enum Any { List(Vec<Value>), Range(Range), Other(Value) }
    }
    for shape in
        [Depths::of::<Either<Vec<u32>, Range>>(), Depths::of::<Inline>(), Depths::of::<Any>()]
    {
        shape.assert_keeps("[1,9]").await;
        shape.assert_keeps(r#"{"from":1,"to":9}"#).await;
    }
    let one_or_many = Depths::of::<Either<Range, Vec<Range>>>();
    one_or_many.assert_keeps("[]").await;
    one_or_many.assert_keeps(r#"[{"from":1,"to":9},{"from":2,"to":3}]"#).await;
}

#[tokio::test]
async fn a_struct_whose_schema_is_inline_takes_no_list() {
    #[derive(Deserialize, Serialize, JsonSchema)]
    #[schemars(inline)]
    struct Except {
        except: Either<i64, String>,
    }
    let except = Depths::of::<Either<Except, Vec<String>>>();
    except.assert_keeps(r#"["a","b"]"#).await;
    except.assert_refuses(r#"["a"]"#, "", "an object").await;
}

#[tokio::test]
async fn a_list_with_a_wrong_item_does_not_fall_to_a_struct() {
    let skus = Depths::of::<Either<Vec<Sku>, Field<String>>>();
    skus.assert_keeps(r#"["SKU-1"]"#).await;
    skus.assert_refuses(r#"["x"]"#, "", "wrong").await;
    Depths::of::<Either<Vec<Either<Sku, String>>, Field<String>>>().assert_keeps(r#"["x"]"#).await;
}

#[test]
fn variants_that_only_a_constraint_tells_apart_fail_the_build() {
    #[derive(Deserialize, Serialize, JsonSchema)]
    struct Percent(#[schemars(range(max = 100))] u8);
    #[derive(Deserialize, Serialize, JsonSchema)]
    struct Code(#[schemars(length(max = 2))] String);
    #[derive(Deserialize, Serialize, JsonSchema)]
    struct Word(#[schemars(pattern("^[a-z]+$"))] String);
    for (mistake, keyword) in [
        (mistake::<Either<Percent, u64>>(), "`maximum`"),
        (mistake::<Members<Percent, f64>>(), "`maximum`"),
        (mistake::<Either<Vec<Code>, Vec<String>>>(), "`maxLength`"),
        (mistake::<Either<Word, String>>(), "`pattern`"),
    ] {
        assert!(mistake.contains(keyword) && mistake.contains("#[serde(tag"), "{mistake}");
    }
    typed::<Field<Either<Percent, Code>>>();
    typed::<Field<Either<char, Either<i8, Either<i16, Either<u64, String>>>>>>();
    typed::<Field<Either<rust_decimal::Decimal, String>>>();
}

#[tokio::test]
async fn another_values_refusal_does_not_hide_a_broken_constraint() {
    #[derive(Deserialize, Serialize, JsonSchema)]
    struct Link(#[schemars(url)] String);
    #[derive(Deserialize, Serialize, JsonSchema)]
    enum Level {
        Low,
        #[serde(other)]
        Unknown,
    }
    async fn check<T: Echoed>() -> Result<String, String> {
        let server = typed::<Field<Tagged<(Either<T, String>, Either<Sku, String>)>>>();
        send(&server, r#"{"it":{"kind":"Leaf","items":[["High","x"]]}}"#).await
    }
    for outcome in [check::<Link>().await, check::<Level>().await] {
        assert!(lines(&outcome.unwrap_err())[0].starts_with("`it.items[0][0]` must be"));
    }
    check::<url::Url>().await.unwrap();

    type Within<T> = Field<Tagged<(Members<Vec<T>, Vec<String>>, Either<Sku, String>)>>;
    let sent = r#"{"it":{"kind":"Leaf","items":[[{"x":["a","b"]},"x"]]}}"#;
    let error = send(&typed::<Within<Link>>(), sent).await.unwrap_err();
    assert!(lines(&error)[0].starts_with("`it.items[0][0].x[0]` must be"), "{error}");
    send(&typed::<Within<url::Url>>(), sent).await.unwrap();
}

/// Work that doubled with each of these levels would never end.
#[tokio::test]
async fn a_read_that_doubles_at_each_level_is_stopped() {
    untagged! {
        enum Aliased {
            A { #[serde(alias = "r")] l: Box<Aliased>, a: u8 },
            B { r: Box<Aliased>, b: u8 },
            N(u8),
        }
        enum Listed { L(Vec<Listed>), P(Field<Box<Listed>>), S(Sku) }
    }
    let lists = |leaf: &str| json!({ "it": (0..50).fold(json!(leaf), |inner, _| json!([inner])) });
    let objects = json!({ "it": (0..50).fold(json!(1), |inner, _| json!({ "r": inner, "b": 1 })) });
    let listed = typed::<Field<Listed>>();
    for (server, sent) in [(&typed::<Field<Aliased>>(), objects), (&listed, lists("x"))] {
        let error = outcome_in(Revision::LATEST, server, &sent).await.unwrap_err();
        assert!(error.contains("the limit is 16 for each byte"), "{error}");
    }
    assert_eq!(outcome_in(Revision::LATEST, &listed, &lists("SKU-1")).await, Ok(lists("SKU-1")));
}

#[tokio::test]
async fn many_items_that_take_their_second_variant_are_read() {
    #[derive(Deserialize, Serialize, JsonSchema)]
    struct Item<T> {
        t: Either<T, String>,
        note: Option<String>,
    }
    #[derive(Deserialize, Serialize, JsonSchema)]
    struct Flat<T> {
        #[serde(flatten)]
        item: Option<Item<T>>,
    }
    let items = vec![json!({ "t": "name", "note": "a" }); 3000];
    let sent = json!({ "it": { "kind": "Leaf", "items": items } });
    for server in [
        typed::<Field<Tagged<Item<Sku>>>>(),
        typed::<Field<Tagged<Flat<std::net::IpAddr>>>>(),
        typed::<Field<Tagged<Flat<chrono::NaiveDateTime>>>>(),
        typed::<Field<Tagged<Flat<chrono::NaiveTime>>>>(),
    ] {
        let outcome = outcome_in(Revision::LATEST, &server, &sent).await;
        assert_eq!(outcome.map(|received| received == sent), Ok(true));
    }
    // Each of these could have been dropped, and only an experiment of its own would tell.
    let outcome = outcome_in(Revision::LATEST, &typed::<Field<Tagged<Flat<Sku>>>>(), &sent).await;
    assert!(outcome.map(drop).unwrap_err().contains("32 times their size, plus 4 MiB"));
}

#[test]
fn a_mistake_in_an_untagged_enum_names_the_enum_and_its_path() {
    untagged! {
        enum Purge { All { dir: String }, Some { dir: String, only: String } }
        enum Pick { One(Either<Field<String>, u8>), Many(Vec<String>) }
    }
    for (mistake, end) in [
        (mistake::<Vec<Purge>>(), "the enum `Purge` at `it[0]`"),
        (mistake::<Option<Pick>>(), "the enum `Pick` at `it`"),
    ] {
        assert!(mistake.contains(end), "{mistake}");
    }
}

#[tokio::test]
async fn a_unit_variant_before_an_object_that_it_could_read_fails_the_build() {
    #[derive(Deserialize, Serialize, JsonSchema)]
    enum Named {
        Latest,
    }
    type Map = BTreeMap<String, Value>;
    for mistake in [
        mistake::<Either<Named, Map>>(),
        mistake::<Either<Named, Value>>(),
        mistake::<Members<Named, BTreeMap<String, Option<u8>>>>(),
    ] {
        assert!(mistake.contains("put the object first"), "{mistake}");
    }
    Depths::of::<Either<Either<Map, Named>, Value>>().assert_keeps(r#"{"Latest":null}"#).await;
    Depths::of::<Either<Named, BTreeMap<String, u8>>>().assert_keeps(r#"{"Latest":1}"#).await;
}

#[tokio::test]
async fn a_string_that_no_string_variant_takes_is_repaired() {
    let id = Depths::of::<Either<u64, Either<uuid::Uuid, Range>>>();
    id.assert_reads(r#""7""#, "7").await;
    id.assert_keeps(&json!(uuid::Uuid::nil()).to_string()).await;
    id.assert_refuses(r#""x""#, "", "uuid").await;
    Depths::of::<Either<u64, String>>().assert_keeps(r#""7""#).await;
}
