//! The one streamed response: a call's notifications, and then its result.

use std::{
    future::poll_fn,
    pin::Pin,
    sync::Arc,
    task::{Context, Poll, ready},
    time::Duration,
};

use bytes::Bytes;
use futures_util::{future::BoxFuture, task::AtomicWaker};
use http::{
    HeaderName, HeaderValue,
    header::{CACHE_CONTROL, CONTENT_TYPE},
};
use http_body::Body;
use parking_lot::Mutex;
use tokio::{sync::Notify, time::Sleep};
use tokio_util::task::AbortOnDropHandle;
use toolgrain_core::{
    HandleOptions, Message, RequestId, Response,
    adapter::{Lifecycle, Peer},
};
use tracing::Instrument;

use crate::{
    ResponseBody, body::HttpResponse, check::media::EVENT_STREAM, handler::Settings,
    refusal::cut_short, unsent::counted,
};

/// While this many notifications or bytes are unsent, a call's progress is skipped and its others wait.
const MAX_UNSENT: usize = 32;
const MAX_UNSENT_BYTES: usize = 64 << 10;
/// Below the idle timeout of common proxies.
const KEEP_ALIVE: Duration = Duration::from_secs(15);

const EVENT_START: &[u8] = b"event: message\ndata: ";
const EVENT_END: &[u8] = b"\n\n";

pub(crate) enum Reply {
    /// The call sent no notification.
    Quiet(Option<Response>),
    Streamed(HttpResponse),
}

/// Runs a call until it ends or first sends a notification, whichever comes first.
pub(crate) async fn call(
    settings: Arc<Settings>,
    message: Message,
    options: HandleOptions,
) -> Reply {
    let id = message.id().cloned();
    let notifications = Arc::new(EventQueue::new(settings.endpoint.lifecycle()));
    let options = options.peer(notifications.clone());
    let endpoint = settings.endpoint.clone();
    let mut call = Box::pin(async move { endpoint.handle(message, options).await });
    // The result is counted from when the call ends, whether or not the stream is read.
    let as_body = move |response: Option<Response>| Some(ResponseBody::reply(response?, &settings));
    let result = tokio::select! {
        biased;
        response = &mut call => {
            if notifications.is_empty() {
                return Reply::Quiet(response);
            }
            CallState::Done(as_body(response))
        }
        // A body is not polled while its client does not read, and a call must never stand still.
        () = poll_fn(|cx| notifications.poll_any(cx)) => {
            let call = async move { as_body(call.await) };
            CallState::Running(AbortOnDropHandle::new(tokio::spawn(call.in_current_span())))
        }
    };
    let events = Events { id, notifications, result, quiet_until: None };
    let mut response = HttpResponse::new(ResponseBody::events(events));
    let headers = response.headers_mut();
    headers.insert(CONTENT_TYPE, HeaderValue::from_static(EVENT_STREAM));
    headers.insert(CACHE_CONTROL, HeaderValue::from_static("no-store, no-transform"));
    headers.insert(HeaderName::from_static("x-accel-buffering"), HeaderValue::from_static("no"));
    Reply::Streamed(response)
}

/// The notifications that wait to be sent.
struct EventQueue {
    lifecycle: Lifecycle,
    unsent: Mutex<Vec<Bytes>>,
    reader: AtomicWaker,
    taken: Notify,
}

impl Peer for EventQueue {
    fn send(&self, notification: Bytes) {
        self.unsent.lock().push(counted(notification, &self.lifecycle));
        self.reader.wake();
    }

    fn has_room(&self) -> bool {
        let unsent = self.unsent.lock();
        unsent.len() < MAX_UNSENT && unsent.iter().map(Bytes::len).sum::<usize>() < MAX_UNSENT_BYTES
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
    fn new(lifecycle: &Lifecycle) -> Self {
        let (unsent, reader, taken) = Default::default();
        Self { lifecycle: lifecycle.clone(), unsent, reader, taken }
    }

    fn is_empty(&self) -> bool {
        self.unsent.lock().is_empty()
    }

    fn poll_any(&self, cx: &Context<'_>) -> Poll<()> {
        self.reader.register(cx.waker());
        if self.is_empty() { Poll::Pending } else { Poll::Ready(()) }
    }

    fn take(&self) -> Vec<Bytes> {
        let unsent = std::mem::take(&mut *self.unsent.lock());
        self.taken.notify_waiters();
        unsent
    }
}

pub(crate) struct Events {
    id: Option<RequestId>,
    notifications: Arc<EventQueue>,
    result: CallState,
    quiet_until: Option<Pin<Box<Sleep>>>,
}

enum CallState {
    Running(AbortOnDropHandle<Option<ResponseBody>>),
    /// `None` if the call was cancelled.
    Done(Option<ResponseBody>),
    Sending(ResponseBody),
    Ended,
}

impl Events {
    pub(crate) fn has_ended(&self) -> bool {
        matches!(self.result, CallState::Ended)
    }

    pub(crate) fn poll_next(&mut self, cx: &mut Context<'_>) -> Poll<Option<Bytes>> {
        if let CallState::Sending(result) = &mut self.result {
            if let Some(piece) = ready!(result.poll_next(cx)) {
                return Poll::Ready(Some(piece));
            }
            // A result that was dropped stays an unfinished event, which clients discard.
            let end = result.is_end_stream().then_some(Bytes::from_static(EVENT_END));
            self.result = CallState::Ended;
            return Poll::Ready(end);
        }
        if self.has_ended() {
            return Poll::Ready(None);
        }
        // The call comes first: once it is done, all of its notifications are waiting.
        if let CallState::Running(call) = &mut self.result
            && let Poll::Ready(joined) = Pin::new(call).poll(cx)
        {
            self.result = CallState::Done(joined.ok().flatten());
        }
        let mut chunk = Vec::new();
        if self.notifications.poll_any(cx).is_ready() {
            self.notifications.take().iter().for_each(|message| write_event(&mut chunk, message));
        }
        if let CallState::Done(result) = &mut self.result {
            // In pieces, since a result may be too large to copy.
            chunk.extend_from_slice(EVENT_START);
            let cancelled = || ResponseBody::whole(cut_short(self.id.as_ref()).into_bytes());
            self.result = CallState::Sending(result.take().unwrap_or_else(cancelled));
        } else if chunk.is_empty() {
            ready!(self.poll_quiet(cx));
            chunk.extend_from_slice(b": keep-alive\n\n");
        }
        self.quiet_until = None;
        Poll::Ready(Some(counted(chunk.into(), &self.notifications.lifecycle)))
    }

    fn poll_quiet(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        let timer = || Box::pin(tokio::time::sleep(KEEP_ALIVE));
        self.quiet_until.get_or_insert_with(timer).as_mut().poll(cx)
    }
}

// A message is one line of JSON, so no text in it can begin another event.
fn write_event(chunk: &mut Vec<u8>, message: &[u8]) {
    for piece in [EVENT_START, message, EVENT_END] {
        chunk.extend_from_slice(piece);
    }
}
