//! Types that serde reads from a copy of its own: `flatten`, `untagged` and `tag`.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use toolgrain_core::{HandleOptions, Revision, Server, Tool};
use toolgrain_tests::direct;

use crate::support::*;

#[derive(Deserialize, Serialize, JsonSchema)]
struct Search {
    #[serde(flatten)]
    paging: Option<Paging>,
}

#[derive(Deserialize, Serialize, JsonSchema)]
struct Paging {
    limit: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    after: Option<String>,
}

#[derive(Deserialize, Serialize, JsonSchema)]
struct Holder<T> {
    held: T,
}

/// What `echo` received for arguments that are spelled exactly so.
async fn received(server: &Server, arguments: &str) -> Value {
    let request = direct::call_request(Revision::LATEST, "echo", json!("?")).to_string();
    let request = request.replace(r#""?""#, arguments);
    let response = direct::exchange(server, request, HandleOptions::new()).await.unwrap();
    let text = response["result"]["content"][0]["text"].as_str().unwrap();
    serde_json::from_str(text).unwrap_or_else(|_| panic!("{text}"))
}

/// Checks that a `Search` keeps its limit where `place` has a `?`.
async fn assert_limit_arrives<T: Echoed>(place: &str) {
    let expected: Value = serde_json::from_str(&place.replace('?', r#"{"limit":5}"#)).unwrap();
    for repair in [true, false] {
        let tool = Tool::new("echo", echo::<T>);
        let server = builder().repair_arguments(repair).tool(tool).build().unwrap();
        for spelling in [
            r#"{"limit":5}"#,
            r#"{"limit":5.0}"#,
            r#"{"limit":0.5e1}"#,
            r#"{"limit":1,"limit":5}"#,
            r#"{"limit":"a:b","\u006cimit":5}"#,
        ] {
            let sent = place.replace('?', spelling);
            assert_eq!(received(&server, &sent).await, expected, "{sent}");
        }
    }
}

#[tokio::test]
async fn a_flattened_option_is_not_lost_to_a_spelling() {
    #[derive(Deserialize, Serialize, JsonSchema)]
    enum Job {
        Idle,
        Find(Search),
    }
    #[derive(Deserialize, Serialize, JsonSchema)]
    struct Tree {
        children: Vec<Tree>,
        search: Search,
    }
    assert_limit_arrives::<Search>("?").await;
    assert_limit_arrives::<Holder<Option<Vec<Search>>>>(r#"{"held":[?]}"#).await;
    assert_limit_arrives::<Holder<BTreeMap<String, Job>>>(r#"{"held":{"a":{"Find":?}}}"#).await;
    assert_limit_arrives::<Holder<BTreeMap<u8, Search>>>(r#"{"held":{"1":?}}"#).await;
    assert_limit_arrives::<Holder<(bool, Search)>>(r#"{"held":[true,?]}"#).await;
    assert_limit_arrives::<Tree>(r#"{"children":[{"children":[],"search":?}],"search":?}"#).await;
}

#[tokio::test]
async fn an_untagged_enum_does_not_change_its_variant_with_a_spelling() {
    #[derive(Deserialize, Serialize, JsonSchema)]
    #[serde(untagged)]
    enum Extent {
        Some { limit: u32 },
        All { except: Option<String> },
    }
    assert_limit_arrives::<Holder<Extent>>(r#"{"held":?}"#).await;
}

#[tokio::test]
async fn a_recursive_type_that_serde_copies_at_each_level_is_bounded() {
    #[derive(Deserialize, Serialize, JsonSchema)]
    #[serde(tag = "kind")]
    enum Tagged {
        Node { inner: Option<Box<Tagged>>, items: Vec<u8> },
    }
    #[derive(Deserialize, Serialize, JsonSchema)]
    struct Plain {
        kind: String,
        inner: Option<Box<Plain>>,
        items: Vec<u8>,
    }
    let nest = |levels, items| {
        let leaf = json!({ "kind": "Node", "inner": null, "items": vec![0; items] });
        let wrap = |inner, _| json!({ "kind": "Node", "inner": inner, "items": [] });
        json!({ "held": (1..levels).fold(leaf, wrap) })
    };
    let (tagged, plain) = (typed::<Holder<Tagged>>(), typed::<Holder<Plain>>());
    let (deep, wide, both) = (nest(60, 10), nest(1, 100_000), nest(60, 100_000));
    for (server, sent) in [(&tagged, &deep), (&tagged, &wide), (&plain, &both)] {
        assert!(outcome_in(Revision::LATEST, server, sent).await.as_ref() == Ok(sent));
    }
    for sent in [json!(both.to_string()), both] {
        let error = outcome_in(Revision::LATEST, &tagged, &sent).await.map(drop).unwrap_err();
        assert!(error.contains("too large for how deeply they nest"), "{error}");
    }
}
