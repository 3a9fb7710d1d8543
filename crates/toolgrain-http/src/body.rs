//! The body of a response.

use std::{
    convert::Infallible,
    fmt,
    pin::Pin,
    task::{Context, Poll},
};

use bytes::Bytes;
use http::{
    HeaderValue, StatusCode,
    header::{CONTENT_LENGTH, CONTENT_TYPE},
};
use http_body::{Body, Frame, SizeHint};

use crate::{check::media::JSON, events::Events};

pub(crate) type HttpResponse = http::Response<ResponseBody>;

/// The body of an [`HttpHandler`](crate::HttpHandler)'s response: JSON, or a call's event stream.
/// Dropping an event stream cancels its call.
pub struct ResponseBody(Kind);

enum Kind {
    Whole(Bytes),
    Events(Box<Events>),
}

pub(crate) fn empty(status: StatusCode) -> HttpResponse {
    let mut response = HttpResponse::new(ResponseBody::default());
    *response.status_mut() = status;
    response
}

pub(crate) fn json(status: StatusCode, json: Bytes) -> HttpResponse {
    let mut response = empty(status).map(|_| ResponseBody(Kind::Whole(json)));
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
        let next = match &mut self.0 {
            Kind::Whole(bytes) => Poll::Ready((!bytes.is_empty()).then(|| std::mem::take(bytes))),
            Kind::Events(events) => events.poll_next(cx),
        };
        next.map(|bytes| bytes.map(|bytes| Ok(Frame::data(bytes))))
    }

    fn is_end_stream(&self) -> bool {
        match &self.0 {
            Kind::Whole(bytes) => bytes.is_empty(),
            Kind::Events(events) => events.has_ended(),
        }
    }

    fn size_hint(&self) -> SizeHint {
        match &self.0 {
            Kind::Whole(bytes) => SizeHint::with_exact(bytes.len() as u64),
            Kind::Events(_) => SizeHint::default(),
        }
    }
}

impl fmt::Debug for ResponseBody {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ResponseBody").field("size", &self.size_hint().exact()).finish()
    }
}
