//! The plugin that `docs/plugins.md` shows.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use toolgrain_core::{
    Args, Context, Structured, ToolError,
    plugin::{Method, Plugin, Registry},
};

/// Adds `countdown/run`, which sends a notification for each second that is left.
#[derive(Debug)]
pub struct Countdown;

impl Plugin for Countdown {
    fn register(self, registry: &mut Registry) {
        registry.extension("com.example/countdown", json!({ "maxSeconds": 60 }));
        registry.method(Method::new("countdown/run", run).target("name").streams());
    }
}

#[derive(Deserialize, JsonSchema)]
struct Run {
    name: String,
    #[schemars(range(max = 60))]
    seconds: u8,
}

async fn run(context: Context, Args(run): Args<Run>) -> Result<Structured<Value>, ToolError> {
    for left in (1..=run.seconds).rev() {
        context.notify("notifications/countdown", json!({ "left": left })).await?;
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
    Ok(Structured(json!({ "finished": run.name })))
}
