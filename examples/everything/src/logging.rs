//! Log messages for the client.

use std::time::Duration;

use toolgrain_core::{Context, Group, LogLevel, Tool};

pub fn group() -> Group {
    Group::new()
        .tool(Tool::new("test_tool_with_logging", work).description("Log three steps."))
        // The suite calls this one with no log level, and checks that no message comes.
        .tool(Tool::new("test_logging_tool", work).description("Log three steps."))
}

async fn work(context: Context) -> &'static str {
    context.log(LogLevel::Info, "Tool execution started").await;
    for step in ["Tool processing data", "Tool execution completed"] {
        tokio::time::sleep(Duration::from_millis(50)).await;
        context.log(LogLevel::Info, step).await;
    }
    "The work is done."
}
