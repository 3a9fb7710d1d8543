//! One replica's hold on a task: a lease with a fencing number.
//!
//! The lease is the record's deadline, which the store's clock measures. Each write of the holder
//! renews it, and is made only while the record has the holder's number.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use parking_lot::Mutex;
use tokio::time::{Instant, sleep, timeout};
use tokio_util::task::TaskTracker;
use toolgrain_core::{CancellationToken, store::StoreError};

use super::{
    changes::Watch,
    engine::Engine,
    journal::Steps,
    records::Write,
    task::{Report, Task, TaskId},
};

pub(super) const LEASE: Duration = Duration::from_secs(12);
pub(super) const RENEWAL_INTERVAL: Duration = Duration::from_secs(4);
/// When the progress is first written, and how often after that.
const FIRST_PROGRESS: Duration = Duration::from_millis(100);
const PROGRESS_INTERVAL: Duration = Duration::from_secs(1);

pub(super) struct Lease {
    pub(super) engine: Arc<Engine>,
    pub(super) id: TaskId,
    fence: u32,
    pub(super) is_saved: bool,
    /// The `once` steps that are running. It is closed when the task is handed over.
    pub(super) running_steps: TaskTracker,
    pub(super) steps: Mutex<Steps>,
    pub(super) progress: Mutex<Option<Report>>,
    pub(super) tool: String,
    subject: Option<String>,
    is_id_sent: AtomicBool,
    /// When the last write that renewed it began.
    renewed_at: Mutex<Instant>,
    lost: CancellationToken,
}

impl Lease {
    /// The hold of whoever is about to write `task`.
    pub(super) fn new(engine: Arc<Engine>, id: TaskId, task: &Task) -> Self {
        Self {
            engine,
            id,
            fence: task.fence,
            is_saved: task.is_saved,
            running_steps: TaskTracker::new(),
            steps: Mutex::default(),
            tool: task.tool.clone(),
            subject: task.subject().map(Into::into),
            is_id_sent: AtomicBool::new(task.is_id_sent),
            renewed_at: Mutex::new(Instant::now()),
            progress: Mutex::default(),
            lost: CancellationToken::new(),
        }
    }

    /// Changes the task and renews the lease, however long the store is down. False if the task has
    /// ended or has another holder, and nothing was written.
    pub(super) async fn write(&self, edit: impl Fn(&mut Task) + Sync) -> bool {
        let written = self.engine.patiently(|| self.try_write(&edit)).await;
        let is_held = written.map_err(|error| self.engine.report(error)).unwrap_or(false);
        if !is_held {
            self.lost.cancel();
        }
        is_held
    }

    async fn try_write(&self, edit: &impl Fn(&mut Task)) -> Result<bool, StoreError> {
        let began = Instant::now();
        let fenced = |task: &mut Task| {
            if !self.holds(task) {
                return Write::Nothing;
            }
            task.beats += 1;
            task.is_id_sent |= self.is_id_sent.load(Relaxed);
            let progress = self.progress.lock().clone();
            if progress.is_some() && progress != task.progress {
                task.progress = progress;
                task.touch();
            }
            edit(task);
            Write::Put
        };
        let is_held = self.engine.records.change(self.id, fenced).await?;
        if is_held {
            *self.renewed_at.lock() = began;
        }
        Ok(is_held)
    }

    pub(super) fn holds(&self, task: &Task) -> bool {
        task.fence == self.fence && !task.is_released && task.end.is_none()
    }

    /// Whether no other replica can have the task. After a pause or an outage, it asks the store.
    pub(super) async fn is_held(&self) -> bool {
        let is_fresh = self.renewed_at.lock().elapsed() < LEASE;
        !self.lost.is_cancelled() && (is_fresh || self.write(|_| {}).await)
    }

    /// Waits until the task is known to be no longer this holder's.
    pub(super) async fn lost(&self) {
        self.lost.cancelled().await;
    }

    /// Keeps the lease and writes the progress, until the task is lost.
    pub(super) async fn keep(self: Arc<Self>, mut watch: Watch) {
        // It looks by the clock. If the handler woke it, it would wait for a thread that the handler blocks.
        let renew = async {
            let mut written = None;
            sleep(FIRST_PROGRESS).await;
            loop {
                let progress = self.progress.lock().clone();
                let is_due = self.renewed_at.lock().elapsed() >= RENEWAL_INTERVAL;
                if (is_due || progress != written) && !self.write(|_| {}).await {
                    return;
                }
                written = progress;
                sleep(PROGRESS_INTERVAL).await;
            }
        };
        // A cancellation would be found at the next renewal too, but seconds later.
        let notice_end = async {
            loop {
                watch.changed().await;
                if let Ok(task) = self.engine.records.get(self.id).await
                    && !task.is_some_and(|task| self.holds(&task))
                {
                    return self.lost.cancel();
                }
            }
        };
        tokio::select! {
            biased;
            () = self.lost() => {}
            () = renew => {}
            () = notice_end => {}
        }
    }

    /// Notes that the task's id is being sent. If the store is down, the next write makes up for it.
    pub(super) async fn note_id_sent(&self) -> Result<(), StoreError> {
        self.is_id_sent.store(true, Relaxed);
        self.try_write(&|_| {}).await.map(drop)
    }

    /// Stops the work of a task whose id no client has, and removes it.
    pub(super) async fn discard(&self) -> Result<(), StoreError> {
        self.lost.cancel();
        let records = &self.engine.records;
        records.discard(self.id, self.subject.as_deref()).await?;
        if self.is_saved { records.saved.remove_call(self.id).await } else { Ok(()) }
    }

    /// As [`discard`](Self::discard), in the background.
    pub(super) fn abandon(self: &Arc<Self>) {
        self.lost.cancel();
        let lease = self.clone();
        let discard = async move {
            // An outage must not gather waiting work without bound. A task that is left over fails
            // when its lease has run out, unless its id was noted as sent.
            let discarded = timeout(LEASE, lease.engine.patiently(|| lease.discard()));
            if let Ok(Err(error)) = discarded.await {
                lease.engine.report(error);
            }
        };
        if tokio::runtime::Handle::try_current().is_ok() {
            self.engine.server.spawn(discard);
        }
    }
}
