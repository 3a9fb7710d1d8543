//! Gives the REST routes the MCP endpoint's own rules: the same hosts, origins, tokens and scopes.

use axum::{
    extract::{Request, State},
    http::{
        Method, StatusCode,
        header::{AUTHORIZATION, ORIGIN, WWW_AUTHENTICATE},
        request::Parts,
    },
    middleware::Next,
    response::{IntoResponse, Response},
};
use toolgrain_axum::HttpHandler;
use toolgrain_core::{AuthError, Identity, Server};

use crate::{DELETE_SCOPE, NOTES_SCOPE, Store};

#[derive(Clone)]
pub struct Guard {
    pub store: Store,
    pub server: Server,
    pub mcp: HttpHandler,
}

/// Refuses the request, or attaches the caller's notebook to it.
pub async fn admit(State(guard): State<Guard>, request: Request, next: Next) -> Response {
    let (mut request, body) = request.into_parts();

    // Otherwise any web page could read the notes, by pointing a name of its own at this machine.
    let mut origins = request.headers.get_all(ORIGIN).iter();
    if !guard.mcp.allows_host(&request) || !origins.all(|origin| guard.mcp.allows_origin(origin)) {
        return (StatusCode::FORBIDDEN, "This host or origin is not allowed.").into_response();
    }

    match identify(&guard.server, &request).await {
        Ok(identity) => {
            request.extensions.insert(guard.store.notebook(identity.as_ref()));
            next.run(Request::from_parts(request, body)).await
        }
        Err(error) => refusal(&error),
    }
}

/// The caller, or `None` if the app runs without sign-in.
async fn identify(server: &Server, request: &Parts) -> Result<Option<Identity>, AuthError> {
    if server.protection().is_none() {
        return Ok(None);
    }
    let missing = || AuthError::Missing { scopes: vec![NOTES_SCOPE.into()] };
    let scope = server.authorize(bearer_token(request).ok_or_else(missing)?).await?;
    let identity = scope.identity().ok_or_else(missing)?;
    if request.method == Method::DELETE && !identity.has_scope(DELETE_SCOPE) {
        let scopes = vec![NOTES_SCOPE.into(), DELETE_SCOPE.into()];
        return Err(AuthError::InsufficientScope { scopes });
    }
    Ok(Some(identity.clone()))
}

fn bearer_token(request: &Parts) -> Option<&str> {
    let mut headers = request.headers.get_all(AUTHORIZATION).iter();
    let (Some(header), None) = (headers.next(), headers.next()) else { return None };
    let (scheme, token) = header.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then_some(token.trim())
}

fn refusal(error: &AuthError) -> Response {
    let (status, parameters) = match error {
        AuthError::Missing { scopes } => {
            (StatusCode::UNAUTHORIZED, Some(format!(r#"scope="{}""#, scopes.join(" "))))
        }
        AuthError::InvalidToken { .. } => {
            (StatusCode::UNAUTHORIZED, Some(r#"error="invalid_token""#.to_owned()))
        }
        AuthError::InsufficientScope { scopes } => {
            let parameters = format!(r#"error="insufficient_scope", scope="{}""#, scopes.join(" "));
            (StatusCode::FORBIDDEN, Some(parameters))
        }
        AuthError::Unavailable => (StatusCode::SERVICE_UNAVAILABLE, None),
        _ => (StatusCode::FORBIDDEN, None),
    };
    let challenge = parameters.map(|text| [(WWW_AUTHENTICATE, format!("Bearer {text}"))]);
    (status, challenge, error.to_string()).into_response()
}
