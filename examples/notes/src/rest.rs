//! The app's own REST routes.

use std::time::Duration;

use axum::{
    Extension, Json, Router,
    extract::{Path, Query, Request, State},
    http::{Method, StatusCode},
    middleware::{Next, from_fn_with_state},
    response::{IntoResponse, Response},
    routing::get,
};
use toolgrain_axum::HttpHandler;
use toolgrain_core::Notifier;
use tower_http::timeout::RequestBodyDeadlineLayer;

use crate::{
    DELETE_SCOPE, Store,
    note::{Error, Found, NewNote, Note, Search},
    store::Notebook,
};

pub fn routes(store: Store, notifier: Notifier, mcp: HttpHandler) -> Router {
    Router::new()
        .route("/notes", get(search).post(add))
        .route("/notes/{id}", get(read).delete(delete))
        .route_layer(RequestBodyDeadlineLayer::new(Duration::from_secs(30)))
        .route_layer(from_fn_with_state((store, notifier, mcp), guard))
}

/// Holds a request to the MCP endpoint's hosts, origins and tokens, and attaches the caller's notebook.
async fn guard(
    State((store, notifier, mcp)): State<(Store, Notifier, HttpHandler)>,
    request: Request,
    next: Next,
) -> Response {
    let (mut request, body) = request.into_parts();
    let scopes: &[_] = if request.method == Method::DELETE { &[DELETE_SCOPE] } else { &[] };
    match mcp.admit(&request, scopes).await {
        Ok(caller) => {
            request.extensions.insert(store.notebook(caller.as_ref(), notifier));
            next.run(Request::from_parts(request, body)).await
        }
        Err(refusal) => refusal.into_response(),
    }
}

async fn search(
    Extension(notebook): Extension<Notebook>,
    Query(search): Query<Search>,
) -> Result<Json<Found>, Error> {
    search.check()?;
    notebook.search(search).await.map(Json)
}

async fn add(
    Extension(notebook): Extension<Notebook>,
    Json(note): Json<NewNote>,
) -> Result<(StatusCode, Json<Note>), Error> {
    note.check()?;
    Ok((StatusCode::CREATED, Json(notebook.add(note).await?)))
}

async fn read(
    Extension(notebook): Extension<Notebook>,
    Path(id): Path<i64>,
) -> Result<Json<Note>, Error> {
    notebook.get(id).await?.map(Json).ok_or(Error::NotFound(id))
}

async fn delete(
    Extension(notebook): Extension<Notebook>,
    Path(id): Path<i64>,
) -> Result<StatusCode, Error> {
    notebook.delete(id).await?;
    Ok(StatusCode::NO_CONTENT)
}

impl IntoResponse for Error {
    fn into_response(self) -> Response {
        match self {
            Self::Invalid(text) => (StatusCode::UNPROCESSABLE_ENTITY, text).into_response(),
            Self::NotFound(_) => (StatusCode::NOT_FOUND, self.to_string()).into_response(),
            Self::Database(_) => {
                tracing::error!(error = %self);
                StatusCode::INTERNAL_SERVER_ERROR.into_response()
            }
        }
    }
}
