//! The slots of a connection's `max_concurrent_calls`.

use std::sync::Arc;

use super::{callbacks::wake_another_worker, driver::Driver};

/// One slot, held until the call's work has ended.
pub(super) struct ConnectionSlot(pub(super) Arc<Driver>);

impl Drop for ConnectionSlot {
    fn drop(&mut self) {
        self.0.free_slot();
    }
}

impl Driver {
    /// Lets another call run while this one awaits `wait`, and then waits for a slot again.
    pub(super) async fn lend_slot_during(&self, wait: impl Future<Output = ()>) {
        self.free_slot();
        let mut lent = Lent { driver: self, is_resuming: false };
        // The next call's starter runs on this thread, which the handler may block if `wait` is ready.
        wake_another_worker().await;
        wait.await;
        self.calls.lock().resuming += 1;
        lent.is_resuming = true;
        while !self.take_slot() {
            self.slot_freed.notified().await;
        }
        std::mem::forget(lent);
    }

    /// Moves a call from `resuming` to `running`, if there is a slot.
    fn take_slot(&self) -> bool {
        let mut calls = self.calls.lock();
        if calls.running >= self.endpoint().limits().max_concurrent_calls {
            return false;
        }
        calls.running += 1;
        calls.resuming -= 1;
        // Several slots may have come free with one notice.
        if calls.resuming > 0 {
            self.slot_freed.notify_one();
        }
        true
    }

    fn free_slot(&self) {
        let mut calls = self.calls.lock();
        calls.running -= 1;
        if calls.resuming > 0 {
            self.slot_freed.notify_one();
        }
        if calls.queue.peek().is_some() {
            drop(calls);
            if let Some(driver) = self.this.upgrade() {
                driver.start_queued();
            }
        }
    }
}

/// Gives a call that is cancelled while it has no slot one back, for its [`ConnectionSlot`] to free.
struct Lent<'a> {
    driver: &'a Driver,
    is_resuming: bool,
}

impl Drop for Lent<'_> {
    fn drop(&mut self) {
        let mut calls = self.driver.calls.lock();
        calls.running += 1;
        calls.resuming -= usize::from(self.is_resuming);
    }
}
