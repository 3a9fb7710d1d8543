//! An API's own credentials.

use std::fmt;

use http::{HeaderName, HeaderValue};
use toolgrain_core::ToolError;

use super::Secrets;
use crate::request::Draft;

/// What one request gets to sign in at its API, from [`Api::credentials`](crate::Api::credentials).
/// It replaces any parameter of the same name. Where a response repeats a value, as a link to the next
/// page or an error may, neither the model nor the log is shown it.
#[derive(Clone, Default)]
#[must_use]
pub struct ApiCredentials {
    headers: Vec<(String, String)>,
    plain_headers: Vec<(String, String)>,
    query: Vec<(String, String)>,
}

impl ApiCredentials {
    /// None at all.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds `Authorization: Bearer` with `token`.
    pub fn bearer(self, token: &str) -> Self {
        self.header("authorization", format!("Bearer {token}"))
    }

    /// Adds `Authorization: Basic` for this user.
    pub fn basic(self, user: &str, password: &str) -> Self {
        let encoded = base64_simd::STANDARD.encode_to_string(format!("{user}:{password}"));
        self.header("authorization", format!("Basic {encoded}"))
    }

    /// Adds a header.
    pub fn header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    /// Adds a parameter to the query.
    pub fn query(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.query.push((name.into(), value.into()));
        self
    }

    /// Adds a header that is no secret, such as the caller's account.
    pub fn plain_header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.plain_headers.push((name.into(), value.into()));
        self
    }

    pub(super) fn apply(self, draft: &mut Draft, secrets: &mut Secrets) -> Result<(), ToolError> {
        self.headers.iter().chain(&self.query).for_each(|(_, value)| secrets.add(value));
        for (name, value) in self.plain_headers.into_iter().chain(self.headers) {
            let invalid =
                || format!("the credentials' header {name:?} has an invalid name or value");
            let mut value = HeaderValue::from_bytes(value.as_bytes()).map_err(|_| invalid())?;
            value.set_sensitive(true);
            draft.headers.insert(HeaderName::try_from(&name).map_err(|_| invalid())?, value);
        }
        self.query.iter().for_each(|(name, value)| draft.query.set(name, value));
        Ok(())
    }
}

impl fmt::Debug for ApiCredentials {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ApiCredentials").finish_non_exhaustive()
    }
}
