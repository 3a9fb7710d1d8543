//! The `Origin` check, which keeps other sites' pages from calling the server.

use http::{HeaderMap, HeaderValue, StatusCode, header::ORIGIN, uri::Scheme};

use super::host::{Host, loggable};
use crate::refusal::Refusal;

pub(crate) struct AllowedOrigins(pub(crate) Vec<String>);

impl AllowedOrigins {
    pub(crate) fn allow(&self, origin: &HeaderValue) -> bool {
        self.0.iter().any(|allowed| allowed.as_bytes().eq_ignore_ascii_case(origin.as_bytes()))
    }

    pub(crate) fn check(&self, headers: &HeaderMap) -> Result<(), Refusal> {
        let Some(origin) = headers.get_all(ORIGIN).iter().find(|origin| !self.allow(origin)) else {
            return Ok(());
        };
        let origin = loggable(origin.as_bytes());
        tracing::warn!(?origin, "refused a request whose origin is not in `allowed_origins`");
        let text = "The request's origin is not one of the server's `allowed_origins`.";
        Err(Refusal::invalid(StatusCode::FORBIDDEN, text))
    }
}

/// The origin as a browser writes it: with no default port, and no final slash.
pub(crate) fn as_browsers_send(entry: &str) -> Option<String> {
    let (scheme, host) = entry.strip_suffix('/').unwrap_or(entry).split_once("://")?;
    let scheme = scheme.to_ascii_lowercase();
    if scheme.is_empty() || scheme.parse::<Scheme>().is_err() {
        return None;
    }
    let host = Host::parse(host.as_bytes())?;
    Some(match (scheme.as_str(), host.port()) {
        (_, None) | ("http", Some(80)) | ("https", Some(443)) => {
            format!("{scheme}://{}", host.name())
        }
        (_, Some(port)) => format!("{scheme}://{}:{port}", host.name()),
    })
}
