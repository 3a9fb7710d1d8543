//! The thread that owns the connection. Jobs that wait together share one commit.

use std::{io, iter, mem, thread, time::Duration};

use rusqlite::{Connection, TransactionBehavior};
use tokio::sync::{mpsc, oneshot};
use toolgrain_core::store::StoreError;

const MAX_BATCH: usize = 256;
const TIMEOUT: Duration = Duration::from_secs(5);

/// What a job's writes must survive.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Survives {
    /// The end of the process. This does not wait for the disk.
    Crash,
    PowerLoss,
}

type Work = Box<dyn FnOnce(&Connection) -> rusqlite::Result<()> + Send>;

struct Job {
    work: Work,
    survives: Survives,
    committed: oneshot::Sender<Result<(), String>>,
}

/// The thread ends when the last clone is dropped.
#[derive(Clone)]
pub(super) struct Worker(mpsc::Sender<Job>);

impl Worker {
    pub(super) fn start(connection: Connection) -> io::Result<Self> {
        let (sender, jobs) = mpsc::channel(MAX_BATCH);
        thread::Builder::new().name("toolgrain-sqlite".into()).spawn(|| serve(connection, jobs))?;
        Ok(Self(sender))
    }

    /// Runs `work` in a transaction, and returns its result once that is committed.
    pub(super) async fn run<T: Send + 'static>(
        &self,
        survives: Survives,
        work: impl FnOnce(&Connection) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<T, StoreError> {
        let (send_result, result) = oneshot::channel();
        let (committed, commit) = oneshot::channel();
        let work: Work = Box::new(|connection| {
            let _ = send_result.send(work(connection)?);
            Ok(())
        });
        let finished = async {
            const ENDED: &str = "its thread has ended";
            self.0.send(Job { work, survives, committed }).await.map_err(|_| ENDED)?;
            commit.await.map_err(|_| ENDED)??;
            Ok::<T, String>(result.await.map_err(|_| ENDED)?)
        };
        let finished = tokio::time::timeout(TIMEOUT, finished).await;
        finished
            .unwrap_or_else(|_| Err(format!("no answer in {TIMEOUT:?}")))
            .map_err(|reason| StoreError::Unavailable(format!("SQLite: {reason}").into()))
    }
}

fn serve(mut connection: Connection, mut jobs: mpsc::Receiver<Job>) {
    let mut was_failing = false;
    while let Some(first) = jobs.blocking_recv() {
        let waiting = iter::once(first).chain(iter::from_fn(|| jobs.try_recv().ok()));
        let batch: Vec<_> =
            waiting.take(MAX_BATCH).filter(|job| !job.committed.is_closed()).collect();
        let must_sync = batch.iter().any(|job| job.survives == Survives::PowerLoss);
        let (work, callers): (Vec<_>, Vec<_>) =
            batch.into_iter().map(|job| (job.work, job.committed)).unzip();

        let outcome = commit(&mut connection, work, must_sync).map_err(|error| error.to_string());
        match (&outcome, mem::replace(&mut was_failing, outcome.is_err())) {
            (Err(error), false) => tracing::warn!(error, "the SQLite store is unavailable"),
            (Ok(()), true) => tracing::info!("the SQLite store is back"),
            _ => {}
        }
        for caller in callers {
            let _ = caller.send(outcome.clone());
        }
    }
}

/// An error here is the database's, such as a full disk, so it fails the whole batch.
fn commit(connection: &mut Connection, batch: Vec<Work>, must_sync: bool) -> rusqlite::Result<()> {
    connection.pragma_update(None, "synchronous", if must_sync { "FULL" } else { "NORMAL" })?;
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    batch.into_iter().try_for_each(|work| work(&transaction))?;
    transaction.commit()
}
