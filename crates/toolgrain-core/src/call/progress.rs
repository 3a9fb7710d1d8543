//! A report of progress.

/// How far a call has come. See [`Context::progress`](crate::Context::progress).
#[derive(Clone, Debug, PartialEq, serde::Deserialize)]
#[must_use]
#[non_exhaustive]
pub struct Progress {
    /// The work done so far, in any unit.
    #[serde(rename = "progress")]
    pub done: f64,
    /// All of the work, if that is known.
    pub total: Option<f64>,
    /// What is going on, for people.
    pub message: Option<String>,
}

impl Progress {
    /// This much work is done.
    pub fn new(done: f64) -> Self {
        Self { done, total: None, message: None }
    }

    /// Sets how much work there is in all.
    pub fn total(mut self, total: f64) -> Self {
        self.total = Some(total);
        self
    }

    /// Sets what is going on.
    pub fn message(mut self, message: impl Into<String>) -> Self {
        self.message = Some(message.into());
        self
    }
}
