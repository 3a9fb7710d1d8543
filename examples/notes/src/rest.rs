//! The app's own REST routes. Their doc comments and attributes make its OpenAPI document, and so its tools.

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
use utoipa::OpenApi;

use crate::{
    DELETE_SCOPE, Store,
    note::{Error, Found, NewNote, Note, NoteId, Search},
    store::Notebook,
};

#[derive(OpenApi)]
#[openapi(paths(search_notes, add_note, read_note, delete_note))]
pub struct Document;

pub fn routes(store: Store, notifier: Notifier, mcp: HttpHandler) -> Router {
    Router::new()
        .route("/notes", get(search_notes).post(add_note))
        .route("/notes/{id}", get(read_note).delete(delete_note))
        .route_layer(RequestBodyDeadlineLayer::new(Duration::from_secs(30)))
        .route_layer(from_fn_with_state((store, notifier, mcp), guard))
        .route("/openapi.json", get(Json(Document::openapi())))
}

/// Holds a request to the MCP endpoint's hosts, origins and tokens, and attaches the caller's notebook.
/// A tool's request passes here too, and a scope that it lacks makes its client step up.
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

/// Find notes, newest first.
///
/// With no arguments, it lists the latest.
#[utoipa::path(get, path = "/notes", params(Search), responses((status = OK, body = Found)))]
async fn search_notes(
    Extension(notebook): Extension<Notebook>,
    Query(search): Query<Search>,
) -> Result<Json<Found>, Error> {
    search.check()?;
    notebook.search(search).await.map(Json)
}

/// Add a note.
#[utoipa::path(post, path = "/notes", responses((status = CREATED, body = Note)))]
async fn add_note(
    Extension(notebook): Extension<Notebook>,
    Json(note): Json<NewNote>,
) -> Result<(StatusCode, Json<Note>), Error> {
    note.check()?;
    Ok((StatusCode::CREATED, Json(notebook.add(note).await?)))
}

/// Read one note.
#[utoipa::path(get, path = "/notes/{id}", params(NoteId), responses((status = OK, body = Note)))]
async fn read_note(
    Extension(notebook): Extension<Notebook>,
    Path(NoteId { id }): Path<NoteId>,
) -> Result<Json<Note>, Error> {
    notebook.get(id).await?.map(Json).ok_or(Error::NotFound(id))
}

/// Delete one note.
#[utoipa::path(delete, path = "/notes/{id}", params(NoteId), responses((status = NO_CONTENT)))]
async fn delete_note(
    Extension(notebook): Extension<Notebook>,
    Path(NoteId { id }): Path<NoteId>,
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
