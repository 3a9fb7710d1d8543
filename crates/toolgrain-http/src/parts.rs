//! The extractor for the HTTP request.

use std::{fmt, ops::Deref, sync::Arc};

use http::request::Parts;
use toolgrain_core::{Context, FromContext, ToolError};

/// The method, URI and headers of the HTTP request that carries the call. An extractor.
///
/// The request's extensions are not in here: take them as `Extension<T>`. Nor is a bearer token that
/// the server checked: take `BearerToken`. On other transports it fails the call, and
/// `Option<HttpParts>` is `None`.
///
/// ```
/// use toolgrain_http::HttpParts;
///
/// async fn language(request: HttpParts) -> String {
///     let header = request.headers.get("accept-language");
///     header.and_then(|value| value.to_str().ok()).unwrap_or("en").to_owned()
/// }
/// # toolgrain_core::Tool::new("language", language);
/// ```
#[derive(Clone)]
pub struct HttpParts(pub(crate) Arc<Parts>);

impl Deref for HttpParts {
    type Target = Parts;

    fn deref(&self) -> &Parts {
        &self.0
    }
}

impl FromContext for HttpParts {
    async fn from_context(context: &Context) -> Result<Self, ToolError> {
        let parts = context.extensions().get::<Self>().cloned();
        parts.ok_or_else(|| ToolError::new("This works only over HTTP."))
    }
}

// Headers and the query are left out: they may hold credentials.
impl fmt::Debug for HttpParts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("HttpParts")
            .field("method", &self.method)
            .field("path", &self.uri.path())
            .finish_non_exhaustive()
    }
}
