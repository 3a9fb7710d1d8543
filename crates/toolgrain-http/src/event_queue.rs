//! What a call has for its client ahead of its result, while it waits to be sent.

use std::task::{Context, Poll};

use bytes::Bytes;
use futures_util::{future::BoxFuture, task::AtomicWaker};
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

impl EventQueue {
    pub(crate) fn new(lifecycle: &Lifecycle) -> Self {
        let (unsent, reader, taken) = Default::default();
        Self { lifecycle: lifecycle.clone(), unsent, reader, taken }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.unsent.lock().is_empty()
    }

    pub(crate) fn poll_any(&self, cx: &Context<'_>) -> Poll<()> {
        self.reader.register(cx.waker());
        if self.is_empty() { Poll::Pending } else { Poll::Ready(()) }
    }

    pub(crate) fn take(&self) -> Vec<Event> {
        let unsent = std::mem::take(&mut *self.unsent.lock());
        self.taken.notify_waiters();
        unsent
    }

    fn push(&self, event: Event) {
        self.unsent.lock().push(event);
        self.reader.wake();
    }
}
