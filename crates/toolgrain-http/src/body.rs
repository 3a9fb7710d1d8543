//! The body of a response.

use std::{
    convert::Infallible,
    fmt,
    pin::Pin,
    task::{Context, Poll, ready},
};

use bytes::Bytes;
use http::{
    HeaderValue, StatusCode,
    header::{CONTENT_LENGTH, CONTENT_TYPE},
};
use http_body::{Body, Frame, SizeHint};
use tokio_util::task::AbortOnDropHandle;
use toolgrain_core::Response;

use crate::{
    check::media::JSON,
    events::Events,
    handler::Settings,
    unsent::{Unsent, counted},
};

pub(crate) type HttpResponse = http::Response<ResponseBody>;

/// The body of an [`HttpHandler`](crate::HttpHandler)'s response: JSON, or a call's event stream.
/// Dropping it cancels a call that still runs.
pub struct ResponseBody(Kind);

enum Kind {
    Whole(Bytes),
    Large(Unsent),
    Events(Box<Events>),
    /// The reply of a call that is still running.
    Awaited(AbortOnDropHandle<Option<ResponseBody>>),
}

pub(crate) fn empty(status: StatusCode) -> HttpResponse {
    let mut response = HttpResponse::new(ResponseBody::default());
    *response.status_mut() = status;
    response
}

pub(crate) fn json(status: StatusCode, json: Bytes) -> HttpResponse {
    as_json(empty(status).map(|_| ResponseBody::whole(json)))
}

pub(crate) fn reply(response: http::Response<Response>, settings: &Settings) -> HttpResponse {
    as_json(response.map(|reply| ResponseBody::reply(reply, settings)))
}

pub(crate) fn awaited(call: AbortOnDropHandle<Option<ResponseBody>>) -> HttpResponse {
    as_json(HttpResponse::new(ResponseBody(Kind::Awaited(call))))
}

fn as_json(mut response: HttpResponse) -> HttpResponse {
    response.headers_mut().insert(CONTENT_TYPE, const { HeaderValue::from_static(JSON) });
    response
}

/// The answer to HEAD. Over HTTP/2, hyper would send the body, which is a protocol error.
pub(crate) fn head_of(mut response: HttpResponse) -> HttpResponse {
    let length = std::mem::take(response.body_mut()).size_hint().lower();
    response.headers_mut().insert(CONTENT_LENGTH, length.into());
    response
}

impl ResponseBody {
    pub(crate) fn whole(text: Bytes) -> Self {
        Self(Kind::Whole(text))
    }

    pub(crate) fn reply(reply: Response, settings: &Settings) -> Self {
        let lifecycle = settings.endpoint.lifecycle();
        if reply.is_large() {
            Self(Kind::Large(Unsent::new(reply, lifecycle.reserve(), settings.write_timeout)))
        } else {
            Self::whole(counted(reply.into_bytes(), lifecycle))
        }
    }

    /// Its text, unless that comes in pieces.
    pub(crate) fn into_whole(self) -> Result<Bytes, Self> {
        if let Kind::Whole(text) = self.0 { Ok(text) } else { Err(self) }
    }

    pub(crate) fn poll_next(&mut self, cx: &mut Context<'_>) -> Poll<Option<Bytes>> {
        match &mut self.0 {
            Kind::Whole(bytes) => Poll::Ready((!bytes.is_empty()).then(|| std::mem::take(bytes))),
            Kind::Large(unsent) => Poll::Ready(unsent.next()),
            Kind::Events(events) => events.poll_next(cx),
            Kind::Awaited(call) => {
                *self = ready!(Pin::new(call).poll(cx)).ok().flatten().unwrap_or_default();
                self.poll_next(cx)
            }
        }
    }

    pub(crate) fn events(events: Events) -> Self {
        Self(Kind::Events(Box::new(events)))
    }
}

impl Default for ResponseBody {
    /// An empty body.
    fn default() -> Self {
        Self(Kind::Whole(Bytes::new()))
    }
}

impl Body for ResponseBody {
    type Data = Bytes;
    type Error = Infallible;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Infallible>>> {
        self.poll_next(cx).map(|bytes| bytes.map(|bytes| Ok(Frame::data(bytes))))
    }

    fn is_end_stream(&self) -> bool {
        match &self.0 {
            Kind::Whole(bytes) => bytes.is_empty(),
            Kind::Large(unsent) => unsent.remaining() == 0,
            Kind::Events(events) => events.has_ended(),
            Kind::Awaited(_) => false,
        }
    }

    fn size_hint(&self) -> SizeHint {
        match &self.0 {
            Kind::Whole(bytes) => SizeHint::with_exact(bytes.len() as u64),
            Kind::Large(unsent) => SizeHint::with_exact(unsent.remaining() as u64),
            Kind::Events(_) | Kind::Awaited(_) => SizeHint::default(),
        }
    }
}

impl fmt::Debug for ResponseBody {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ResponseBody").field("size", &self.size_hint().exact()).finish()
    }
}
