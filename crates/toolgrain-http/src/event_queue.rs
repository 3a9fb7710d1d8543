//! What a call has for its client ahead of its result, while it waits to be sent.

use std::{
    future::pending,
    task::{Context, Poll},
};

use bytes::Bytes;
use futures_util::{StreamExt, future::BoxFuture, stream::BoxStream, task::AtomicWaker};
use parking_lot::Mutex;
use tokio::sync::Notify;
use toolgrain_core::adapter::{Lifecycle, Peer};

use crate::unsent::counted;

/// While this many events or bytes are unsent, a call's progress is skipped and its other messages wait.
const MAX_UNSENT: usize = 32;
const MAX_UNSENT_BYTES: usize = 64 << 10;

pub(crate) enum Event {
    /// A session's stream is open.
    Begun,
    Message(Bytes),
}

pub(crate) struct EventQueue {
    pub(crate) lifecycle: Lifecycle,
    unsent: Mutex<Vec<Event>>,
    /// The response takes these itself, which spares each notice a turn of the call's task.
    notices: Mutex<Option<BoxStream<'static, Bytes>>>,
    reader: AtomicWaker,
    taken: Notify,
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
        let size = |event: &Event| match event {
            Event::Begun => 0,
            Event::Message(message) => message.len(),
        };
        let unsent = self.unsent.lock();
        unsent.len() < MAX_UNSENT && unsent.iter().map(size).sum::<usize>() < MAX_UNSENT_BYTES
    }

    fn room(&self) -> BoxFuture<'_, ()> {
        Box::pin(async {
            loop {
                let taken = self.taken.notified();
                if self.has_room() {
                    return;
                }
                taken.await;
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
    pub(crate) fn new(lifecycle: &Lifecycle) -> Self {
        let (unsent, notices, reader, taken) = Default::default();
        Self { lifecycle: lifecycle.clone(), unsent, notices, reader, taken }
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
