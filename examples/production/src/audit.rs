//! The audit log: who called which tool, and how that ended. Never arguments or results.

use toolgrain_core::{
    Identity, ToolCall, ToolErrorKind, ToolLayer, ToolResult,
    middleware::{self, Next},
};

pub const TARGET: &str = "audit";

pub fn layer() -> impl ToolLayer {
    middleware::from_fn(record)
}

async fn record(call: ToolCall, next: Next) -> ToolResult {
    let context = call.context().clone();
    let tool = call.name().to_owned();
    let caller = context.identity().map(Identity::subject);
    let client = context.identity().and_then(Identity::client);

    // Also at the start, so that a call leaves a trace even if the process dies.
    tracing::info!(target: TARGET, tool, caller, client, "call started");
    let result = next.run(call).await;
    let (outcome, cancelled) = (outcome(&result), context.is_cancelled());
    tracing::info!(target: TARGET, tool, caller, client, outcome, cancelled, "call ended");
    result
}

fn outcome(result: &ToolResult) -> &'static str {
    match result {
        Ok(output) if output.needs_input() => "question",
        Ok(output) if !output.is_error() => "ok",
        Err(error) if error.kind() == ToolErrorKind::InvalidArguments => "invalid",
        _ => "failed",
    }
}
