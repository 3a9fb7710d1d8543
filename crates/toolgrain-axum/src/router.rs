//! The routers that an axum app nests or merges.

use std::convert::Infallible;

use axum::{
    Router,
    body::Body,
    extract::{NestedPath, OriginalUri, Request},
    response::Response,
    routing::any,
};
use toolgrain_http::{HttpHandler, METADATA_PATH};
use tower::service_fn;

/// The endpoint and its metadata, served wherever the router is nested.
///
/// It is made of real routes, so the app's `route_layer` guards it. With `nest_service` it also
/// serves its path with a final slash; with `nest`, axum answers that with 404.
///
/// ```
/// use axum::Router;
/// use toolgrain_axum::{HttpHandler, router};
///
/// # let server = toolgrain_core::Server::builder("notes", "1.0.0").build()?;
/// let mcp = HttpHandler::builder(server).build()?;
/// let app: Router = Router::new().nest_service("/api/mcp", router(mcp));
/// # Ok::<(), toolgrain_core::BoxError>(())
/// ```
pub fn router<S: Clone + Send + Sync + 'static>(mcp: HttpHandler) -> Router<S> {
    let has_metadata = mcp.metadata_path().is_some();
    // A service and not a handler, which a nested router would make into one for each request.
    let service = service_fn(move |request| respond_nested(mcp.clone(), request));
    let router = Router::new().route_service("/", service.clone());
    if has_metadata { router.route_service(METADATA_PATH, service) } else { router }
}

async fn respond_nested(mcp: HttpHandler, mut request: Request) -> Result<Response, Infallible> {
    if let Some(OriginalUri(uri)) = request.extensions().get().cloned() {
        *request.uri_mut() = uri;
    }
    let prefix = request.extensions().get::<NestedPath>().cloned();
    let prefix = prefix.as_ref().map_or("", NestedPath::as_str);
    Ok(mcp.handle_nested(request, prefix).await.map(Body::new))
}

/// The authorization metadata at its standard place, under `/.well-known`. Merge it into the app's
/// root, for clients that look there and not in the challenge.
///
/// It is empty if the server has no metadata. Leave it out when the resource and [`router`] are both
/// at the root: that router has the path already, and axum panics at a second route for it.
pub fn metadata_router<S: Clone + Send + Sync + 'static>(mcp: HttpHandler) -> Router<S> {
    let Some(path) = mcp.metadata_path().map(as_route) else { return Router::new() };
    let route =
        any(move |request: Request| async move { mcp.handle(request).await.map(Body::new) });
    Router::new().route(&format!("{path}/"), route.clone()).route(&path, route)
}

/// axum panics at a segment that starts with `:` or `*`. A capture stands for it, and the handler
/// compares the whole path.
fn as_route(path: &str) -> String {
    let segments = path.split('/').enumerate().map(|(index, segment)| {
        if segment.starts_with([':', '*']) { format!("{{segment{index}}}") } else { segment.into() }
    });
    segments.collect::<Vec<_>>().join("/")
}
