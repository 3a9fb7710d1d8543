//! CORS, for clients that run in a browser.

use std::time::Duration;

use http::{
    Method,
    header::{RETRY_AFTER, WWW_AUTHENTICATE},
};
use toolgrain_http::{HttpHandler, SESSION_ID};
use tower_http::cors::{AllowHeaders, AllowOrigin, CorsLayer};

/// A layer that lets pages from the handler's `allowed_origins` call it, and read its challenges
/// and session ids.
///
/// Put it outside the endpoint and any login, since a preflight has no credentials. It allows no
/// cookies, unless you add `allow_credentials`.
///
/// ```
/// use axum::Router;
/// use toolgrain_axum::{HttpHandler, cors, router};
///
/// # let server = toolgrain_core::Server::builder("notes", "1.0.0").build()?;
/// let mcp = HttpHandler::builder(server).allowed_origins(["https://app.example.com"]).build()?;
/// let app: Router = Router::new().nest_service("/mcp", router(mcp.clone()).layer(cors(mcp)));
/// # Ok::<(), toolgrain_core::BoxError>(())
/// ```
pub fn cors(mcp: HttpHandler) -> CorsLayer {
    CorsLayer::new()
        .allow_origin(AllowOrigin::predicate(move |origin, _| mcp.allows_origin(origin)))
        // A client's DELETE must get as far as its 405.
        .allow_methods([Method::POST, Method::GET, Method::DELETE])
        // No list could name every `Mcp-Param-*`.
        .allow_headers(AllowHeaders::mirror_request())
        .expose_headers([WWW_AUTHENTICATE, RETRY_AFTER, SESSION_ID])
        .max_age(Duration::from_secs(600))
}
