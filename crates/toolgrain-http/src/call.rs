//! Running a checked message until its response can begin.

use std::{future::poll_fn, pin::pin, sync::Arc, task::Poll};

use futures_util::{
    FutureExt,
    future::{BoxFuture, Either, select},
};
use http::{Version, header::AUTHORIZATION};
use tokio_util::task::AbortOnDropHandle;
use toolgrain_core::{
    ErrorCode, HandleOptions, Message, ProtocolError, RequestId, Response, adapter::Network,
};
use tracing::Instrument;

use crate::{
    HttpParts, ResponseBody,
    body::{self, HttpResponse},
    event_queue::EventQueue,
    events::{self, CallState, Events},
    handler::Settings,
    refusal::cut_short,
};

/// What the response may be.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Form {
    Json,
    /// An event stream, if the call sends anything ahead of its result.
    Events,
    /// A session's stream, which never carries a response.
    Notices,
}

pub(crate) enum Reply {
    /// The call has ended, and sent nothing ahead of its result.
    Whole(Option<Response>, HttpParts),
    /// The body of this brings the rest.
    Begun(HttpResponse),
}

pub(crate) struct Call<'a> {
    settings: &'a Arc<Settings>,
    form: Form,
    request: HttpParts,
    queue: Option<Arc<EventQueue>>,
    response: BoxFuture<'static, Option<Response>>,
}

impl<'a> Call<'a> {
    pub(crate) fn new(
        settings: &'a Arc<Settings>,
        message: Message,
        mut options: HandleOptions,
        mut request: HttpParts,
        form: Form,
    ) -> Self {
        let endpoint = settings.endpoint.clone();
        let parts = request.unshared();
        if endpoint.protection().is_some_and(|protection| !protection.is_own_login()) {
            parts.headers.remove(AUTHORIZATION);
        }
        options = options.network(network_of(parts.version));
        let mut extensions = std::mem::take(&mut parts.extensions);
        extensions.insert(request.clone());
        let queue = (form != Form::Json)
            .then(|| Arc::new(EventQueue::new(endpoint.lifecycle(), settings.write_timeout)));
        if let Some(queue) = &queue {
            options = options.peer(queue.clone());
        }
        let response = endpoint.handle_owned(message, options.extensions(extensions));
        Self { settings, form, request, queue, response }
    }

    /// Runs it until it ends, first sends a message, or has its response begun.
    pub(crate) async fn start(mut self, id: Option<&RequestId>) -> Reply {
        let ended = poll_fn(|cx| {
            if let Poll::Ready(response) = self.response.as_mut().poll(cx) {
                return Poll::Ready(Some(response));
            }
            match &self.queue {
                Some(queue) if queue.poll_any(cx).is_ready() => Poll::Ready(None),
                _ => self.request.poll_begun(cx).map(|()| None),
            }
        });
        match ended.await {
            Some(response) if self.queue.as_ref().is_none_or(|queue| queue.is_empty()) => {
                Reply::Whole(response, self.request)
            }
            ended => Reply::Begun(self.begin(ended, id.cloned())),
        }
    }

    fn begin(self, ended: Option<Option<Response>>, id: Option<RequestId>) -> HttpResponse {
        let Self { form, queue, response, .. } = self;
        let settings = self.settings.clone();
        let response = match &queue {
            Some(queue) => unless_stalled(response, queue.clone(), id.clone()).boxed(),
            None => response,
        };
        // The result is counted from when the call ends, whether or not the body is read.
        let last_message = move |response: Option<Response>| {
            let was_shut_down = || settings.endpoint.lifecycle().is_closed();
            let response = response.or_else(|| was_shut_down().then(|| cut_short(id.as_ref())));
            Some(ResponseBody::reply(response.filter(|_| form != Form::Notices)?, &settings))
        };
        // A body is not polled while its client does not read, and a call must never stand still.
        let spawn = |last_message| {
            let call = response.map(last_message).in_current_span();
            AbortOnDropHandle::new(tokio::spawn(call))
        };
        let Some(queue) = queue else { return body::awaited(spawn(last_message)) };
        let result = match ended {
            Some(response) => CallState::Done(last_message(response)),
            None => CallState::Running(spawn(last_message)),
        };
        events::respond(ResponseBody::events(Events::new(queue, result)))
    }
}

fn network_of(version: Version) -> &'static Network {
    const fn http(transport: &'static str, version: &'static str) -> Network {
        Network { transport, protocol: Some("http"), version: Some(version) }
    }
    match version {
        Version::HTTP_3 => &const { http("quic", "3") },
        Version::HTTP_2 => &const { http("tcp", "2") },
        Version::HTTP_11 => &const { http("tcp", "1.1") },
        _ => &const { http("tcp", "1.0") },
    }
}

/// Drops the call, and so cancels it, when its client takes nothing. It would hold its slot for ever.
async fn unless_stalled(
    call: BoxFuture<'static, Option<Response>>,
    queue: Arc<EventQueue>,
    id: Option<RequestId>,
) -> Option<Response> {
    if let Either::Left((response, _)) = select(call, pin!(queue.stalled())).await {
        return response;
    }
    let text = "The call was cancelled, since the client took nothing for the server's \
                `write_timeout`. It may have had its effect.";
    Some(Response::refusal(id.as_ref(), ProtocolError::new(ErrorCode::INTERNAL_ERROR, text)))
}
