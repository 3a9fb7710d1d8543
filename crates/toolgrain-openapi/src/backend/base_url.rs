//! What comes before an operation's path.

use http::Uri;

use crate::{ApiError, document::server::base_path};

pub(crate) struct BaseUrl {
    /// The scheme and the host. It is empty in process.
    origin: String,
    path: String,
}

impl BaseUrl {
    pub(crate) fn in_process(path: &str) -> Self {
        Self { origin: String::new(), path: path.to_owned() }
    }

    // No error quotes the URL, which may hold a key.
    pub(crate) fn remote(url: &str) -> Result<Self, ApiError> {
        let wrong = |why| ApiError::new(format!("the API's base URL {why}"));
        let uri: Uri = url.trim().parse().map_err(|_| wrong("is no URL"))?;
        let (Some(scheme @ ("http" | "https")), Some(authority)) =
            (uri.scheme_str(), uri.authority())
        else {
            return Err(wrong("must begin with http:// or https://"));
        };
        if authority.as_str().contains('@') || url.contains(['?', '#']) {
            return Err(wrong(
                "cannot have a user name, a query or a fragment: send a key as a header, or by `credentials`",
            ));
        }
        Ok(Self { origin: format!("{scheme}://{authority}"), path: base_path(uri.path()) })
    }

    pub(super) fn is_in_process(&self) -> bool {
        self.origin.is_empty()
    }

    /// This stands for the document's `main` base path. An operation may have one of its `own`.
    pub(crate) fn prefix(&self, main: &str, own: Option<&str>) -> String {
        match own.filter(|own| *own != main) {
            None => [&*self.origin, &self.path].concat(),
            Some(own) => {
                [&self.origin, self.path.strip_suffix(main).unwrap_or_default(), own].concat()
            }
        }
    }
}
