//! Errors that clients do not see, on their way to `on_error`.

use std::{
    error::Error,
    fmt::{self, Display, Write as _},
    io::{self, Write as _},
    sync::Arc,
};

use tracing::Level;

use super::error::{ToolError, ToolErrorKind};
use crate::protocol::{BoxError, id::RequestId, panic::catch, with_causes};

/// An error that was hidden from the client. It displays as one line, with its chain of causes.
#[derive(Debug)]
pub struct ErrorReport {
    /// Such as `tool`, `resource`, `authorization` or `transport`.
    area: &'static str,
    name: Option<String>,
    request_id: Option<RequestId>,
    kind: ToolErrorKind,
    cause: BoxError,
}

impl ErrorReport {
    /// The name of the tool or the prompt, or the resource's URI or template, that failed.
    pub fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    /// The id of the request that failed.
    pub fn request_id(&self) -> Option<&RequestId> {
        self.request_id.as_ref()
    }

    /// Whether it was an error, a panic, a timeout or bad output.
    pub fn kind(&self) -> ToolErrorKind {
        self.kind
    }

    /// The error itself.
    pub fn cause(&self) -> &(dyn Error + Send + Sync + 'static) {
        &*self.cause
    }
}

impl Display for ErrorReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.area)?;
        self.name.iter().try_for_each(|name| write!(f, " {name:?}"))?;
        f.write_str(" failed")?;
        self.request_id.iter().try_for_each(|id| write!(f, " (request {id})"))?;
        f.write_str(": ")?;
        // An error often quotes a caller's text, which must not forge lines in a log.
        for letter in with_causes(&self.cause).chars() {
            if letter.is_control() {
                write!(f, "{}", letter.escape_default())
            } else {
                f.write_char(letter)
            }?;
        }
        Ok(())
    }
}

fn log(error: &ErrorReport) {
    trace_or_print(Level::ERROR, error);
}

/// Gives one line, an error or else a warning, to `tracing` if a subscriber takes it, and otherwise
/// to stderr.
pub(crate) fn trace_or_print(level: Level, line: &dyn Display) {
    if level == Level::ERROR && tracing::event_enabled!(Level::ERROR) {
        tracing::error!(error = %line);
    } else if level != Level::ERROR && tracing::event_enabled!(Level::WARN) {
        tracing::warn!("{line}");
    } else {
        // One write keeps the line whole, and `eprintln!` would panic if stderr is closed.
        _ = io::stderr().write_all(format!("{level} toolgrain: {line}\n").as_bytes());
    }
}

/// Warns the program's operator, as `build()` does: through `tracing`, or on stderr if no subscriber
/// takes it.
pub fn warn(line: impl Display) {
    trace_or_print(Level::WARN, &line);
}

/// The way to a server's [`on_error`](crate::ServerBuilder::on_error). Cloning is cheap.
#[derive(Clone)]
pub struct ErrorSink(Arc<dyn Fn(&ErrorReport) + Send + Sync>);

impl ErrorSink {
    pub(crate) fn new(on_error: impl Fn(&ErrorReport) + Send + Sync + 'static) -> Self {
        Self(Arc::new(on_error))
    }

    /// Reports that something failed in `area`, such as `rate limit`.
    pub fn report(&self, area: &'static str, cause: impl Into<BoxError>) {
        self.report_failure(area, None, None, ToolError::from(cause));
    }

    /// Reports the error's hidden cause, if it has one, and gives back what the client may see.
    pub(crate) fn report_failure(
        &self,
        area: &'static str,
        name: Option<&str>,
        id: Option<&RequestId>,
        mut error: ToolError,
    ) -> ToolError {
        if let Some(cause) = error.take_cause() {
            let report = ErrorReport {
                area,
                name: name.map(Into::into),
                request_id: id.cloned(),
                kind: error.kind(),
                cause,
            };
            if catch(|| self.0(&report)).is_err() {
                _ = catch(|| log(&report));
            }
        }
        error
    }
}

impl Default for ErrorSink {
    fn default() -> Self {
        Self::new(log)
    }
}

impl fmt::Debug for ErrorSink {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ErrorSink").finish_non_exhaustive()
    }
}
