//! How a handler fails, and how much of that the client sees.

use std::{convert::Infallible, fmt};

use super::ask::NoAnswer;
use crate::protocol::{
    BoxError,
    error::{ErrorCode, ProtocolError},
    panic::Panic,
};

#[doc = include_str!("../docs/tool_error.md")]
#[derive(Debug)]
pub struct ToolError {
    kind: ToolErrorKind,
    shown: Option<String>,
    hidden: Option<BoxError>,
    refusal: Option<ProtocolError>,
}

/// What went wrong in a [`ToolError`], for middleware and `on_error` to tell apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ToolErrorKind {
    /// [`ToolError::new`] made it, for the model to read.
    Shown,
    /// The arguments are not valid; the handler did not run.
    InvalidArguments,
    /// It was made from an [`Unanswered`](crate::ask::Unanswered) question. That ends the handler's run, and middleware gets
    /// an output that [needs input](crate::ToolOutput::needs_input) in its place.
    Question,
    /// Any other error, which the client does not see.
    Hidden,
    /// Code panicked.
    Panic,
    /// The call ran out of time.
    Timeout,
    /// The output could not be serialized, or broke its schema.
    BadOutput,
    /// [`ToolError::refusal`] made it.
    Refused,
}

impl ToolError {
    /// An error whose `text` the model reads. Say what it can do about it.
    pub fn new(text: impl Into<String>) -> Self {
        Self { kind: ToolErrorKind::Shown, shown: Some(text.into()), hidden: None, refusal: None }
    }

    /// An error that shows the model the text of `error`, but none of its causes.
    ///
    /// ```
    /// use toolgrain_core::ToolError;
    ///
    /// fn port(text: &str) -> Result<u16, ToolError> {
    ///     text.parse().map_err(ToolError::show)
    /// }
    ///
    /// assert_eq!(port("").unwrap_err().text(), "cannot parse integer from empty string");
    /// ```
    pub fn show(error: impl fmt::Display) -> Self {
        Self::new(error.to_string())
    }

    /// Adds a cause that goes to `on_error`, and that the client does not see.
    #[must_use]
    pub fn caused_by(self, cause: impl Into<BoxError>) -> Self {
        Self { kind: ToolErrorKind::Hidden, hidden: Some(cause.into()), ..self }
    }

    /// Answers with this JSON-RPC error, even from a tool. Hosts seldom show the model one, so this is
    /// for plugins whose protocol asks for a code.
    pub fn refusal(error: ProtocolError) -> Self {
        Self { kind: ToolErrorKind::Refused, shown: None, hidden: None, refusal: Some(error) }
    }

    /// What went wrong.
    pub fn kind(&self) -> ToolErrorKind {
        self.kind
    }

    /// What the client is told. The client of a `read_only` tool, a prompt or a resource is spared
    /// the warning that the call may have had its effect.
    pub fn text(&self) -> &str {
        let refusal = self.refusal.as_ref().map(ProtocolError::message);
        self.shown.as_deref().or(refusal).unwrap_or(match self.kind {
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

    /// The text that was chosen for the client, to change. A hidden error has none.
    pub fn text_mut(&mut self) -> Option<&mut String> {
        self.shown.as_mut()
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
        Self { kind: ToolErrorKind::InvalidArguments, ..Self::new(text) }
    }

    pub(crate) fn hidden(kind: ToolErrorKind, cause: impl Into<BoxError>) -> Self {
        Self { kind, shown: None, hidden: Some(cause.into()), refusal: None }
    }

    pub(crate) fn bad_output(cause: impl Into<BoxError>) -> Self {
        Self::hidden(ToolErrorKind::BadOutput, cause)
    }

    /// The JSON-RPC error, if this is a [`refusal`](Self::refusal).
    pub(crate) fn as_refusal(&self) -> Option<&ProtocolError> {
        self.refusal.as_ref()
    }

    /// This as a JSON-RPC error with `text`, for the methods whose results cannot hold a failure.
    /// An error that the handler chose to show gets the code `shown`.
    pub(crate) fn to_protocol(&self, shown: ErrorCode, text: &str) -> ProtocolError {
        let code = match self.kind {
            ToolErrorKind::InvalidArguments => ErrorCode::INVALID_PARAMS,
            ToolErrorKind::Shown => shown,
            _ => ErrorCode::INTERNAL_ERROR,
        };
        self.refusal.clone().unwrap_or_else(|| ProtocolError::new(code, text))
    }

    /// Whether it stands for a question that this client cannot be asked.
    pub(super) fn is_unsupported_question(&self) -> bool {
        self.hidden.as_deref().and_then(|cause| NoAnswer::behind(cause)) == Some(NoAnswer::Ever)
    }

    /// Takes the cause that the client must not see, so that it is reported once.
    pub(crate) fn take_cause(&mut self) -> Option<BoxError> {
        self.hidden.take()
    }
}

impl<E: Into<BoxError>> From<E> for ToolError {
    fn from(cause: E) -> Self {
        let cause = cause.into();
        let kind = if cause.is::<Panic>() {
            ToolErrorKind::Panic
        } else if NoAnswer::behind(&*cause).is_some() {
            ToolErrorKind::Question
        } else {
            ToolErrorKind::Hidden
        };
        Self::hidden(kind, cause)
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
