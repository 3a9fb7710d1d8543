//! Event streams: a call's messages and then its result, or a session's notices.

use std::{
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

use crate::{
    ResponseBody,
    body::HttpResponse,
    check::media::EVENT_STREAM,
    event_queue::{Event, EventQueue},
    unsent::counted,
};

/// Below the idle timeout of common proxies.
const KEEP_ALIVE: Duration = Duration::from_secs(15);

const EVENT_START: &[u8] = b"event: message\ndata: ";
const EVENT_END: &[u8] = b"\n\n";

/// The official clients give up after two tries, so their usual wait of a second outlasts no restart.
const RETRY: &[u8] = b"retry: 15000\n\n";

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

pub(crate) enum CallState {
    Running(AbortOnDropHandle<Option<ResponseBody>>),
    /// `None` if no response follows.
    Done(Option<ResponseBody>),
    Sending(ResponseBody),
    Ended,
}

impl Events {
    pub(crate) fn new(queue: Arc<EventQueue>, result: CallState) -> Self {
        Self { queue, result, last_sent: Instant::now(), keep_alive: None }
    }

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
