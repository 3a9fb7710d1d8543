//! How a handler fails, and how much of that the client sees.

use std::{
    any::Any,
    convert::Infallible,
    error::Error,
    fmt,
    panic::{AssertUnwindSafe, catch_unwind},
};

use crate::BoxError;

/// A failure of a tool, a resource or a prompt.
///
/// Only the text of [`ToolError::new`] reaches the client. `?` makes one from any other error;
/// the client then gets a fixed text, and the error goes to
/// [`on_error`](crate::ServerBuilder::on_error).
///
/// ```
/// use toolgrain_core::ToolError;
///
/// async fn motto() -> Result<String, ToolError> {
///     let text = std::fs::read_to_string("motto.txt")?; // hidden from the client, reported
///     if text.is_empty() {
///         return Err(ToolError::new("There is no motto yet.")); // shown to the model
///     }
///     Ok(text)
/// }
/// ```
#[derive(Debug)]
pub struct ToolError {
    kind: ToolErrorKind,
    shown: Option<String>,
    hidden: Option<BoxError>,
}

/// What went wrong in a [`ToolError`], for middleware and `on_error` to tell apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ToolErrorKind {
    /// [`ToolError::new`] made it, for the model to read.
    Shown,
    /// The arguments are not valid; the handler did not run.
    InvalidArguments,
    /// Nothing went wrong: the handler stopped to ask a question, and will run again.
    Question,
    /// Any other error, which the client does not see.
    Hidden,
    /// Code panicked.
    Panic,
    /// The call ran out of time.
    Timeout,
    /// The output could not be serialized, or broke its schema.
    BadOutput,
}

impl ToolError {
    /// An error whose `text` the model reads. Say what it can do about it.
    pub fn new(text: impl Into<String>) -> Self {
        Self { kind: ToolErrorKind::Shown, shown: Some(text.into()), hidden: None }
    }

    /// What went wrong.
    pub fn kind(&self) -> ToolErrorKind {
        self.kind
    }

    /// What the client is told. The client of a `read_only` tool, a prompt or a resource is spared
    /// the warning that the call may have had its effect.
    pub fn text(&self) -> &str {
        self.shown.as_deref().unwrap_or(match self.kind {
            ToolErrorKind::Question => "The call is waiting for an answer.",
            ToolErrorKind::Panic => {
                "The call failed unexpectedly. It may already have had its effect: check before you repeat it."
            }
            ToolErrorKind::Timeout => {
                "The call ran past its `timeout`. It may already have had its effect: check before you repeat it."
            }
            ToolErrorKind::BadOutput => {
                "The call ran, but its output was invalid. It may already have had its effect: check before you repeat it."
            }
            _ => "The call failed because of an internal error.",
        })
    }

    /// What the client is told of a call that cannot have had an effect.
    pub(crate) fn read_only_text(&self) -> &str {
        match self.kind {
            ToolErrorKind::Panic => "The call failed unexpectedly.",
            ToolErrorKind::Timeout => "The call ran past its `timeout`.",
            ToolErrorKind::BadOutput => "The call ran, but its output was invalid.",
            _ => self.text(),
        }
    }

    pub(crate) fn invalid_arguments(text: String) -> Self {
        Self { kind: ToolErrorKind::InvalidArguments, shown: Some(text), hidden: None }
    }

    pub(crate) fn question() -> Self {
        Self { kind: ToolErrorKind::Question, shown: None, hidden: None }
    }

    pub(crate) fn hidden(kind: ToolErrorKind, cause: impl Into<BoxError>) -> Self {
        Self { kind, shown: None, hidden: Some(cause.into()) }
    }

    pub(crate) fn panic(payload: &(dyn Any + Send)) -> Self {
        let text = payload
            .downcast_ref::<&str>()
            .copied()
            .or_else(|| payload.downcast_ref::<String>().map(String::as_str));
        Self::hidden(ToolErrorKind::Panic, format!("panicked: {}", text.unwrap_or("no message")))
    }

    pub(crate) fn cause(&self) -> Option<&BoxError> {
        self.hidden.as_ref()
    }

    /// Takes the cause that the client must not see, so that it is reported once.
    pub(crate) fn take_cause(&mut self) -> Option<BoxError> {
        self.hidden.take()
    }
}

/// The text of `error` and of each of its causes.
pub(crate) fn with_causes(error: &BoxError) -> String {
    let first: &dyn Error = &**error;
    let causes = std::iter::successors(Some(first), |cause| (*cause).source());
    causes.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}

/// Runs users' code, with a panic turned into its error.
pub(crate) fn catch<T>(code: impl FnOnce() -> T) -> Result<T, ToolError> {
    catch_unwind(AssertUnwindSafe(code)).map_err(|panic| ToolError::panic(&*panic))
}

impl<E: Into<BoxError>> From<E> for ToolError {
    fn from(cause: E) -> Self {
        Self::hidden(ToolErrorKind::Hidden, cause)
    }
}

/// Shows what the client is told, never the hidden cause.
impl fmt::Display for ToolError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.text())
    }
}

/// Lets a handler return `Result<_, YourError>`, and chooses what the client sees of it.
///
/// ```
/// use toolgrain_core::{IntoToolError, ToolError};
///
/// enum ShopError {
///     SoldOut,
///     Storage(std::io::Error),
/// }
///
/// impl IntoToolError for ShopError {
///     fn into_tool_error(self) -> ToolError {
///         match self {
///             Self::SoldOut => ToolError::new("That item is sold out."),
///             Self::Storage(cause) => cause.into(),
///         }
///     }
/// }
/// ```
#[diagnostic::on_unimplemented(
    message = "a handler cannot fail with `{Self}`",
    label = "this handler's error type",
    note = "return `Result<_, ToolError>`: `?` converts any error, anyhow's too, and hides it from the client",
    note = "or implement `IntoToolError` for your error type to choose what the client sees"
)]
pub trait IntoToolError {
    /// Converts the error.
    fn into_tool_error(self) -> ToolError;
}

impl IntoToolError for ToolError {
    fn into_tool_error(self) -> ToolError {
        self
    }
}

impl IntoToolError for BoxError {
    fn into_tool_error(self) -> ToolError {
        self.into()
    }
}

impl IntoToolError for Infallible {
    fn into_tool_error(self) -> ToolError {
        match self {}
    }
}
