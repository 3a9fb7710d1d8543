//! Event streams: a call's messages and then its result, or a session's notices.

use std::{
    future::poll_fn,
    pin::Pin,
    sync::Arc,
    task::{Context, Poll, ready},
    time::Duration,
};

use bytes::Bytes;
use futures_util::{FutureExt, future::BoxFuture};
use http::{
    HeaderName, HeaderValue,
    header::{CACHE_CONTROL, CONTENT_TYPE},
};
use http_body::Body;
use tokio::time::{Instant, Sleep, sleep};
use tokio_util::task::AbortOnDropHandle;
use toolgrain_core::{HandleOptions, Message, RequestId, Response};
use tracing::Instrument;

use crate::{
    ResponseBody,
    body::HttpResponse,
    check::media::EVENT_STREAM,
    event_queue::{Event, EventQueue},
    handler::Settings,
    refusal::cut_short,
    unsent::counted,
};

/// Below the idle timeout of common proxies.
const KEEP_ALIVE: Duration = Duration::from_secs(15);

const EVENT_START: &[u8] = b"event: message\ndata: ";
const EVENT_END: &[u8] = b"\n\n";

/// The official clients give up after two tries, so their usual wait of a second outlasts no restart.
const RETRY: &[u8] = b"retry: 15000\n\n";

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum StreamKind {
    Call,
    /// A session's stream, which never carries a response.
    Notices,
}

pub(crate) enum Reply {
    /// The call sent nothing ahead of its result.
    Quiet(Option<Response>),
    Streamed(HttpResponse),
}

/// A call that may send messages ahead of its result.
pub(crate) struct Call<'a> {
    settings: &'a Arc<Settings>,
    kind: StreamKind,
    queue: Arc<EventQueue>,
    response: BoxFuture<'static, Option<Response>>,
}

impl<'a> Call<'a> {
    pub(crate) fn new(
        settings: &'a Arc<Settings>,
        message: Message,
        options: HandleOptions,
        kind: StreamKind,
    ) -> Self {
        let queue = Arc::new(EventQueue::new(settings.endpoint.lifecycle()));
        let response = settings.endpoint.clone().handle_owned(message, options.peer(queue.clone()));
        Self { settings, kind, queue, response }
    }

    /// Runs it until it ends or first sends a message, whichever comes first.
    pub(crate) async fn start(mut self, id: Option<&RequestId>) -> Reply {
        let ended = poll_fn(|cx| match self.response.as_mut().poll(cx) {
            Poll::Ready(response) => Poll::Ready(Some(response)),
            Poll::Pending => self.queue.poll_any(cx).map(|()| None),
        });
        match ended.await {
            Some(response) if self.queue.is_empty() => Reply::Quiet(response),
            ended => Reply::Streamed(self.stream(ended, id.cloned())),
        }
    }

    fn stream(self, ended: Option<Option<Response>>, id: Option<RequestId>) -> HttpResponse {
        let Self { kind, queue, response, .. } = self;
        let settings = self.settings.clone();
        // The result is counted from when the call ends, whether or not the stream is read.
        let last_message = move |response: Option<Response>| {
            let was_shut_down = || settings.endpoint.lifecycle().is_closed();
            let response = response.or_else(|| was_shut_down().then(|| cut_short(id.as_ref())));
            Some(ResponseBody::reply(response.filter(|_| kind == StreamKind::Call)?, &settings))
        };
        let result = match ended {
            Some(response) => CallState::Done(last_message(response)),
            // A body is not polled while its client does not read, and a call must never stand still.
            None => {
                let call = response.map(last_message).in_current_span();
                CallState::Running(AbortOnDropHandle::new(tokio::spawn(call)))
            }
        };
        let events = Events { queue, result, last_sent: Instant::now(), keep_alive: None };
        respond(ResponseBody::events(events))
    }
}

pub(crate) fn respond(body: ResponseBody) -> HttpResponse {
    let mut response = HttpResponse::new(body);
    let headers = response.headers_mut();
    headers.insert(CONTENT_TYPE, const { HeaderValue::from_static(EVENT_STREAM) });
    headers.insert(CACHE_CONTROL, const { HeaderValue::from_static("no-store, no-transform") });
    headers.insert(
        const { HeaderName::from_static("x-accel-buffering") },
        const { HeaderValue::from_static("no") },
    );
    response
}

pub(crate) struct Events {
    queue: Arc<EventQueue>,
    result: CallState,
    last_sent: Instant,
    keep_alive: Option<Pin<Box<Sleep>>>,
}

enum CallState {
    Running(AbortOnDropHandle<Option<ResponseBody>>),
    /// `None` if no response follows.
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
        self.queue.drain(cx, |event| write_event(&mut chunk, event));
        if let CallState::Done(result) = &mut self.result {
            self.result = match result.take().map(ResponseBody::into_whole) {
                None => CallState::Ended,
                Some(Ok(small)) => {
                    write_event(&mut chunk, Event::Message(small));
                    CallState::Ended
                }
                // In pieces, since it is too large to copy.
                Some(Err(large)) => {
                    chunk.extend_from_slice(EVENT_START);
                    CallState::Sending(large)
                }
            };
        } else if chunk.is_empty() {
            ready!(self.poll_quiet(cx));
            chunk.extend_from_slice(b": keep-alive\n\n");
        }
        self.last_sent = Instant::now();
        Poll::Ready((!chunk.is_empty()).then(|| counted(chunk.into(), &self.queue.lifecycle)))
    }

    /// The timer is moved only when it fires, and not for each event.
    fn poll_quiet(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        let timer = self.keep_alive.get_or_insert_with(|| Box::pin(sleep(KEEP_ALIVE)));
        loop {
            ready!(timer.as_mut().poll(cx));
            if self.last_sent.elapsed() >= KEEP_ALIVE {
                return Poll::Ready(());
            }
            timer.as_mut().reset(self.last_sent + KEEP_ALIVE);
        }
    }
}

fn write_event(chunk: &mut Vec<u8>, event: Event) {
    match event {
        Event::Begun => chunk.extend_from_slice(RETRY),
        // A message is one line of JSON, so no text in it can begin another event.
        Event::Message(message) => {
            chunk.reserve(EVENT_START.len() + message.len() + EVENT_END.len());
            [EVENT_START, &message, EVENT_END]
                .iter()
                .for_each(|piece| chunk.extend_from_slice(piece));
        }
    }
}
