//! Responses that refuse a request. Each has a JSON-RPC error that names the cause.

use http::{
    HeaderName, HeaderValue, StatusCode,
    header::{ALLOW, RETRY_AFTER},
};
use toolgrain_core::{ErrorCode, ProtocolError, RequestId, Response};

use crate::{
    body::{self, HttpResponse},
    handler::Settings,
};

pub(crate) struct Refusal(Box<http::Response<Response>>);

impl Refusal {
    pub(crate) fn new(status: StatusCode, response: Response) -> Self {
        let wait = response.error().and_then(ProtocolError::retry_after);
        let seconds = wait.map(|wait| wait.as_secs() + u64::from(wait.subsec_nanos() > 0));
        let seconds = seconds.or((status == StatusCode::SERVICE_UNAVAILABLE).then_some(1));
        let mut refusal = Self(Box::new(http::Response::new(response)));
        *refusal.0.status_mut() = status;
        match seconds {
            Some(seconds) => refusal.with(RETRY_AFTER, seconds.into()),
            None => refusal,
        }
    }

    pub(crate) fn invalid(status: StatusCode, text: impl Into<String>) -> Self {
        Self::new(
            status,
            Response::refusal(None, ProtocolError::new(ErrorCode::INVALID_REQUEST, text)),
        )
    }

    pub(crate) fn unavailable(error: ProtocolError) -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, Response::refusal(None, error))
    }

    pub(crate) fn method_not_allowed(allowed: &'static str) -> Self {
        Self::invalid(StatusCode::METHOD_NOT_ALLOWED, format!("This path takes only {allowed}."))
            .with(ALLOW, HeaderValue::from_static(allowed))
    }

    pub(crate) fn with(mut self, name: HeaderName, value: HeaderValue) -> Self {
        self.0.headers_mut().insert(name, value);
        self
    }

    pub(crate) fn into_response(self, settings: &Settings) -> HttpResponse {
        body::reply(*self.0, settings)
    }
}

/// What a client that still waits is told of a call that shutdown cancelled.
pub(crate) fn cut_short(id: Option<&RequestId>) -> Response {
    let text = "The server shut down during the call, which may have had its effect.";
    Response::refusal(id, ProtocolError::new(ErrorCode::INTERNAL_ERROR, text))
}
