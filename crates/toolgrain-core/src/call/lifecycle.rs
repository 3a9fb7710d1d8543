//! A server's claim, its closing, and the memory and slots that it shares with its forks.

use std::{
    fmt,
    sync::{
        Arc, OnceLock,
        atomic::{AtomicBool, Ordering},
    },
};

use tokio::{sync::Semaphore, time::Instant};
use tokio_util::{
    sync::CancellationToken,
    task::{TaskTracker, task_tracker::TaskTrackerToken},
};

use super::ask::tally::QuestionTally;
use crate::{
    memory::{Account, Reservation},
    protocol::{error::ProtocolError, limits::Limits},
};

/// The state of one server that adapters share. Cloning is cheap, and gives the same state.
#[derive(Clone, Debug)]
pub struct Lifecycle(Arc<Inner>);

#[derive(Debug)]
struct Inner {
    limits: Limits,
    is_claimed: AtomicBool,
    closed_at: OnceLock<Instant>,
    closing: CancellationToken,
    aborted: CancellationToken,
    calls: TaskTracker,
    account: Arc<Account>,
    slots: Arc<Semaphore>,
    questions: Arc<QuestionTally>,
    on_claim: Arc<OnClaim>,
    is_fork: bool,
}

/// Called when the server or a fork is claimed.
#[derive(Default)]
struct OnClaim(OnceLock<Box<dyn Fn() + Send + Sync>>);

impl fmt::Debug for OnClaim {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("..")
    }
}

impl Lifecycle {
    pub(crate) fn new(limits: Limits) -> Self {
        let slots = Arc::new(Semaphore::new(limits.max_running_calls.min(Semaphore::MAX_PERMITS)));
        Self::open(
            Arc::new(Account::new(&limits)),
            slots,
            Arc::default(),
            Arc::default(),
            limits,
            false,
        )
    }

    pub(crate) fn fork(&self) -> Self {
        let Inner { account, slots, questions, on_claim, limits, .. } = &*self.0;
        Self::open(
            account.clone(),
            slots.clone(),
            questions.clone(),
            on_claim.clone(),
            limits.clone(),
            true,
        )
    }

    fn open(
        account: Arc<Account>,
        slots: Arc<Semaphore>,
        questions: Arc<QuestionTally>,
        on_claim: Arc<OnClaim>,
        limits: Limits,
        is_fork: bool,
    ) -> Self {
        Self(Arc::new(Inner {
            limits,
            is_claimed: AtomicBool::new(false),
            closed_at: OnceLock::new(),
            closing: CancellationToken::new(),
            aborted: CancellationToken::new(),
            calls: TaskTracker::new(),
            account,
            slots,
            questions,
            on_claim,
            is_fork,
        }))
    }

    /// Claims the server for its one transport. False if another has it.
    pub fn claim(&self) -> bool {
        self.0.on_claim.0.get().inspect(|act| act());
        !self.0.is_claimed.swap(true, Ordering::AcqRel)
    }

    /// Gives the claim back, for a transport that failed to start.
    pub fn release(&self) {
        self.0.is_claimed.store(false, Ordering::Release);
    }

    /// Refuses new requests from now on, and starts the clock of the shutdown. It is terminal,
    /// idempotent, and safe from inside a callback or a handler.
    pub fn close(&self) {
        self.0.closed_at.get_or_init(Instant::now);
        self.0.calls.close();
        self.0.closing.cancel();
    }

    /// Closes, and cancels the calls in flight at once. They still have their grace period.
    pub fn abort(&self) {
        self.close();
        self.0.aborted.cancel();
    }

    /// Whether the server refuses new requests.
    pub fn is_closed(&self) -> bool {
        self.0.closed_at.get().is_some()
    }

    /// Waits until the server refuses new requests.
    pub async fn closing(&self) {
        self.0.closing.cancelled().await;
    }

    /// Waits until the calls in flight are cancelled.
    pub async fn aborted(&self) {
        self.0.aborted.cancelled().await;
    }

    /// See [`Server::shutdown`](crate::Server::shutdown).
    pub async fn shutdown(&self) {
        self.close();
        let elapsed = self.0.closed_at.get().map(Instant::elapsed).unwrap_or_default();
        let left = self.0.limits.shutdown_timeout.saturating_sub(elapsed);
        if tokio::time::timeout(left, self.0.calls.wait()).await.is_err() {
            self.abort();
            self.0.calls.wait().await;
        }
    }

    /// Begins to count a request or a reply against `max_held_bytes`.
    pub fn reserve(&self) -> Reservation {
        Reservation::new(self.0.account.clone())
    }

    /// Checks that `max_held_bytes` has room for more than small requests.
    ///
    /// # Errors
    ///
    /// When it has not.
    pub fn check_room_for_large(&self) -> Result<(), ProtocolError> {
        let account = &self.0.account;
        if account.is_full() { Err(account.refusal()) } else { Ok(()) }
    }

    /// Checks that a request which is slow to arrive may keep its share of `max_held_bytes`.
    ///
    /// # Errors
    ///
    /// When three quarters of that are taken.
    pub fn check_slow_arrival(&self) -> Result<(), ProtocolError> {
        let account = &self.0.account;
        if account.is_crowded() { Err(account.refusal()) } else { Ok(()) }
    }

    /// Whether the server is a [`fork`](crate::Server::fork), and so uses the memory of another.
    pub fn is_fork(&self) -> bool {
        self.0.is_fork
    }

    pub(crate) fn on_claim(&self, act: impl Fn() + Send + Sync + 'static) {
        self.0.on_claim.0.get_or_init(|| Box::new(act));
    }

    pub(super) fn slots(&self) -> &Arc<Semaphore> {
        &self.0.slots
    }

    pub(crate) fn calls(&self) -> &TaskTracker {
        &self.0.calls
    }

    pub(super) fn questions(&self) -> &QuestionTally {
        &self.0.questions
    }

    /// Counts a request as in flight until the token drops, unless the server is closed.
    pub(crate) fn admit(&self) -> Result<TaskTrackerToken, ProtocolError> {
        // In this order, so that a shutdown either waits for the request or is seen by it.
        let token = self.0.calls.token();
        if self.is_closed() { Err(ProtocolError::closed()) } else { Ok(token) }
    }
}
