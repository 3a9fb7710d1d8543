//! The one account of what a server holds for its clients: requests, what parsing them costs,
//! waiting calls and unsent replies.

use std::{
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    time::Duration,
};

use tokio::time::{Instant, sleep};

use crate::protocol::{
    error::{ErrorCode, ProtocolError},
    limits::{Limits, SMALL_BYTES},
    message::Message,
    tree_cost::{tree_cost, tree_cost_of},
};

/// How long a request waits for memory, or a call for a slot, before it is refused.
pub(crate) const MAX_WAIT: Duration = Duration::from_secs(5);
/// A request that waits for memory looks again this often, so that giving memory back wakes nobody.
const RETRY_INTERVAL: Duration = Duration::from_millis(20);

/// What a call counts for while it waits with no slot: its future, its request's head and its
/// small arguments.
const WAITING_BYTES: usize = 32 << 10;

#[derive(Debug)]
pub(crate) struct Account {
    limit: usize,
    /// Large reservations leave an eighth of `limit` to small ones, so that a flood of them does
    /// not shut everyone out.
    large_limit: usize,
    max_message_bytes: usize,
    small: AtomicUsize,
    /// Results can take this past `large_limit`. The excess does not count against small requests.
    large: AtomicUsize,
    /// What the requests that wait to be parsed hold already.
    queued: AtomicUsize,
}

impl Account {
    pub(crate) fn new(limits: &Limits) -> Self {
        let Limits { max_held_bytes: limit, max_message_bytes, .. } = *limits;
        Self {
            limit,
            large_limit: (limit - limit / 8).max(max_message_bytes),
            max_message_bytes,
            small: AtomicUsize::new(0),
            large: AtomicUsize::new(0),
            queued: AtomicUsize::new(0),
        }
    }

    /// Whether only small requests have room.
    pub(crate) fn is_full(&self) -> bool {
        self.total() > self.large_limit
    }

    /// Whether slow senders must give way, so that they cannot hold the room that others need.
    pub(crate) fn is_crowded(&self) -> bool {
        self.total() > (self.limit - self.limit / 4).max(self.max_message_bytes)
    }

    pub(crate) fn refusal(&self) -> ProtocolError {
        let text = format!(
            "The server holds its `max_held_bytes`, {}. The request did not run; try again.",
            self.limit
        );
        ProtocolError::new(ErrorCode::UNAVAILABLE, text)
    }

    fn total(&self) -> usize {
        self.small.load(Relaxed) + self.large.load(Relaxed)
    }

    fn is_past_limit_for_small(&self) -> bool {
        self.small.load(Relaxed) + self.large.load(Relaxed).min(self.large_limit) > self.limit
    }

    fn counter(&self, reserved: usize) -> &AtomicUsize {
        if reserved > SMALL_BYTES { &self.large } else { &self.small }
    }
}

/// A share of the server's `max_held_bytes`, which dropping gives back.
#[derive(Debug)]
pub struct Reservation {
    account: Arc<Account>,
    bytes: usize,
}

impl Reservation {
    pub(crate) fn new(account: Arc<Account>) -> Self {
        Self { account, bytes: 0 }
    }

    /// Counts `bytes` more, before they are taken.
    ///
    /// # Errors
    ///
    /// When the server holds too much already.
    pub fn grow(&mut self, bytes: usize) -> Result<(), ProtocolError> {
        if bytes == 0 {
            return Ok(());
        }
        let before = self.bytes;
        if bytes <= self.account.limit {
            self.set(before + bytes);
            let is_too_much = match self.bytes {
                ..=SMALL_BYTES => self.account.is_past_limit_for_small(),
                _ => self.account.is_full(),
            };
            if !is_too_much {
                return Ok(());
            }
        }
        self.set(before);
        Err(self.account.refusal())
    }

    /// Counts `bytes` more that exist already, such as a result. It can pass the limit, and then
    /// holds back new work.
    pub fn add(&mut self, bytes: usize) {
        self.set(self.bytes + bytes);
    }

    pub(crate) fn bytes(&self) -> usize {
        self.bytes
    }

    /// Gives `bytes` back.
    pub fn shrink(&mut self, bytes: usize) {
        self.set(self.bytes.saturating_sub(bytes));
    }

    /// Counts a message's text, and what parsing it can cost.
    ///
    /// # Errors
    ///
    /// As [`grow`](Self::grow).
    pub fn grow_for(&mut self, message: &Message) -> Result<(), ProtocolError> {
        self.grow(message.size())?;
        self.grow(self.parsing_cost(message.text(), tree_cost_of(message)))
    }

    /// Counts what scanning and parsing this JSON can cost, beyond the text itself.
    ///
    /// A request's share is capped at half of `max_held_bytes` plus `max_message_bytes`. So one
    /// that would cost more than the whole limit is still served, but never two such at once.
    ///
    /// # Errors
    ///
    /// As [`grow`](Self::grow).
    pub fn grow_to_parse(&mut self, json: &[u8]) -> Result<(), ProtocolError> {
        self.grow(self.parsing_cost(json, tree_cost(json)))
    }

    /// As [`grow_to_parse`](Self::grow_to_parse), but waits a few seconds for room.
    ///
    /// # Errors
    ///
    /// When no room comes, or there is not even room to wait.
    pub async fn wait_to_parse(&mut self, json: &[u8]) -> Result<(), ProtocolError> {
        let cost = self.parsing_cost(json, tree_cost(json));
        match self.grow(cost) {
            Ok(()) => Ok(()),
            Err(_) => Box::pin(self.wait_to_grow(cost)).await,
        }
    }

    async fn wait_to_grow(&mut self, cost: usize) -> Result<(), ProtocolError> {
        let _waiting = self.for_waiting()?;
        let queued = Queued::new(self);
        let deadline = Instant::now() + MAX_WAIT;
        while Instant::now() < deadline {
            sleep(RETRY_INTERVAL).await;
            self.add(cost);
            // The others' text does not count, or those who wait could block each other for good.
            let others = self.account.queued.load(Relaxed) - queued.bytes;
            if self.account.total().saturating_sub(others) <= self.account.large_limit {
                return Ok(());
            }
            self.shrink(cost);
        }
        Err(self.account.refusal())
    }

    /// A new share for a call that waits with no slot.
    pub(crate) fn for_waiting(&self) -> Result<Self, ProtocolError> {
        let mut waiting = Self::new(self.account.clone());
        waiting.grow(WAITING_BYTES).map(|()| waiting)
    }

    fn parsing_cost(&self, json: &[u8], tree: usize) -> usize {
        // The first bytes belong to the call's slot, and `max_running_calls` bounds those.
        let cost = tree.saturating_add(json.len()).saturating_sub(SMALL_BYTES);
        let Account { limit, large_limit, max_message_bytes, .. } = *self.account;
        let most = (limit / 2).saturating_add(max_message_bytes).min(large_limit);
        cost.min(most.saturating_sub(self.bytes))
    }

    fn set(&mut self, bytes: usize) {
        let before = std::mem::replace(&mut self.bytes, bytes);
        let (old, new) = (self.account.counter(before), self.account.counter(bytes));
        let kept = if std::ptr::eq(old, new) { before.min(bytes) } else { 0 };
        if bytes > kept {
            new.fetch_add(bytes - kept, Relaxed);
        }
        if before > kept {
            old.fetch_sub(before - kept, Relaxed);
        }
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.set(0);
    }
}

/// Counts a request's share among those that wait to be parsed, until it drops.
struct Queued {
    account: Arc<Account>,
    bytes: usize,
}

impl Queued {
    fn new(request: &Reservation) -> Self {
        request.account.queued.fetch_add(request.bytes, Relaxed);
        Self { account: request.account.clone(), bytes: request.bytes }
    }
}

impl Drop for Queued {
    fn drop(&mut self) {
        self.account.queued.fetch_sub(self.bytes, Relaxed);
    }
}
