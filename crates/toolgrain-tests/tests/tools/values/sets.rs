//! A set or a map loses no item to a second spelling.

use std::{collections::BTreeSet, net::SocketAddr, path::PathBuf};

use rust_decimal::Decimal;

use super::*;

async fn assert_are_one<T: Echoed + Ord>(same: &str, different: &str) {
    let set = Depths::of::<BTreeSet<T>>();
    set.assert_refuses(same, "", "twice").await;
    set.assert_keeps(different).await;
}

#[tokio::test]
async fn a_set_takes_no_two_spellings_of_a_text() {
    assert_are_one::<chrono::DateTime<chrono::Utc>>(
        r#"["2026-01-01T01:00:00+01:00","2026-01-01T00:00:00Z"]"#,
        r#"["2026-01-01T00:00:00Z","2026-01-01T01:00:00Z"]"#,
    )
    .await;
    let urls = r#"["https://a.com/","https://a.com/x"]"#;
    assert_are_one::<url::Url>(r#"["https://a.com","https://A.com/"]"#, urls).await;
    assert_are_one::<PathBuf>(r#"["a/b","a//b/"]"#, r#"["1","1.0","a/b","ab"]"#).await;
    assert_are_one::<SocketAddr>(r#"["[::1]:1","[0::1]:1"]"#, r#"["[::1]:1","[::1]:2"]"#).await;
    let texts = r#"{"it":{"kind":"Leaf","items":[["a//b/","a/b"]]}}"#;
    assert_eq!(send(&typed::<Field<Tagged<BTreeSet<String>>>>(), texts).await.unwrap(), texts);
}

#[tokio::test]
async fn a_set_takes_no_two_spellings_of_a_struct() {
    #[derive(Deserialize, Serialize, JsonSchema, PartialEq, Eq, PartialOrd, Ord)]
    struct Rule {
        file: PathBuf,
        #[serde(default)]
        level: u8,
        note: Option<String>,
    }
    let different = r#"[{"file":"a","level":0,"note":null},{"file":"a","level":0,"note":""}]"#;
    for other in [r#""a","level":0"#, r#""a","note":null"#, r#""a/""#] {
        assert_are_one::<Rule>(&format!(r#"[{{"file":"a"}},{{"file":{other}}}]"#), different).await;
    }
}

#[tokio::test]
async fn a_decimal_key_is_neither_merged_nor_rounded() {
    let prices = Depths::of::<BTreeMap<Decimal, u8>>();
    prices.assert_refuses(r#"{"1000":1,"1_000":2}"#, ".1_000", "the same key").await;
    let long = format!("0.{}", "1".repeat(32));
    let sent = format!(r#"{{"{long}":1}}"#);
    prices.assert_refuses(&sent, &format!(".{long}"), "at most 28").await;
    Depths::of::<BTreeMap<String, u8>>().assert_keeps(&sent).await;
}
