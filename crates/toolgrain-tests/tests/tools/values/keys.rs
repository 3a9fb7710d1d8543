//! Keys and items that the Rust type would merge or ignore.

use std::{collections::BTreeSet, net::IpAddr};

use uuid::Uuid;

use super::*;

const LOWER: &str = "67e55044-10b1-426f-9247-bb680e5fe0c8";
const UPPER: &str = "67E55044-10B1-426F-9247-BB680E5FE0C8";

#[tokio::test]
async fn two_spellings_of_one_key_are_refused() {
    let both = format!(r#"{{"{LOWER}":1,"{UPPER}":2}}"#);
    let by_id = Depths::of::<BTreeMap<Uuid, u8>>();
    by_id.assert_keeps(&format!(r#"{{"{LOWER}":1,"{}":2}}"#, Uuid::max())).await;
    by_id.assert_refuses(&both, &format!(".{UPPER}"), LOWER).await;
    Depths::of::<BTreeMap<String, u8>>().assert_keeps(&both).await;
    let by_address = Depths::of::<BTreeMap<IpAddr, u8>>();
    by_address.assert_refuses(r#"{"::1":1,"0::1":2}"#, ".0::1", "`::1`").await;
    let by_price = Depths::of::<BTreeMap<rust_decimal::Decimal, u8>>();
    by_price.assert_refuses(r#"{"1.5":1,"1.50":2}"#, ".1.50", "`1.5`").await;

    let by_number = typed::<Field<BTreeMap<u8, u8>>>();
    assert!(send(&by_number, r#"{"it":{"1":1,"2":2}}"#).await.is_ok());
    let error = send(&by_number, r#"{"it":{"1":1,"01":2}}"#).await.unwrap_err();
    assert!(lines(&error)[0].starts_with("`it"), "{error}");
}

/// Sends each pair of `keys`, which must be refused just when the type reads them as one.
async fn assert_agrees_with<K: Echoed + Ord>(keys: &[&str]) {
    let map = Depths::of::<BTreeMap<K, u8>>();
    for (at, one) in keys.iter().enumerate() {
        for other in &keys[at + 1..] {
            let both = format!("{{{}:1,{}:2}}", json!(one), json!(other));
            let read: BTreeMap<K, u8> = serde_json::from_str(&both).unwrap();
            if read.len() == 1 {
                map.assert_refuses(&both, &format!(".{other}"), "the same key").await;
            } else {
                map.assert_reads(&both, &json!(read).to_string()).await;
            }
        }
    }
}

#[tokio::test]
async fn keys_are_one_just_when_their_type_says_so() {
    assert_agrees_with::<chrono::DateTime<chrono::Utc>>(&[
        "2024-02-29T23:00:00Z",
        "2024-03-01T00:00:00+01:00",
        "2024-02-29 17:30:00.000-0530",
        "2024-02-29T23:00:00+01:00",
        "2024-02-29T23:00:00.5Z",
    ])
    .await;
    assert_agrees_with::<chrono::NaiveTime>(&["09:00", "09:00:00", "9:00:00.0", "09:00:01"]).await;
    assert_agrees_with::<chrono::NaiveDate>(&["2026-01-02", "2026-1-2", "2026-02-01"]).await;
    assert_agrees_with::<std::net::SocketAddr>(&["[::1]:80", "[0::1]:80", "[::1]:81"]).await;
    let paths = ["a/b", "a//b/", "a/./b", "./a/b", "a/B", "1", "1.0", "1/"];
    assert_agrees_with::<std::path::PathBuf>(&paths).await;
    assert_agrees_with::<String>(&paths).await;
    assert_agrees_with::<url::Url>(&[
        "https://a.com/x",
        "HTTPS://A.com:443/x",
        "https://a.com/y/../x",
        "https://a.com/x/",
        "https://a.com/X",
        "http://a.com:443/x",
        "https://a.com",
        "https://a.com/.",
        "https://a.com/Köln",
        "https://a.com/K%C3%B6ln",
        "https://a.com/K%c3%b6ln",
        "https://köln.de/",
        "https://xn--kln-sna.de/",
        "https://例子测试.de/",
        "https://xn--fsqu00atqorz2a.de/",
    ])
    .await;
}

#[tokio::test]
async fn a_set_takes_no_item_twice() {
    let both = format!(r#"["{LOWER}","{UPPER}"]"#);
    Depths::of::<BTreeSet<Uuid>>().assert_refuses(&both, "", "twice").await;
    Depths::of::<BTreeSet<Uuid>>().assert_keeps(&format!(r#"["{LOWER}"]"#)).await;
    Depths::of::<BTreeSet<u8>>().assert_refuses("[1,1.0]", "", "twice").await;
}

#[tokio::test]
async fn what_has_no_fields_takes_no_keys() {
    #[derive(Deserialize, Serialize, JsonSchema)]
    struct Empty {}
    #[derive(Deserialize, Serialize, JsonSchema)]
    #[serde(tag = "do")]
    enum Action {
        Wipe,
    }
    Depths::of::<Empty>().assert_keeps("{}").await;
    Depths::of::<Empty>().assert_refuses(r#"{"dry":true}"#, ".dry", "").await;
    Depths::of::<Action>().assert_refuses(r#"{"do":"Wipe","dry":true}"#, ".dry", "known").await;
}

#[tokio::test]
async fn flattened_parts_that_share_a_key_lose_nothing() {
    #[derive(Deserialize, Serialize, JsonSchema)]
    struct Page {
        #[serde(skip_serializing_if = "Option::is_none")]
        limit: Option<u8>,
    }
    #[derive(Deserialize, Serialize, JsonSchema)]
    struct Shared {
        #[serde(flatten)]
        one: Page,
        #[serde(flatten)]
        two: Page,
        #[serde(flatten)]
        rest: BTreeMap<String, String>,
    }
    Depths::of::<Shared>().assert_keeps(r#"{"limit":1,"a":"b"}"#).await;
}

#[tokio::test]
async fn the_description_says_where_null_clears_a_field() {
    #[derive(Deserialize, Serialize, JsonSchema)]
    struct Patch {
        /// When it is due.
        #[serde(default, deserialize_with = "present")]
        due: Option<Option<String>>,
        #[serde(default, deserialize_with = "present")]
        range: Option<Option<flattened::Range>>,
        #[serde(default, deserialize_with = "present")]
        once: Option<String>,
        #[serde(default)]
        title: Option<String>,
    }
    let nested = input_schema::<Field<Vec<Patch>>>().await["properties"]["it"]["items"].take();
    for patch in [input_schema::<Patch>().await, nested] {
        let description = |field: &str| patch["properties"][field]["description"].as_str();
        assert_eq!(description("due"), Some("When it is due.\nSend `null` to clear it."));
        assert_eq!(description("range"), Some("Send `null` to clear it."));
        assert_eq!((description("once"), description("title")), (None, None));
    }
}
