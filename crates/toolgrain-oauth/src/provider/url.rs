//! URLs that are safe to take keys from and to send tokens to.

use std::{fmt, net::IpAddr};

use http::Uri;

use crate::ConfigError;

/// An HTTPS URL, or an HTTP one on loopback.
#[derive(Clone)]
pub(crate) struct ProviderUrl(Uri);

impl ProviderUrl {
    /// `setting` names the URL in the error.
    pub(crate) fn parse(setting: &'static str, text: &str) -> Result<Self, ConfigError> {
        let invalid = |reason| ConfigError::new(setting, reason);
        let uri = text.parse::<Uri>().ok();
        let uri = uri.filter(|uri| uri.scheme().is_some() && uri.host() != Some(""));
        let url = Self(uri.ok_or(invalid("it must be an absolute URL"))?);

        if url.authority().contains('@') {
            return Err(invalid("it must not hold a user name or password"));
        }
        // `Uri` takes any text for a port, and the request would go to the default one.
        if url.authority() != url.host() && url.0.port().is_none() {
            return Err(invalid("its port must be a number up to 65535"));
        }
        if text.contains('#') {
            return Err(invalid("it must not have a fragment"));
        }
        match url.scheme() {
            "https" => Ok(url),
            "http" if url.is_loopback() => Ok(url),
            _ => Err(invalid("it must be HTTPS unless its host is loopback")),
        }
    }

    pub(crate) fn parse_issuer(text: &str) -> Result<Self, ConfigError> {
        let url = Self::parse("issuer", text)?;
        match url.0.query() {
            Some(_) => Err(ConfigError::new("issuer", "it must not have a query")),
            None => Ok(url),
        }
    }

    pub(crate) fn uri(&self) -> &Uri {
        &self.0
    }

    pub(crate) fn is_https(&self) -> bool {
        self.scheme() == "https"
    }

    pub(crate) fn is_loopback(&self) -> bool {
        let host = self.host().trim_matches(['[', ']']);
        host.eq_ignore_ascii_case("localhost")
            || host.parse().is_ok_and(|address: IpAddr| address.is_loopback())
    }

    pub(crate) fn origin(&self) -> String {
        format!("{}://{}", self.scheme(), self.authority())
    }

    fn scheme(&self) -> &str {
        self.0.scheme_str().unwrap_or_default()
    }

    fn authority(&self) -> &str {
        self.0.authority().map_or("", |authority| authority.as_str())
    }

    fn host(&self) -> &str {
        self.0.host().unwrap_or_default()
    }
}

// The query is left out: it may hold an API key.
impl fmt::Display for ProviderUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.origin(), self.0.path())
    }
}
