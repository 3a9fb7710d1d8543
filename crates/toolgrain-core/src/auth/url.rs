//! URLs that are safe to take keys from, and to send tokens to.

use std::net::IpAddr;

use http::Uri;

/// An HTTPS URL, or an HTTP one on loopback, with no user and no fragment.
#[derive(Clone, Debug)]
pub struct SafeUrl(Uri);

impl SafeUrl {
    /// Checks `text`.
    ///
    /// # Errors
    ///
    /// Says what the URL must be.
    pub fn parse(text: &str) -> Result<Self, &'static str> {
        let uri = text.parse::<Uri>().ok();
        let uri = uri.filter(|uri| uri.scheme().is_some() && uri.host() != Some(""));
        let url = Self(uri.ok_or("it must be an absolute URL")?);
        let authority = url.0.authority().map_or("", |authority| authority.as_str());
        if authority.contains('@') {
            return Err("it must not hold a user name or password");
        }
        // `Uri` takes any text for a port, and a request would go to the default one.
        if Some(authority) != url.0.host() && url.0.port().is_none() {
            return Err("its port must be a number up to 65535");
        }
        if text.contains('#') {
            return Err("it must not have a fragment");
        }
        match url.0.scheme_str() {
            Some("https") => Ok(url),
            Some("http") if url.is_loopback() => Ok(url),
            _ => Err("it must be HTTPS unless its host is loopback"),
        }
    }

    /// Checks the URL that identifies an issuer or a resource, which also has no query.
    ///
    /// # Errors
    ///
    /// As [`parse`](Self::parse).
    pub fn parse_identifier(text: &str) -> Result<Self, &'static str> {
        let url = Self::parse(text)?;
        if url.0.query().is_some() {
            return Err("it must not have a query");
        }
        // It stands between quotes in a challenge, and its path becomes a route.
        if !text.is_ascii() || text.contains(['"', '\\', '{', '}']) {
            return Err("it must be ASCII, with no quote, backslash or brace");
        }
        Ok(url)
    }

    /// The URL.
    pub fn uri(&self) -> &Uri {
        &self.0
    }

    /// Whether its host is this machine.
    pub fn is_loopback(&self) -> bool {
        let host = self.0.host().unwrap_or_default().trim_matches(['[', ']']);
        host.eq_ignore_ascii_case("localhost")
            || host.parse().is_ok_and(|address: IpAddr| address.is_loopback())
    }
}
