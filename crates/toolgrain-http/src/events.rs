//! The one streamed response: a call's progress, and then its result.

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
use tokio::{sync::mpsc, time::Sleep};
use tokio_util::task::AbortOnDropHandle;
use toolgrain_core::{HandleOptions, Message, RequestId, Response};
use toolgrain_transport::Endpoint;
use tracing::Instrument;

use crate::{ResponseBody, body::HttpResponse, check::media::EVENT_STREAM, refusal::cut_short};

/// Reports past this many are dropped while the client does not read.
const MAX_UNSENT_REPORTS: usize = 32;
/// Below the idle timeout of common proxies.
const KEEP_ALIVE: Duration = Duration::from_secs(15);

pub(crate) enum Outcome {
    /// The call reported nothing.
    Quiet(Option<Response>),
    Streamed(HttpResponse),
}

/// Runs a call until it ends or first reports progress, whichever comes first.
pub(crate) async fn call(
    endpoint: Arc<dyn Endpoint>,
    message: Message,
    options: HandleOptions,
) -> Outcome {
    let id = message.id().cloned();
    let (sender, mut reports) = mpsc::channel(MAX_UNSENT_REPORTS);
    let options = options.progress(move |report| _ = sender.try_send(report));
    let mut call = Box::pin(async move { endpoint.handle(message, options).await });
    let (first, result) = tokio::select! {
        biased;
        response = &mut call => match reports.try_recv() {
            Ok(first) => (first, CallState::Done(response)),
            Err(_) => return Outcome::Quiet(response),
        },
        // A body is not polled while its client does not read, and a call must never stand still.
        Some(first) = reports.recv() => {
            (first, CallState::Running(AbortOnDropHandle::new(tokio::spawn(call.in_current_span()))))
        }
    };
    let events = Events { id, first: Some(first), reports, result, quiet_until: None };
    let mut response = HttpResponse::new(ResponseBody::events(events));
    let headers = response.headers_mut();
    headers.insert(CONTENT_TYPE, HeaderValue::from_static(EVENT_STREAM));
    headers.insert(CACHE_CONTROL, HeaderValue::from_static("no-store, no-transform"));
    headers.insert(HeaderName::from_static("x-accel-buffering"), HeaderValue::from_static("no"));
    Outcome::Streamed(response)
}

pub(crate) struct Events {
    id: Option<RequestId>,
    first: Option<Bytes>,
    reports: mpsc::Receiver<Bytes>,
    result: CallState,
    quiet_until: Option<Pin<Box<Sleep>>>,
}

enum CallState {
    Running(AbortOnDropHandle<Option<Response>>),
    Done(Option<Response>),
    Sent,
}

impl Events {
    pub(crate) fn has_ended(&self) -> bool {
        matches!(self.result, CallState::Sent)
    }

    pub(crate) fn poll_next(&mut self, cx: &mut Context<'_>) -> Poll<Option<Bytes>> {
        if self.has_ended() {
            return Poll::Ready(None);
        }
        // The call comes first: once it is done, all of its reports are in the channel.
        if let CallState::Running(call) = &mut self.result
            && let Poll::Ready(joined) = Pin::new(call).poll(cx)
        {
            self.result = CallState::Done(joined.ok().flatten());
        }
        let mut chunk = Vec::new();
        let reports = std::iter::from_fn(|| self.reports.try_recv().ok());
        for report in self.first.take().into_iter().chain(reports) {
            write_event(&mut chunk, &report);
        }
        if let CallState::Done(response) = &mut self.result {
            let response = response.take().unwrap_or_else(|| cut_short(self.id.as_ref()));
            write_event(&mut chunk, &response.into_bytes());
            self.result = CallState::Sent;
        } else if chunk.is_empty() {
            match self.reports.poll_recv(cx) {
                Poll::Ready(Some(report)) => write_event(&mut chunk, &report),
                _ => {
                    ready!(self.poll_quiet(cx));
                    chunk.extend_from_slice(b": keep-alive\n\n");
                }
            }
        }
        self.quiet_until = None;
        Poll::Ready(Some(chunk.into()))
    }

    fn poll_quiet(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        let timer = || Box::pin(tokio::time::sleep(KEEP_ALIVE));
        self.quiet_until.get_or_insert_with(timer).as_mut().poll(cx)
    }
}

// A message is one line of JSON, so no text in it can begin another event.
fn write_event(chunk: &mut Vec<u8>, message: &[u8]) {
    for piece in [b"event: message\ndata: ", message, b"\n\n"] {
        chunk.extend_from_slice(piece);
    }
}
