//! A memo for each caller, which clients can subscribe to. It is in the store, so replicas share it.

use std::{sync::Arc, time::Duration};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolgrain_core::{
    Args, Group, Identity, Notifier, Resource, State, Tool, ToolError,
    store::{Change, Lifetime, Quota, Record, Space, Store},
};

const URI: &str = "memo://mine";
const KEPT_FOR: Duration = Duration::from_secs(24 * 3600);
const QUOTA: Quota = Quota { records: 10_000, bytes: 16 << 20 };

pub fn group(store: Arc<dyn Store>, server_name: &str) -> Group {
    Group::new()
        .state(Space::new(store, server_name, "memos", QUOTA))
        .resource(Resource::new(URI, "memo", read).description("The caller's memo.").subscribable())
        .tool(
            Tool::new("write_memo", write).description("Replace the memo, for a day.").idempotent(),
        )
}

#[derive(Clone, Deserialize, Serialize, JsonSchema)]
struct Memo {
    #[schemars(length(max = 200))]
    text: String,
}

impl Record for Memo {
    const VERSION: u32 = 1;
}

async fn read(State(memos): State<Space>, caller: Option<Identity>) -> Result<String, ToolError> {
    let memo = memos.get::<Memo>(key(caller.as_ref())).await?;
    Ok(memo.map(|memo| memo.text).unwrap_or_default())
}

async fn write(
    State(memos): State<Space>,
    caller: Option<Identity>,
    notifier: Notifier,
    Args(memo): Args<Memo>,
) -> Result<&'static str, ToolError> {
    let replace = |_| (Change::Put(memo.clone(), Lifetime::new(KEPT_FOR)), ());
    memos.update(key(caller.as_ref()), replace).await?;
    // Every caller follows the same URI, but only this one's memo has changed.
    match caller {
        Some(caller) => notifier.only(caller.subject()).resource_updated(URI),
        None => notifier.resource_updated(URI),
    }
    Ok("The memo is written.")
}

/// Without sign-in, all callers share one memo.
fn key(caller: Option<&Identity>) -> &str {
    caller.map_or("", Identity::subject)
}
