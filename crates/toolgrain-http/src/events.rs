//! Event streams: a call's messages and then its result, or a session's notices.

use std::{
    future::poll_fn,
    pin::Pin,
    sync::Arc,
    task::{Context, Poll, ready},
    time::Duration,
};

use bytes::Bytes;
use http::{
    HeaderName, HeaderValue,
    header::{CACHE_CONTROL, CONTENT_TYPE},
};
use http_body::Body;
use tokio::time::{Instant, Sleep, sleep};
use tokio_util::task::AbortOnDropHandle;
use toolgrain_core::{HandleOptions, Message, Response};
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

/// Runs a call until it ends or first sends a message, whichever comes first.
pub(crate) async fn call(
    settings: &Arc<Settings>,
    message: Message,
    options: HandleOptions,
    kind: StreamKind,
) -> Reply {
    let id = message.id().cloned();
    let queue = Arc::new(EventQueue::new(settings.endpoint.lifecycle()));
    let (options, settings) = (options.peer(queue.clone()), settings.clone());
    let endpoint = settings.endpoint.clone();
    let mut call = Box::pin(async move { endpoint.handle(message, options).await });
    // The result is counted from when the call ends, whether or not the stream is read.
    let last_message = move |response: Option<Response>| {
        let was_shut_down = || settings.endpoint.lifecycle().is_closed();
        let response = response.or_else(|| was_shut_down().then(|| cut_short(id.as_ref())));
        Some(ResponseBody::reply(response.filter(|_| kind == StreamKind::Call)?, &settings))
    };
    let result = tokio::select! {
        biased;
        response = &mut call => {
            if queue.is_empty() {
                return Reply::Quiet(response);
            }
            CallState::Done(last_message(response))
        }
        // A body is not polled while its client does not read, and a call must never stand still.
        () = poll_fn(|cx| queue.poll_any(cx)) => {
            let call = async move { last_message(call.await) };
            CallState::Running(AbortOnDropHandle::new(tokio::spawn(call.in_current_span())))
        }
    };
    let events = Events { queue, result, last_sent: Instant::now(), keep_alive: None };
    Reply::Streamed(respond(ResponseBody::events(events)))
}

pub(crate) fn respond(body: ResponseBody) -> HttpResponse {
    let mut response = HttpResponse::new(body);
    let headers = response.headers_mut();
    headers.insert(CONTENT_TYPE, HeaderValue::from_static(EVENT_STREAM));
    headers.insert(CACHE_CONTROL, HeaderValue::from_static("no-store, no-transform"));
    headers.insert(HeaderName::from_static("x-accel-buffering"), HeaderValue::from_static("no"));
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
        if self.queue.poll_any(cx).is_ready() {
            self.queue.take().iter().for_each(|event| write_event(&mut chunk, event));
        }
        if let CallState::Done(result) = &mut self.result {
            // In pieces, since a result may be too large to copy.
            result.iter().for_each(|_| chunk.extend_from_slice(EVENT_START));
            self.result = result.take().map_or(CallState::Ended, CallState::Sending);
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

fn write_event(chunk: &mut Vec<u8>, event: &Event) {
    match event {
        Event::Begun => chunk.extend_from_slice(RETRY),
        // A message is one line of JSON, so no text in it can begin another event.
        Event::Message(message) => {
            chunk.reserve(EVENT_START.len() + message.len() + EVENT_END.len());
            [EVENT_START, message, EVENT_END]
                .iter()
                .for_each(|piece| chunk.extend_from_slice(piece));
        }
    }
}
