//! Making a task of a call, within the limits.

use std::{sync::Arc, time::Duration};

use tokio::time::timeout;
use toolgrain_core::{ProtocolError, ToolCall, plugin::SavedJob, store::StoreError};

use super::{
    Tasks,
    engine::Engine,
    errors::not_begun,
    lease::Lease,
    runner::Runner,
    shares::Share,
    task::{Task, TaskId},
    tool::LongRunning,
};

/// No replica resumes a task whose id is not noted as sent, so the id waits out a short outage.
const MAX_WAIT_TO_NOTE: Duration = Duration::from_secs(10);

impl Engine {
    /// Stores a task for `call`, and only then begins its work. With `sends_id`, its id goes to the
    /// client at once.
    pub(super) async fn start(
        self: &Arc<Self>,
        call: &ToolCall,
        tool: LongRunning,
        sends_id: bool,
    ) -> Result<(Arc<Lease>, Task), ProtocolError> {
        let mut task = Task::new(call.name(), call.identity());
        task.is_saved = tool.is_resumable && self.server.has_store();
        // A write that seems to fail may be made, and no replica may resume what "did not run".
        task.is_id_sent = sends_id && !task.is_saved;
        let lease = Arc::new(Lease::new(self.clone(), TaskId::new_v4(), &task));
        // A first run is like any later one, so that what a later one would lack is missed at once.
        let saved = tool.is_resumable.then(|| call.save());
        let job = match saved.clone() {
            Some(saved) => self.server.restore(saved, lease.clone())?,
            None => self.server.detach(call, lease.clone())?,
        };
        let runner = Runner::new(lease.clone(), self.admit(job, task.subject())?);
        let stored = self.store(lease.id, &task, saved.filter(|_| task.is_saved)).await;
        if stored.is_ok() && sends_id && task.is_saved {
            let noted = timeout(MAX_WAIT_TO_NOTE, self.patiently(|| lease.note_id_sent()));
            tokio::select! {
                biased;
                () = call.context().cancelled() => {}
                _ = noted => {}
            }
        }
        let stored = match stored {
            Ok(()) if call.context().is_cancelled() => Err(not_begun("it was cancelled")),
            stored => stored,
        };
        stored.inspect_err(|_| lease.abandon())?;
        runner.start(false);
        Ok((lease, task))
    }

    async fn store(
        &self,
        id: TaskId,
        task: &Task,
        call: Option<SavedJob>,
    ) -> Result<(), ProtocolError> {
        let Tasks { max_stored_tasks_per_caller: most, max_stored_bytes: bytes, .. } =
            self.settings;
        let store = async {
            if let Some(subject) = task.subject() {
                match self.records.shares.take(subject, id).await? {
                    Share::Taken => {}
                    refused => return Ok(refused),
                }
            }
            if let Some(call) = call {
                self.records.saved.save_call(id, call).await?;
            }
            self.records.insert(id, task).await.map(|()| Share::Taken)
        };
        Err(not_begun(&match store.await {
            Ok(Share::Taken) => return Ok(()),
            Ok(Share::TooManyTasks) => {
                format!("the caller has reached the server's `max_stored_tasks_per_caller`, {most}")
            }
            Ok(Share::TooManyBytes) => {
                format!(
                    "the caller's results take an eighth of the server's `max_stored_bytes`, {bytes}"
                )
            }
            Err(StoreError::TooManyRecords { limit, .. }) => {
                format!("the server has reached its `max_stored_tasks`, {limit}")
            }
            Err(StoreError::TooManyBytes { .. }) => {
                format!("the server's tasks take its `max_stored_bytes`, {bytes}")
            }
            Err(other) => {
                self.errors.report("tasks", other);
                "the server's store did not take the task".into()
            }
        }))
    }
}
