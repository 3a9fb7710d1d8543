//! One request's way through the checks, in their order, to its response.

use std::{
    pin::{Pin, pin},
    sync::Arc,
};

use http::{HeaderValue, Method, Request, StatusCode, Version, header::CONNECTION, request::Parts};
use http_body::Body;
use toolgrain_core::{
    BoxError, ErrorCode, HandleOptions, Message, ProtocolError, Response, VerifiedCaller,
    adapter::{MessageKind, Session},
};

use crate::{
    HttpParts, ResponseBody, SESSION_ID,
    body::{self, HttpResponse},
    call::{Call, Form, Reply},
    check::{
        mcp_headers::McpHeaders,
        media::{self, Accepted},
        upload,
    },
    events,
    handler::{Route, Settings},
    refusal::{Refusal, cut_short},
};

#[derive(Clone, Copy)]
pub(crate) struct Exchange<'a> {
    pub(crate) settings: &'a Arc<Settings>,
    pub(crate) nested_at: Option<&'a str>,
}

/// A message that has passed every check that HTTP makes.
struct Checked {
    message: Message,
    options: HandleOptions,
    /// Whether an error gets an HTTP status of its own. Clients before 2026-07-28 read a request's
    /// error only from a 200.
    errors_have_statuses: bool,
    form: Form,
    /// The id to give the client, if the message is a handshake.
    new_session: Option<Session>,
}

impl<'a> Exchange<'a> {
    // Not an `async fn`, whose future would hold a second copy of the request.
    pub(crate) fn respond<B: Body<Error: Into<BoxError>>>(
        self,
        request: Request<B>,
    ) -> impl Future<Output = HttpResponse> + use<'a, B> {
        let (parts, body) = request.into_parts();
        let (is_head, is_http1) = (parts.method == Method::HEAD, parts.version < Version::HTTP_2);
        let request = HttpParts::new(parts);
        async move {
            let mut has_unread_body = !body.is_end_stream();
            let answered = self.answer(request, pin!(body), &mut has_unread_body).await;
            let mut response =
                answered.unwrap_or_else(|refusal| refusal.into_response(self.settings));
            // An unread body ends an HTTP/1 connection. Untold, a client would send more on it.
            if has_unread_body && is_http1 {
                response.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
            }
            if is_head { body::head_of(response) } else { response }
        }
    }

    async fn answer(
        self,
        request: HttpParts,
        body: Pin<&mut impl Body<Error: Into<BoxError>>>,
        has_unread_body: &mut bool,
    ) -> Result<HttpResponse, Refusal> {
        let Settings { endpoint, hosts, origins, body_timeout, .. } = &**self.settings;
        let Some(route) = self.settings.route(request.uri.path(), self.nested_at.is_some()) else {
            return Ok(body::empty(StatusCode::NOT_FOUND));
        };
        hosts.check(&request, &**endpoint)?;
        if let Route::Metadata(metadata) = route {
            return metadata.respond(&request.method);
        }
        origins.check(&request.headers)?;
        if request.extensions.get::<VerifiedCaller>().is_some() {
            let text = "A tool's own request cannot call an MCP endpoint.";
            return Err(Refusal::invalid(StatusCode::FORBIDDEN, text));
        }
        if endpoint.lifecycle().is_closed() {
            return Err(Refusal::unavailable(ProtocolError::closed()));
        }
        let mut reservation = upload::count_head(&request, &**endpoint)?;
        let mut options = HandleOptions::new();
        if let Some(protection) = endpoint.protection() {
            options = options.auth(self.authorize(protection, &request).await?);
        }
        let checked = if let Some((session, message)) = self.settings.stream_request(&request)? {
            Checked {
                message,
                options: options.session(session),
                errors_have_statuses: true,
                form: Form::Notices,
                new_session: None,
            }
        } else {
            // After authorization, since a client may begin with a GET to learn how to sign in.
            let accepted = Accepted::read(&request.headers);
            media::check(&request, accepted)?;
            let bytes = upload::read(&mut reservation, body, &**endpoint, *body_timeout).await?;
            *has_unread_body = false;
            reservation.wait_to_parse(&bytes).await.map_err(Refusal::unavailable)?;
            let message = Message::parse(bytes)
                .map_err(|error| Refusal::new(StatusCode::BAD_REQUEST, error.into()))?;
            self.check_message(message, &request, accepted, options.reservation(reservation))?
        };
        self.call(checked, request).await
    }

    fn check_message(
        self,
        message: Message,
        parts: &Parts,
        accepted: Accepted,
        mut options: HandleOptions,
    ) -> Result<Checked, Refusal> {
        let method = message.method().and_then(|name| self.settings.endpoint.method_info(name));
        let mcp_headers = McpHeaders::read(&parts.headers);
        let agreed = mcp_headers.check(&message, method).map_err(|error| {
            // A response's id is one of the server's.
            let id = message.id().filter(|_| message.kind() == MessageKind::Request);
            Refusal::new(StatusCode::BAD_REQUEST, Response::refusal(id, error))
        })?;
        options = options.param_headers(mcp_headers.params);
        if let Some(revision) = agreed.revision {
            options = options.revision(revision);
        }
        let new_session = self.settings.new_session(&message);
        let session = new_session.clone().or_else(|| self.settings.named_session(parts));
        let session = session.filter(|_| !agreed.is_self_describing);
        let has_more_to_say = session.is_some()
            || message.wants_progress()
            || message.wants_logs()
            || method.is_some_and(|method| method.streams)
            || message.kind() == MessageKind::Batch;
        let may_stream = has_more_to_say && !self.settings.is_json_only && accepted.events;
        if let Some(session) = session {
            options = options.session(session);
        }
        Ok(Checked {
            message,
            options,
            errors_have_statuses: agreed.is_self_describing,
            form: if may_stream { Form::Events } else { Form::Json },
            new_session,
        })
    }

    async fn call(self, checked: Checked, request: HttpParts) -> Result<HttpResponse, Refusal> {
        let Checked { message, options, errors_have_statuses, form, new_session } = checked;
        let endpoint = &self.settings.endpoint;
        let (kind, id) = (message.kind(), message.id().cloned());
        let call = Call::new(self.settings, message, options, request, form);
        let (response, request) = match call.start(id.as_ref()).await {
            Reply::Whole(response, request) => (response, request),
            Reply::Begun(response) => return Ok(response),
        };

        let Some(response) = response else {
            let is_answered = matches!(kind, MessageKind::Request | MessageKind::Batch);
            if is_answered && endpoint.lifecycle().is_closed() {
                // Not 503, which invites a proxy to run the call again.
                return Err(Refusal::new(
                    StatusCode::INTERNAL_SERVER_ERROR,
                    cut_short(id.as_ref()),
                ));
            }
            // Its client has cancelled it. A stream can be empty, but JSON cannot.
            if kind == MessageKind::Request && form == Form::Json {
                let error =
                    ProtocolError::new(ErrorCode::INTERNAL_ERROR, "The call was cancelled.");
                return Err(Refusal::new(StatusCode::OK, Response::refusal(id.as_ref(), error)));
            }
            if kind == MessageKind::Request {
                return Ok(events::respond(ResponseBody::default()));
            }
            return Ok(body::empty(StatusCode::ACCEPTED));
        };
        let Some(error) = response.error() else {
            let mut response = http::Response::new(response);
            *response.headers_mut() = request.into_empty_headers();
            if let Some(id) =
                new_session.and_then(|session| HeaderValue::from_str(session.id()).ok())
            {
                response.headers_mut().insert(SESSION_ID, id);
            }
            return Ok(body::reply(response, self.settings));
        };
        Err(match error.auth_error().cloned() {
            Some(refused) => self.challenger().refuse(&refused, response),
            None => Refusal::new(status_of(error.code(), kind, errors_have_statuses), response),
        })
    }
}

fn status_of(code: ErrorCode, kind: MessageKind, errors_have_statuses: bool) -> StatusCode {
    match code {
        ErrorCode::UNAVAILABLE => StatusCode::SERVICE_UNAVAILABLE,
        ErrorCode::RATE_LIMITED => StatusCode::TOO_MANY_REQUESTS,
        ErrorCode::HEADER_MISMATCH | ErrorCode::UNSUPPORTED_REVISION => StatusCode::BAD_REQUEST,
        _ if kind == MessageKind::Batch => StatusCode::BAD_REQUEST,
        _ if !errors_have_statuses => StatusCode::OK,
        ErrorCode::METHOD_NOT_FOUND => StatusCode::NOT_FOUND,
        ErrorCode::INVALID_REQUEST | ErrorCode::INVALID_PARAMS | ErrorCode::MISSING_CAPABILITY => {
            StatusCode::BAD_REQUEST
        }
        _ => StatusCode::OK,
    }
}
