//! The MCP server.

mod reading;
mod writing;

use toolgrain_core::{
    Auth, BuildError, Context, FromContext, IntoToolError, Notifier, Requirements, Server, State,
    ToolError,
};

use crate::{DELETE_SCOPE, NOTES_SCOPE, Store, note::Error, store::Notebook};

/// The server. With `auth`, each user has notes of their own.
pub fn server(store: Store, auth: Option<Auth>) -> Result<Server, BuildError> {
    let server = Server::builder("notes", "1.0.0")
        .instructions("The user's own notes. Search before you add one, to avoid duplicates.")
        .state(store)
        .group(reading::group())
        .group(writing::adding());

    match auth {
        Some(auth) => server
            .auth(auth.required_scopes([NOTES_SCOPE]))
            .group(writing::deleting().required_scopes([DELETE_SCOPE])),
        None => server.group(writing::deleting()),
    }
    .build()
}

/// Lets a handler take the caller's notebook as a parameter.
impl FromContext for Notebook {
    async fn from_context(context: &Context) -> Result<Self, ToolError> {
        let State(store) = State::<Store>::from_context(context).await?;
        Ok(store.notebook(context.identity(), Notifier::from_context(context).await?))
    }

    fn declare(requirements: &mut Requirements) {
        State::<Store>::declare(requirements);
    }
}

impl IntoToolError for Error {
    fn into_tool_error(self) -> ToolError {
        match self {
            Self::Invalid(_) | Self::NotFound(_) => ToolError::new(self.to_string()),
            // The client gets a fixed text, and the cause is logged.
            Self::Database(_) => self.into(),
        }
    }
}
