//! One connection from start to end: it writes the outbox, and closes in order.

use std::{
    convert::Infallible,
    future::pending,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use parking_lot::Mutex;
use tokio::{runtime, sync::Notify};
use toolgrain_core::{BoxError, Extensions, ListChanges};

use super::{Transport, calls::Calls, outbox::Outbox, questions::Questions};
use crate::{Endpoint, TransportHandle, handle::caught};

pub(super) struct Driver {
    pub(super) handle: TransportHandle,
    /// Callbacks may come from any thread.
    pub(super) runtime: runtime::Handle,
    pub(super) extensions: Extensions,
    pub(super) calls: Mutex<Calls>,
    pub(super) starting: tokio::sync::Mutex<()>,
    pub(super) outbox: Arc<Outbox>,
    pub(super) questions: Questions,
    /// Fires when the connection may have got room, or become idle.
    pub(super) changed: Notify,
    has_input_ended: AtomicBool,
    input_ended: Notify,
}

impl Driver {
    pub(super) fn new(handle: TransportHandle, extensions: Extensions) -> Self {
        Self {
            outbox: Arc::new(Outbox::new(handle.endpoint().limits().max_queued_bytes)),
            handle,
            runtime: runtime::Handle::current(),
            extensions,
            calls: Mutex::default(),
            starting: tokio::sync::Mutex::new(()),
            questions: Questions::default(),
            changed: Notify::new(),
            has_input_ended: AtomicBool::new(false),
            input_ended: Notify::new(),
        }
    }

    pub(super) fn endpoint(&self) -> &dyn Endpoint {
        &**self.handle.endpoint()
    }

    pub(super) fn takes_input(&self) -> bool {
        !self.has_input_ended.load(Ordering::Acquire) && !self.handle.has_ended()
    }

    pub(super) fn end_input(&self) {
        self.has_input_ended.store(true, Ordering::Release);
        self.questions.end();
        self.input_ended.notify_one();
    }

    pub(super) fn has_room(&self) -> bool {
        self.outbox.has_room()
            && self.calls.lock().queue.waiting_bytes() < self.endpoint().limits().max_queued_bytes
    }

    fn is_idle(&self) -> bool {
        self.calls.lock().queue.is_idle() && self.outbox.is_empty()
    }

    pub(super) async fn until(&self, holds: fn(&Self) -> bool) {
        loop {
            let changed = self.changed.notified();
            if holds(self) {
                return;
            }
            changed.await;
        }
    }

    pub(super) async fn run(self: Arc<Self>, mut transport: impl Transport, lists: ListChanges) {
        self.calls.lock().is_started = true;
        self.start_queued();
        let write = async {
            let Err(error) = caught(self.write(&mut transport)).await;
            self.handle.report(error);
            self.handle.abort();
            pending().await
        };
        tokio::select! {
            biased;
            () = write => {}
            () = self.announce(lists) => {}
            () = self.wind_down() => {}
        }
        self.end_input();
        self.handle.await_close(async { transport.close().await }, async {}).await;
    }

    async fn write(
        self: &Arc<Self>,
        transport: &mut impl Transport,
    ) -> Result<Infallible, BoxError> {
        let mut run = Vec::new();
        loop {
            let cost = self.outbox.take(&mut run).await;
            for message in run.drain(..) {
                transport.send(message).await?;
            }
            transport.flush().await?;
            self.outbox.sent(cost);
            self.start_queued();
            self.changed.notify_waiters();
        }
    }

    /// Tells a client that made a handshake which lists changed. Never returns.
    async fn announce(&self, mut lists: ListChanges) {
        while let Some(notifications) = lists.next().await {
            if self.calls.lock().greeting.is_some() {
                notifications.into_iter().for_each(|message| self.outbox.push(message));
            }
            // Changes merge while a client does not read.
            self.until(|driver| !driver.outbox.is_full()).await;
        }
        pending().await
    }

    /// Returns when nothing is left to write, or nobody to write it to.
    async fn wind_down(self: &Arc<Self>) {
        let (lifecycle, limits) = (self.endpoint().lifecycle(), self.endpoint().limits());
        let all_is_answered = async {
            self.input_ended.notified().await;
            self.until(Self::is_idle).await;
        };
        tokio::select! {
            () = lifecycle.closing() => {}
            () = all_is_answered => {}
        }
        lifecycle.close();
        self.start_queued();
        lifecycle.shutdown().await;
        tokio::select! {
            () = self.until(Self::is_idle) => {}
            () = lifecycle.aborted() => {}
            () = tokio::time::sleep(limits.grace_period) => {}
        }
    }
}
