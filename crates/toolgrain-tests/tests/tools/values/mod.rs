//! The handler gets every value that was sent, within the published constraints, or the call is
//! refused with the field's path.

mod advice;
mod aliases;
mod flattened;
mod formats;
mod keys;
mod numbers;
mod other_handlers;
mod overlaps;
mod sets;
mod untagged;

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use toolgrain_core::{HandleOptions, Revision, Server, Tool};
use toolgrain_tests::direct;

use crate::support::*;

#[derive(Deserialize, Serialize, JsonSchema)]
pub(crate) struct Field<T> {
    it: T,
}

/// A string that only its Rust type can judge: the schema takes any.
#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(try_from = "String")]
pub(crate) struct Sku(String);

impl TryFrom<String> for Sku {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.starts_with("SKU-").then_some(Self(text)).ok_or("not an SKU")
    }
}

/// What `echo` wrote, or the text of the error, for arguments that are spelled exactly so.
pub(crate) async fn send(server: &Server, arguments: &str) -> Result<String, String> {
    let request = direct::call_request(Revision::LATEST, "echo", json!("?")).to_string();
    let request = request.replace(r#""?""#, arguments);
    let response = direct::exchange(server, request, HandleOptions::new()).await.unwrap();
    let Some(text) = response["result"]["content"][0]["text"].as_str() else {
        return Err(response["error"].to_string());
    };
    if response["result"]["isError"] == true { Err(text.into()) } else { Ok(text.into()) }
}

/// Holds a `T` where serde reads it from a copy of its own.
#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(tag = "kind")]
enum Tagged<T> {
    Leaf { items: Vec<T> },
    Branch { inner: Box<Tagged<T>> },
}

type Nested<T> = Field<BTreeMap<String, (Sku, Option<T>)>>;

/// One type at several depths: a server, its arguments with a `?` for the value, and its path.
struct Depths([(Server, &'static str, &'static str); 3]);

impl Depths {
    fn of<T: Echoed>() -> Self {
        Self::with::<T>(|tool| tool)
    }

    fn with<T: Echoed>(set: fn(Tool) -> Tool) -> Self {
        let server = |tool| serve([set(tool)]);
        Self([
            (server(Tool::new("echo", echo::<Field<T>>)), r#"{"it":?}"#, "it"),
            (
                server(Tool::new("echo", echo::<Nested<T>>)),
                r#"{"it":{"a":["SKU-1",?]}}"#,
                "it.a[1]",
            ),
            (
                server(Tool::new("echo", echo::<Field<Tagged<T>>>)),
                r#"{"it":{"kind":"Branch","inner":{"kind":"Leaf","items":[?]}}}"#,
                "it.inner.items[0]",
            ),
        ])
    }

    async fn assert_keeps(&self, value: &str) {
        self.assert_reads(value, value).await;
    }

    async fn assert_reads(&self, value: &str, expected: &str) {
        for (server, around, _) in &self.0 {
            let sent = around.replace('?', value);
            let received = send(server, &sent).await.unwrap_or_else(|why| panic!("{sent}: {why}"));
            let [received, expected] = [received, around.replace('?', expected)]
                .map(|text| serde_json::from_str::<Value>(&text).unwrap());
            assert!(jsonschema::json::cmp::equal(&received, &expected), "{sent} gave {received}");
        }
    }

    /// `within` is the path from the value to the field that the error must name.
    async fn assert_refuses(&self, value: &str, within: &str, words: &str) {
        for (server, around, path) in &self.0 {
            let sent = around.replace('?', value);
            let error = send(server, &sent).await.expect_err(&sent);
            let names = |line: &&str| line.starts_with(&format!("`{path}{within}` "));
            let line = lines(&error).into_iter().find(names);
            assert!(line.is_some_and(|line| line.contains(words)), "{sent} gave {error}");
        }
    }
}

/// Why `build()` refuses a field of this type, which it must at any depth.
fn mistake<T: Echoed>() -> String {
    let mistake = |tool| builder().tool(tool).build().unwrap_err().to_string();
    mistake(Tool::new("a", echo::<Nested<T>>));
    mistake(Tool::new("a", echo::<Field<Tagged<T>>>));
    mistake(Tool::new("a", echo::<Field<T>>))
}
