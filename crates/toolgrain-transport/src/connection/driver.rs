//! One connection from start to end: it writes the outbox, and closes in order.

use std::{
    convert::Infallible,
    future::pending,
    sync::{
        Arc, Weak,
        atomic::{AtomicU64, Ordering},
    },
    time::Duration,
};

use parking_lot::Mutex;
use tokio::{runtime, sync::Notify, time::sleep};
use tokio_util::sync::CancellationToken;
use toolgrain_core::{
    BoxError, Extensions, Identity,
    adapter::{Network, Session, caught},
};

use super::{Transport, calls::Calls, outbox::Outbox, peer::OpenQuestions};
use crate::{Endpoint, TransportHandle};

/// A full queue that no call leaves for this long may wait for a message that has yet to be read.
const MAX_STANDSTILL: Duration = Duration::from_secs(3);
/// How long a fork's client may take no message while the memory that it shares is full.
const MAX_DEAFNESS: Duration = Duration::from_secs(30);
/// How long a session waits for its stream of notices, after the server has refused it.
const REOPEN_INTERVAL: Duration = Duration::from_secs(5);

pub(super) struct Driver {
    /// For starting calls from a method that has no `Arc`.
    pub(super) this: Weak<Self>,
    pub(super) handle: TransportHandle,
    /// Callbacks may come from any thread.
    pub(super) runtime: runtime::Handle,
    pub(super) extensions: Extensions,
    pub(super) network: Option<&'static Network>,
    /// Who every call is made by.
    pub(super) identity: Option<Identity>,
    pub(super) calls: Mutex<Calls>,
    pub(super) outbox: Arc<Outbox>,
    pub(super) questions: OpenQuestions,
    /// Fires when the connection may have got room, or become idle.
    pub(super) changed: Notify,
    /// Fires when a call that waits to run again may have a slot.
    pub(super) slot_freed: Notify,
    messages_sent: AtomicU64,
    pub(super) input_ended: CancellationToken,
}

impl Driver {
    pub(super) fn new(
        handle: TransportHandle,
        transport: &impl Transport,
        identity: Option<Identity>,
    ) -> Arc<Self> {
        let endpoint = handle.endpoint();
        let outbox =
            Outbox::new(endpoint.limits().max_queued_bytes, endpoint.lifecycle().reserve());
        Arc::new_cyclic(|this| Self {
            this: this.clone(),
            outbox: Arc::new(outbox),
            handle,
            runtime: runtime::Handle::current(),
            extensions: transport.extensions(),
            network: transport.network(),
            identity,
            calls: Mutex::default(),
            questions: OpenQuestions::default(),
            changed: Notify::new(),
            slot_freed: Notify::new(),
            messages_sent: AtomicU64::new(0),
            input_ended: CancellationToken::new(),
        })
    }

    pub(super) fn endpoint(&self) -> &dyn Endpoint {
        &**self.handle.endpoint()
    }

    pub(super) fn takes_input(&self) -> bool {
        !self.input_ended.is_cancelled() && !self.handle.has_ended()
    }

    pub(super) fn end_input(&self) {
        self.questions.end();
        self.input_ended.cancel();
    }

    /// Whether the reader may go on.
    pub(super) fn may_read(&self) -> bool {
        let mut calls = self.calls.lock();
        let has_room = self.outbox.has_room()
            && calls.queue.has_room(self.endpoint().limits().max_queued_bytes);
        calls.is_overflowing &= !has_room;
        has_room || (calls.is_overflowing && !self.outbox.is_full())
    }

    /// Returns when the reader may go on.
    ///
    /// Calls may wait for answers or cancellations that lie behind the pause. So when nothing moves,
    /// and not because the client leaves its replies unread, the reader goes on all the same.
    pub(super) async fn pause(&self) {
        loop {
            let departures = self.calls.lock().queue.departures();
            if tokio::time::timeout(MAX_STANDSTILL, self.until(Self::may_read)).await.is_ok() {
                return;
            }
            let mut calls = self.calls.lock();
            calls.is_overflowing |=
                calls.queue.departures() == departures && !self.outbox.is_full();
        }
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

    pub(super) async fn run(self: Arc<Self>, mut transport: impl Transport) {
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
            () = self.announce() => {}
            () = self.wind_down() => {}
            () = self.drop_deaf_client() => {}
        }
        self.end_input();
        self.outbox.close();
        self.handle.await_close(async { transport.close().await }, async {}).await;
    }

    async fn write(
        self: &Arc<Self>,
        transport: &mut impl Transport,
    ) -> Result<Infallible, BoxError> {
        let mut run = Vec::new();
        loop {
            let taken = self.outbox.take(&mut run).await;
            for message in run.drain(..) {
                transport.send(message).await?;
                self.messages_sent.fetch_add(1, Ordering::Relaxed);
            }
            transport.flush().await?;
            self.outbox.sent(taken);
            self.start_queued();
            self.changed.notify_waiters();
        }
    }

    /// Keeps the stream of notices open for a client that has made a handshake. Never returns.
    async fn announce(self: &Arc<Self>) {
        let method = self.endpoint().method_info(Session::STREAM_METHOD);
        while method.is_some() {
            self.until(|driver| driver.calls.lock().handshake.is_some()).await;
            let handshake = self.calls.lock().handshake.clone();
            if let Ok(options) = self.options(handshake.as_deref()) {
                let stream =
                    async { Ok(self.endpoint().handle(Session::stream_request(), options).await) };
                caught(stream).await.map_or_else(|panic| self.endpoint().report(panic), drop);
            }
            sleep(REOPEN_INTERVAL).await;
        }
        pending().await
    }

    /// Closes a fork whose unread replies keep others from being served. Never returns.
    async fn drop_deaf_client(&self) {
        let lifecycle = self.endpoint().lifecycle();
        while lifecycle.is_fork() {
            let (sent, had_unsent) =
                (self.messages_sent.load(Ordering::Relaxed), !self.outbox.is_empty());
            sleep(MAX_DEAFNESS).await;
            let is_deaf = had_unsent && sent == self.messages_sent.load(Ordering::Relaxed);
            if is_deaf && lifecycle.check_room_for_large().is_err() {
                self.handle
                    .report("the client takes no replies, and they fill `max_held_bytes`".into());
                self.handle.abort();
                break;
            }
        }
        pending().await
    }

    /// Returns when nothing is left to write, or nobody to write it to.
    async fn wind_down(self: &Arc<Self>) {
        let (lifecycle, limits) = (self.endpoint().lifecycle(), self.endpoint().limits());
        let all_is_answered = async {
            self.input_ended.cancelled().await;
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
            () = sleep(limits.grace_period) => {}
        }
    }
}
