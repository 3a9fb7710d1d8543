//! The test client's snapshots, and their comparison.

mod client;
mod listings;
mod property;
mod schemas;
mod typed;

use serde_json::{Value, json};
use toolgrain_core::{
    ServerBuilder,
    testing::{Comparison, Snapshot},
};

async fn snapshot(builder: ServerBuilder) -> Snapshot {
    crate::support::client(builder).snapshot().await.unwrap()
}

async fn compare(old: ServerBuilder, new: ServerBuilder) -> Comparison {
    snapshot(old).await.compare(&snapshot(new).await)
}

/// Compares two saved snapshots, whose one tool has these values as its `member`.
fn compare_saved(member: &str, old: &Value, new: &Value) -> Comparison {
    let [old, new] = [old, new].map(|value| {
        let file = json!({
            "format": 1, "revision": "2026-07-28", "capabilities": {}, "instructions": null,
            "tools": { "t": { member: value } }, "resources": {}, "templates": {}, "prompts": {},
        });
        Snapshot::from_json(&file.to_string()).unwrap()
    });
    old.compare(&new)
}

#[track_caller]
fn assert_lines(comparison: &Comparison, lines: &[&str]) {
    assert_eq!(comparison.to_string().lines().collect::<Vec<_>>(), lines);
}
