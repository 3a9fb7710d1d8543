//! Moves a connection's calls from its queue to the runtime, as far as the limits allow.

use std::{
    panic::AssertUnwindSafe,
    sync::Arc,
    time::{Duration, Instant},
};

use futures_util::{FutureExt, future::poll_immediate};
use tokio::{runtime::RuntimeFlavor, task::coop};
use toolgrain_core::{ProtocolError, adapter::Reservation};

use super::{callbacks::wake_another_worker, calls::Calls, driver::Driver, queue::Call};

/// On one thread, calls that never wait make way this often for their replies and for more input.
const MAX_TURN: Duration = Duration::from_millis(1);
/// The reader and the writer wait behind the tasks that are spawned. So the other calls stay in the
/// queue, where a `ping` passes them and a cancellation removes them.
const MAX_TASKS_AT_ONCE: usize = 16;

/// A call that has left the queue, and its share of the server's memory.
type Admitted = (Box<Call>, Result<Reservation, ProtocolError>);

impl Driver {
    /// Starts as many of the queued calls as the limits allow.
    pub(super) fn start_queued(self: &Arc<Self>) {
        let mut calls = self.calls.lock();
        if calls.queue.peek().is_some() && !std::mem::replace(&mut calls.has_starter, true) {
            drop(calls);
            match self.runtime.runtime_flavor() {
                RuntimeFlavor::CurrentThread => self.runtime.spawn(self.clone().start_in_turn()),
                _ => self.runtime.spawn(self.clone().start_in_tasks()),
            };
        }
    }

    /// Each call gets a task, so that a handler which blocks holds up no other.
    async fn start_in_tasks(self: Arc<Self>) {
        loop {
            for _ in 0..MAX_TASKS_AT_ONCE {
                let Some((call, reservation)) = self.next_for_starter() else { return };
                self.runtime.spawn(self.clone().answer(call, reservation));
            }
            wake_another_worker().await;
        }
    }

    /// On one thread, calls take turns anyway, so only one that has to wait gets a task.
    async fn start_in_turn(self: Arc<Self>) {
        // A large reply goes out before the next is made, which can then reuse its memory.
        let awaits_writer =
            || self.outbox.awaits_writer() && !self.endpoint().lifecycle().is_closed();
        let mut turn_began = Instant::now();
        while let Some((call, reservation)) = self.next_for_starter() {
            let mut answer = Box::pin(self.clone().answer(call, reservation));
            // A panic ends only its call, as it would in a task.
            let first_poll = AssertUnwindSafe(&mut answer).catch_unwind();
            if poll_immediate(first_poll).await.is_none() {
                self.runtime.spawn(answer);
            }
            let mut is_turn_over = turn_began.elapsed() > MAX_TURN || !coop::has_budget_remaining();
            while std::mem::take(&mut is_turn_over) || awaits_writer() {
                tokio::task::yield_now().await;
                turn_began = Instant::now();
            }
        }
    }

    /// After `None`, the starter must end.
    fn next_for_starter(&self) -> Option<Admitted> {
        let mut calls = self.calls.lock();
        let next = self.next_to_start(&mut calls);
        calls.has_starter = next.is_some();
        next
    }

    fn next_to_start(&self, calls: &mut Calls) -> Option<Admitted> {
        let Call { message, held, .. } = calls.queue.peek().filter(|_| calls.is_started)?;
        let limits = self.endpoint().limits();
        // A closed server refuses each at once.
        let may_wait = !self.endpoint().lifecycle().is_closed();
        let is_busy = match message.is_connection_upkeep() {
            true => calls.running >= limits.max_concurrent_calls.saturating_mul(2),
            false => calls.running + calls.resuming >= limits.max_concurrent_calls,
        };
        if may_wait && (is_busy || self.outbox.is_full()) {
            return None;
        }
        let late = held.is_none().then(|| self.reserve(message));
        // With no call of its own running, this connection has no bytes to wait for.
        if may_wait && late.as_ref().is_some_and(Result::is_err) && calls.running > 0 {
            return None;
        }
        if !calls.queue.has_room(limits.max_queued_bytes) {
            self.changed.notify_waiters();
        }
        calls.running += 1;
        let mut call = calls.queue.pop()?;
        let reservation = call.held.take().map(Ok).or(late)?;
        Some((call, reservation))
    }
}
