//! What a call has for its client ahead of its result, while it waits to be sent.

use std::{
    future::pending,
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
    task::{Context, Poll},
    time::Duration,
};

use bytes::Bytes;
use futures_util::{StreamExt, future::BoxFuture, stream::BoxStream, task::AtomicWaker};
use parking_lot::Mutex;
use tokio::{sync::Notify, time::timeout};
use toolgrain_core::adapter::{Lifecycle, Peer};

use crate::unsent::{counted, patience};

/// While this many events or bytes are unsent, a call's progress is skipped and its other messages wait.
const MAX_UNSENT: usize = 32;
const MAX_UNSENT_BYTES: usize = 64 << 10;

pub(crate) enum Event {
    /// A session's stream is open.
    Begun,
    Message(Bytes),
}

impl Event {
    fn size(&self) -> usize {
        match self {
            Self::Begun => 0,
            Self::Message(message) => message.len(),
        }
    }
}

pub(crate) struct EventQueue {
    pub(crate) lifecycle: Lifecycle,
    unsent: Mutex<Vec<Event>>,
    /// The response takes these itself, which spares each notice a turn of the call's task.
    notices: Mutex<Option<BoxStream<'static, Bytes>>>,
    reader: AtomicWaker,
    taken: Notify,
    taken_bytes: AtomicUsize,
    write_timeout: Duration,
    stalled: Notify,
}

impl Peer for EventQueue {
    fn send(&self, message: Bytes) {
        self.push(Event::Message(counted(message, &self.lifecycle)));
    }

    fn begin_stream(&self) {
        self.push(Event::Begun);
    }

    fn forward(&self, notices: BoxStream<'static, Bytes>) -> BoxFuture<'_, ()> {
        Box::pin(async {
            *self.notices.lock() = Some(notices);
            let _forwarding = Forwarding(self);
            self.reader.wake();
            pending().await
        })
    }

    fn has_room(&self) -> bool {
        let unsent = self.unsent.lock();
        unsent.len() < MAX_UNSENT
            && unsent.iter().map(Event::size).sum::<usize>() < MAX_UNSENT_BYTES
    }

    fn room(&self) -> BoxFuture<'_, ()> {
        Box::pin(async {
            loop {
                let taken = self.taken.notified();
                if self.has_room() {
                    return;
                }
                let patience = patience(self.write_timeout, self.taken_bytes.load(Relaxed));
                if timeout(patience, taken).await.is_err() {
                    self.stalled.notify_one();
                }
            }
        })
    }
}

/// Takes the notices away again when it drops.
struct Forwarding<'a>(&'a EventQueue);

impl Drop for Forwarding<'_> {
    fn drop(&mut self) {
        *self.0.notices.lock() = None;
    }
}

impl EventQueue {
    pub(crate) fn new(lifecycle: &Lifecycle, write_timeout: Duration) -> Self {
        let (unsent, notices, reader, taken, taken_bytes, stalled) = Default::default();
        let lifecycle = lifecycle.clone();
        Self { lifecycle, unsent, notices, reader, taken, taken_bytes, write_timeout, stalled }
    }

    /// Returns when the call has waited `write_timeout` for room, and drops what is unsent.
    pub(crate) async fn stalled(&self) {
        self.stalled.notified().await;
        self.unsent.lock().clear();
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.unsent.lock().is_empty()
    }

    pub(crate) fn poll_any(&self, cx: &Context<'_>) -> Poll<()> {
        self.reader.register(cx.waker());
        if self.is_empty() { Poll::Pending } else { Poll::Ready(()) }
    }

    /// Gives `write` what waits to be sent. `cx` is woken when there is more.
    pub(crate) fn drain(&self, cx: &mut Context<'_>, mut write: impl FnMut(Event)) {
        self.reader.register(cx.waker());
        // Locked first, so that no notice overtakes the acknowledgement that was queued before it.
        let mut notices = self.notices.lock();
        let unsent = std::mem::take(&mut *self.unsent.lock());
        if !unsent.is_empty() {
            self.taken_bytes.fetch_add(unsent.iter().map(Event::size).sum(), Relaxed);
            self.taken.notify_waiters();
        }
        unsent.into_iter().for_each(&mut write);
        let Some(notices) = &mut *notices else { return };
        for _ in 0..MAX_UNSENT {
            let Poll::Ready(Some(notice)) = notices.poll_next_unpin(cx) else { return };
            write(Event::Message(notice));
        }
    }

    fn push(&self, event: Event) {
        self.unsent.lock().push(event);
        self.reader.wake();
    }
}
