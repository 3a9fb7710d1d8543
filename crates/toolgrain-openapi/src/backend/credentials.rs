//! An API's own credentials.

use std::fmt;

use http::{HeaderName, HeaderValue};
use toolgrain_core::ToolError;

use crate::request::{Draft, style::encode};

/// What one request gets to sign in at its API, from [`Api::credentials`](crate::Api::credentials).
/// It replaces any parameter of the same name.
#[derive(Clone, Default)]
#[must_use]
pub struct ApiCredentials {
    headers: Vec<(String, String)>,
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

    /// Adds a parameter to the query. Where a response repeats its value, as a link to the next page
    /// does, the model is not shown it.
    pub fn query(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.query.push((name.into(), value.into()));
        self
    }

    /// Gives each spelling of the values that are now in the URL.
    pub(super) fn apply(self, draft: &mut Draft) -> Result<Vec<String>, ToolError> {
        for (name, value) in self.headers {
            let invalid =
                || format!("the credentials' header {name:?} has an invalid name or value");
            let mut value = HeaderValue::try_from(value).map_err(|_| invalid())?;
            value.set_sensitive(true);
            draft.headers.insert(HeaderName::try_from(&name).map_err(|_| invalid())?, value);
        }
        let mut secrets = Vec::new();
        for (name, value) in self.query {
            draft.query.set(&name, &value);
            secrets.extend([encode(&value).into_owned(), value]);
        }
        Ok(secrets)
    }
}

impl fmt::Debug for ApiCredentials {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ApiCredentials").finish_non_exhaustive()
    }
}
