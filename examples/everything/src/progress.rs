//! Calls that take a while: progress and cancellation.

use std::{sync::Arc, time::Duration};

use tokio::sync::Notify;
use toolgrain_core::{Context, Group, Progress, State, Tool};

pub fn group() -> Group {
    Group::new()
        .state(Cancellations::default())
        .tool(Tool::new("test_tool_with_progress", work).description("Report three steps."))
        // The suite calls whichever tool sorts first, so these two must not.
        .tool(Tool::new("wait", wait).description("Report a start, and run until cancelled."))
        .tool(Tool::new("watch", watch).description("Wait until a call of `wait` is cancelled."))
}

#[derive(Clone, Default)]
struct Cancellations(Arc<Notify>);

async fn work(context: Context) -> &'static str {
    context.progress(Progress::new(0.0).total(100.0));
    for done in [50.0, 100.0] {
        tokio::time::sleep(Duration::from_millis(50)).await;
        context.progress(Progress::new(done).total(100.0));
    }
    "The work is done."
}

async fn wait(context: Context, State(Cancellations(cancellations)): State<Cancellations>) {
    context.progress(Progress::new(0.0).message("Started."));
    context.cancelled().await;
    cancellations.notify_one();
}

async fn watch(State(Cancellations(cancellations)): State<Cancellations>) -> &'static str {
    cancellations.notified().await;
    "A call was cancelled."
}
