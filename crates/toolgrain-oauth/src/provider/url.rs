//! The provider's URLs, as settings and in error texts.

use std::fmt;

use http::Uri;
use toolgrain_core::adapter::SafeUrl;

use crate::ConfigError;

/// An HTTPS URL, or an HTTP one on loopback.
#[derive(Clone)]
pub(crate) struct ProviderUrl(SafeUrl);

impl ProviderUrl {
    /// `setting` names the URL in the error.
    pub(crate) fn parse(setting: &'static str, text: &str) -> Result<Self, ConfigError> {
        SafeUrl::parse(text).map(Self).map_err(|reason| ConfigError::new(setting, reason))
    }

    pub(crate) fn parse_issuer(text: &str) -> Result<Self, ConfigError> {
        SafeUrl::parse_identifier(text)
            .map(Self)
            .map_err(|reason| ConfigError::new("issuer", reason))
    }

    pub(crate) fn uri(&self) -> &Uri {
        self.0.uri()
    }

    pub(crate) fn is_https(&self) -> bool {
        self.uri().scheme_str() == Some("https")
    }

    pub(crate) fn is_loopback(&self) -> bool {
        self.0.is_loopback()
    }

    pub(crate) fn origin(&self) -> String {
        let authority = self.uri().authority().map_or("", |authority| authority.as_str());
        format!("{}://{authority}", self.uri().scheme_str().unwrap_or_default())
    }
}

// The query is left out: it may hold an API key.
impl fmt::Display for ProviderUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.origin(), self.uri().path())
    }
}
