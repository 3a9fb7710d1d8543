//! A REST API as the tools of a Toolgrain server, with no second copy of its code.
//!
//! An [`Api`] reads an OpenAPI 3.0 or 3.1 document. Each operation that you select becomes a tool,
//! whose call is a request: to your own app [in process](Api::in_process), or to a
//! [remote](Api::remote) one.
//!
//! ```
//! use axum::{Router, extract::Path, routing::get};
//! use toolgrain_core::Server;
//! use toolgrain_openapi::{Api, AppLink};
//!
//! let document = r#"
//! openapi: 3.1.0
//! paths:
//!   /issues/{id}:
//!     get:
//!       operationId: get_issue
//!       tags: [issues]
//!       parameters: [{ name: id, in: path, required: true, schema: { type: integer } }]
//! "#;
//! let rest: Router = Router::new().route("/issues/{id}", get(|Path(id): Path<u32>| async move { id.to_string() }));
//!
//! let app = AppLink::new();
//! let tools = Api::parse(document)?.select(|operation| operation.has_tag("issues")).in_process(app.clone())?;
//! let server = Server::builder("tracker", "1.0.0").group(tools).build()?;
//! // Nest the MCP endpoint and add the app's layers first. A tool's request passes them all.
//! let router = app.connect(rest);
//! # Ok::<(), toolgrain_core::BoxError>(())
//! ```

// From a document to tools, in this order.
mod document;

mod operation;

mod api;

mod schema;

mod plan;

mod tools;

// From a call to its result.
mod exchange;

mod request;

mod backend;

mod reply;

// For both.
mod error;

mod media;

mod text;

pub use axum::body::Body;

pub use crate::{
    api::Api,
    backend::{ApiCredentials, ApiService, AppLink},
    error::ApiError,
    operation::Operation,
    tools::{Served, Skipped, Tools},
};
