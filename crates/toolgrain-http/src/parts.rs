//! The extractor for the HTTP request.

use std::{
    fmt,
    ops::Deref,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    task::{self, Poll},
};

use futures_util::task::AtomicWaker;
use http::{HeaderMap, request::Parts};
use toolgrain_core::{Context, FromContext, Requirements, ToolError};

/// The method, URI and headers of the HTTP request that carries the call. An extractor.
///
/// The request's extensions are not in here: take them as `Extension<T>`. Nor is a bearer token that
/// the server checked: take `BearerToken`. On other transports it fails the call, and
/// `Option<HttpParts>` is `None`.
///
/// ```
/// use toolgrain_http::HttpParts;
///
/// async fn language(request: HttpParts) -> String {
///     let header = request.headers.get("accept-language");
///     header.and_then(|value| value.to_str().ok()).unwrap_or("en").to_owned()
/// }
/// # toolgrain_core::Tool::new("language", language);
/// ```
#[derive(Clone)]
pub struct HttpParts(Arc<Request>);

struct Request {
    parts: Parts,
    is_response_begun: AtomicBool,
    responder: AtomicWaker,
}

impl HttpParts {
    pub(crate) fn new(parts: Parts) -> Self {
        let (is_response_begun, responder) = Default::default();
        Self(Arc::new(Request { parts, is_response_begun, responder }))
    }

    /// To change the request, before any handler has it.
    pub(crate) fn unshared(&mut self) -> &mut Parts {
        &mut Arc::get_mut(&mut self.0).expect("it has not been cloned yet").parts
    }

    /// An empty map for the response's headers, with the room of the request's if nothing else has
    /// that. hyper reads the next request's into it.
    pub(crate) fn into_empty_headers(self) -> HeaderMap {
        /// A larger map would stay uncounted for as long as the response is unsent.
        const MAX_HEADERS: usize = 24;
        let headers = Arc::into_inner(self.0).map(|request| request.parts.headers);
        let mut headers = headers
            .filter(|it| it.capacity() <= MAX_HEADERS && it.len() <= MAX_HEADERS)
            .unwrap_or_default();
        headers.clear();
        headers
    }

    /// Sends the head of the response now, with the status 200. The result follows in its body.
    ///
    /// A layer around the endpoint that waits for the head, as a concurrency limit does, then lets
    /// the request go. A later refusal is a JSON-RPC error with no status or challenge of its own.
    pub fn begin_response(&self) {
        self.0.is_response_begun.store(true, Ordering::Release);
        self.0.responder.wake();
    }

    pub(crate) fn poll_begun(&self, cx: &task::Context<'_>) -> Poll<()> {
        self.0.responder.register(cx.waker());
        if self.0.is_response_begun.load(Ordering::Acquire) {
            Poll::Ready(())
        } else {
            Poll::Pending
        }
    }
}

impl Deref for HttpParts {
    type Target = Parts;

    fn deref(&self) -> &Parts {
        &self.0.parts
    }
}

impl FromContext for HttpParts {
    async fn from_context(context: &Context) -> Result<Self, ToolError> {
        let parts = context.extensions().get::<Self>().cloned();
        parts.ok_or_else(|| ToolError::new("This works only over HTTP."))
    }

    fn declare(requirements: &mut Requirements) {
        requirements.needs_request::<Self>();
    }
}

// Headers and the query are left out: they may hold credentials.
impl fmt::Debug for HttpParts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("HttpParts")
            .field("method", &self.method)
            .field("path", &self.uri.path())
            .finish_non_exhaustive()
    }
}
