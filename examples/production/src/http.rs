//! The HTTP app: the endpoint inside tower-http's layers, and a health route beside it.

use axum::{
    Router,
    extract::Request,
    http::header::{AUTHORIZATION, COOKIE},
    routing::get,
};
use toolgrain_axum::{HttpHandler, HttpListener};
use tower::ServiceBuilder;
use tower_http::{
    ServiceBuilderExt,
    request_id::{MakeRequestUuid, RequestId},
    trace::{DefaultOnResponse, TraceLayer},
};
use tracing::{Level, Span};

use crate::{audit, config::Config};

pub fn configure(listener: HttpListener, config: Config) -> HttpListener {
    listener.router(app).configure(|mcp| {
        let mcp = mcp.allowed_origins(config.origins).sessions();
        match config.public_host {
            Some(host) => mcp.allowed_hosts([host]),
            None => mcp,
        }
    })
}

fn app(mcp: HttpHandler) -> Router {
    let trace = TraceLayer::new_for_http()
        .make_span_with(request_span)
        .on_response(DefaultOnResponse::new().level(Level::INFO));
    // Outermost first. Compression leaves event streams alone, so progress is not held back.
    let layers = ServiceBuilder::new()
        .sensitive_request_headers([AUTHORIZATION, COOKIE].into())
        .set_x_request_id(MakeRequestUuid)
        .propagate_x_request_id()
        .layer(trace)
        .compression()
        .layer(toolgrain_axum::cors(mcp.clone()));

    Router::new()
        .nest_service("/mcp", toolgrain_axum::router(mcp.clone()))
        .merge(toolgrain_axum::metadata_router(mcp))
        .layer(layers)
        // After the layers, so that probes stay out of logs and traces.
        .route("/health", get(|| async { "ok" }))
}

/// tower-http's own span records the query, where a careless client puts its token.
fn request_span(request: &Request) -> Span {
    let id = request.extensions().get::<RequestId>();
    tracing::info_span!(
        // So that the audit log has request ids at any log level.
        target: audit::TARGET,
        "http.request",
        otel.kind = "server",
        http.request.method = %request.method(),
        url.path = request.uri().path(),
        request_id = id.and_then(|id| id.header_value().to_str().ok()),
    )
}
