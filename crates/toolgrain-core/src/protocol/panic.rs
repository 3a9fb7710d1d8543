//! Running code that is not ours, so that its panic costs one request and not the server.

use std::{
    any::Any,
    panic::{AssertUnwindSafe, catch_unwind},
};

use futures_util::FutureExt;

/// A panic that was caught, with its message.
#[derive(Debug, thiserror::Error)]
#[error("panicked: {0}")]
pub struct Panic(String);

impl Panic {
    fn of(payload: Box<dyn Any + Send>) -> Self {
        let formatted = payload.downcast_ref::<String>().map(String::as_str);
        Self(formatted.or(payload.downcast_ref().copied()).unwrap_or("no message").to_owned())
    }
}

/// Runs `code`.
///
/// # Errors
///
/// When it panics.
pub fn catch<T>(code: impl FnOnce() -> T) -> Result<T, Panic> {
    catch_unwind(AssertUnwindSafe(code)).map_err(Panic::of)
}

/// Awaits `work`, with a panic turned into its error.
pub fn caught<T, E: From<Panic>>(
    work: impl Future<Output = Result<T, E>>,
) -> impl Future<Output = Result<T, E>> {
    AssertUnwindSafe(work).catch_unwind().map(|result| result.map_err(Panic::of)?)
}
