//! Fixed resources, of text and of bytes, and a template.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use toolgrain_core::{Args, CacheHint, Group, Partial, Resource, Structured};

use crate::media;

pub const TEXT_URI: &str = "test://static-text";

pub fn group() -> Group {
    Group::new()
        .resource(
            Resource::new(TEXT_URI, "static-text", text)
                .description("Text that never changes.")
                .mime_type("text/plain")
                .cache(CacheHint::public(Duration::from_secs(3600))),
        )
        .resource(
            Resource::new("test://static-binary", "static-binary", binary)
                .description("An image of one pixel.")
                .mime_type("image/png"),
        )
        .resource(
            Resource::template("test://template/{id}/data", "record", record)
                .description("A record for any id.")
                .mime_type("application/json")
                .complete("id", suggest_ids),
        )
}

async fn text() -> &'static str {
    "This is the content of the static text resource."
}

async fn binary() -> Vec<u8> {
    media::PNG.to_vec()
}

#[derive(Deserialize, JsonSchema)]
struct Key {
    id: String,
}

async fn record(Args(Key { id }): Args<Key>) -> Structured<Value> {
    Structured(json!({ "id": id, "templateTest": true, "data": format!("Data for ID: {id}") }))
}

async fn suggest_ids(partial: Partial) -> Vec<String> {
    (0..10).map(|digit| format!("{}{digit}", partial.value)).collect()
}
