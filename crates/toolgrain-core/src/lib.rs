//! Typed, validated and authorized tools, resources and prompts for
//! [Model Context Protocol](https://modelcontextprotocol.io) servers.
//!
//! This crate defines a [`Server`] and answers its messages, in five revisions of the protocol. It
//! does no I/O: `toolgrain-axum` serves it over HTTP, and `toolgrain-stdio` over stdio.
//!
//! ```
//! use schemars::JsonSchema;
//! use serde::Deserialize;
//! use toolgrain_core::{Args, Server, Tool};
//!
//! #[derive(Deserialize, JsonSchema)]
//! struct Greet {
//!     /// Who to greet.
//!     name: String,
//! }
//!
//! async fn greet(Args(input): Args<Greet>) -> String {
//!     format!("Hello, {}!", input.name)
//! }
//!
//! let server = Server::builder("hello", "1.0.0")
//!     .tool(Tool::new("greet", greet).description("Greet someone by name."))
//!     .build()?;
//! # Ok::<(), toolgrain_core::BuildError>(())
//! ```
//!
//! | To | See |
//! |---|---|
//! | Define things | [`Tool`], [`Resource`], [`Prompt`], [`Group`], [`ServerBuilder`] |
//! | Write a handler | [`Args`], [`State`], [`Extension`], [`Context`], [`IntoReply`], [`ToolError`] |
//! | Ask the user | [`ask`] |
//! | Protect the server | [`Auth`], [`Identity`], [`TokenVerifier`] |
//! | Wrap calls | [`middleware`] |
//! | Write an adapter | [`Server::handle`], [`Message`], [`HandleOptions`], [`Lifecycle`] |
//!
//! # Features
//!
//! - `testing`: the `testing` module, an in-process client.
//! - `opentelemetry`: spans continue the trace in `_meta.traceparent`, and the global meter
//!   provider gets `mcp.server.operation.duration`.

pub mod ask;
mod auth;
mod catalog;
mod completion;
mod handler;
mod prompt;
mod protocol;
mod resource;
mod schema;
mod server;
pub mod store;
#[cfg(feature = "testing")]
pub mod testing;
mod tool;

pub use bytes::Bytes;
pub use http::Extensions;
pub use tokio_util::sync::CancellationToken;

pub use crate::{
    ask::peer::{Peer, PeerRequest},
    auth::{
        Auth, Protection,
        error::AuthError,
        identity::Identity,
        scope::{AuthScope, BearerToken, Credentials},
        verifier::{TokenVerifier, VerifyError, verifier_fn},
    },
    catalog::{compiler::BuildError, group::Group, page::Page},
    completion::Partial,
    handler::{
        Handler,
        context::Context,
        error::{IntoToolError, ToolError, ToolErrorKind},
        extract::{Args, Extension, FromContext, Requirements, State},
        progress::Progress,
        reply::{IntoReply, Structured},
    },
    prompt::Prompt,
    protocol::{
        content::{Content, PromptMessage, ResourceContents, ResourceLink, Role},
        error::{ErrorCode, ProtocolError},
        handshake::{ClientInfo, Handshake},
        id::RequestId,
        listing::{CacheHint, Icon},
        message::{Message, MessageKind},
        parse_error::ParseError,
        response::Response,
        revision::Revision,
    },
    resource::Resource,
    schema::mirror::ParamHeaders,
    server::{
        Server, builder::ServerBuilder, changes::ListChanges, lifecycle::Lifecycle, limits::Limits,
        memory::Reservation, options::HandleOptions, report::ErrorReport,
    },
    tool::{
        Tool, ToolAnnotations,
        call::ToolCall,
        middleware,
        output::ToolOutput,
        service::{ToolLayer, ToolResult, ToolService},
    },
};

/// Any error.
pub type BoxError = Box<dyn std::error::Error + Send + Sync>;
