//! Takes over the calls of long-running tools, and makes tasks of them.

use std::{convert::Infallible, future::ready, sync::Arc};

use parking_lot::Mutex;
use toolgrain_core::{Context, Outcome, ToolCall, ToolError, ToolResult, middleware::Next};

use super::{
    engine::Engine,
    errors::for_model,
    lease::Lease,
    methods::{has_extension, missing_extension},
    plain_tools::OwnTool,
    task::TaskId,
    tool::LongRunning,
    view,
    waiting::{Wait, Waited, start_clock},
};

/// The `once` step that keeps a task's id from one round of its call to the next.
const TASK_STEP: &str = "toolgrain/task";

pub(super) async fn handle(engine: Arc<Engine>, call: ToolCall, next: Next) -> ToolResult {
    let definition = call.definition();
    // A task's result has passed the layers of its own tool, and must not pass any again.
    if definition.mark::<OwnTool>().is_some() {
        return call.skip_layers().await;
    }
    let tool = definition.mark::<LongRunning>().filter(|_| call.is_valid() && !call.is_detached());
    let Some(&tool) = tool else { return next.run(call).await };
    // Boxed, so that the calls of other tools carry none of this.
    Box::pin(take_over(engine, call, next, tool)).await
}

async fn take_over(
    engine: Arc<Engine>,
    call: ToolCall,
    next: Next,
    tool: LongRunning,
) -> ToolResult {
    let context = call.context();
    if let Some(id) = context.recall(TASK_STEP).await? {
        return wait_in_first_call(&engine, context, id).await;
    }
    let gets_task = has_extension(&context.client_extensions());
    if tool.requires_extension && !gets_task {
        return Err(missing_extension());
    }
    if !gets_task {
        start_clock(context);
    }
    if let Some(result) = call.run_prelude(next).await {
        return result;
    }
    let (lease, task) = engine.start(&call, tool, gets_task).await.map_err(for_model)?;
    let id = lease.id;
    if gets_task {
        let created = view::result("task", id, &task, engine.settings.keep_for)?;
        return Ok(Outcome::Plugin(created).into());
    }
    *context.local(Arc::<IdUnsent>::default).0.lock() = Some(lease);
    context.once(TASK_STEP, ready(Ok::<_, Infallible>(id))).await?;
    wait_in_first_call(&engine, context, id).await
}

/// For a client without the extension.
async fn wait_in_first_call(engine: &Engine, context: &Context, id: TaskId) -> ToolResult {
    let waited = Wait::new(engine, context, id, true).run().await;
    let unsent = context.local(Arc::<IdUnsent>::default);
    let waited = match waited {
        Ok(waited) if !context.is_cancelled() => waited,
        other => {
            // In a later round, the id is only in the sealed state, which no model can read.
            if unsent.0.lock().is_none() {
                _ = engine.cancel(id).await;
            }
            let cause = other.err().map(|it| format!("{} ", it.message())).unwrap_or_default();
            return Err(ToolError::new(format!("{cause}{}", view::CANCELLED)));
        }
    };
    // These revisions ask within this request. The later ones send the id, sealed, with the question.
    let is_same_request = matches!(waited, Waited::Asks) && context.revision().has_handshake();
    if !is_same_request && let Some(lease) = unsent.take() {
        match waited {
            Waited::Ended(_) => lease.discard().await.unwrap_or_else(|_| lease.abandon()),
            // It tries once. The host is about to give up, and the work would be lost.
            _ => _ = lease.note_id_sent().await,
        }
    }
    waited.into_result(id, &engine.settings)
}

/// A task whose id has not been sent. If its call ends first, nobody can ask for it, so it is stopped.
#[derive(Default)]
struct IdUnsent(Mutex<Option<Arc<Lease>>>);

impl IdUnsent {
    fn take(&self) -> Option<Arc<Lease>> {
        self.0.lock().take()
    }
}

impl Drop for IdUnsent {
    fn drop(&mut self) {
        self.take().inspect(Lease::abandon);
    }
}
