//! Why a document gives no tools.

use std::fmt;

/// Why a document cannot be read, or its tools cannot be made. One operation that cannot be served
/// is no error: it is [skipped](crate::Tools::skipped).
#[derive(Clone, thiserror::Error)]
#[error("{0}")]
pub struct ApiError(String);

impl ApiError {
    pub(crate) fn new(text: impl Into<String>) -> Self {
        Self(text.into())
    }
}

// `main` prints the error that it returns with `Debug`.
impl fmt::Debug for ApiError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
