//! Credentials going in, and the proof of their check coming out.

use std::{fmt, sync::Arc};

use http::Extensions;

use super::identity::Identity;

/// What a request offers to [`Server::authorize`](crate::Server::authorize). A `&str` converts
/// into it, as a bearer token.
#[derive(Clone, Copy, Default)]
pub struct Credentials<'a> {
    pub(crate) token: Option<&'a str>,
    pub(crate) extensions: Option<&'a Extensions>,
    pub(crate) verified: Option<&'a VerifiedCaller>,
}

impl<'a> Credentials<'a> {
    /// No credentials: an anonymous caller, who may use what is `public`.
    pub fn none() -> Self {
        Self::default()
    }

    /// The server that verified `caller`, and its forks, take that in place of these credentials.
    #[must_use]
    pub fn or_verified(self, caller: Option<&'a VerifiedCaller>) -> Self {
        Self { verified: caller, ..self }
    }
}

impl<'a> From<&'a str> for Credentials<'a> {
    fn from(token: &'a str) -> Self {
        Self { token: Some(token), ..Self::default() }
    }
}

impl<'a> From<&'a String> for Credentials<'a> {
    fn from(token: &'a String) -> Self {
        token.as_str().into()
    }
}

/// What an application's own login attached, for [`Auth::external`](crate::Auth::external).
impl<'a> From<&'a Extensions> for Credentials<'a> {
    fn from(extensions: &'a Extensions) -> Self {
        Self { extensions: Some(extensions), ..Self::default() }
    }
}

impl fmt::Debug for Credentials<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Credentials").finish_non_exhaustive()
    }
}

/// Proof that one server checked a caller, good for one [`handle`](crate::Server::handle) on it.
#[derive(Debug)]
pub struct AuthScope {
    pub(crate) server_id: u64,
    pub(crate) caller: Caller,
}

impl AuthScope {
    /// The caller, unless anonymous.
    pub fn identity(&self) -> Option<&Identity> {
        self.caller.identity.as_ref()
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Caller {
    pub(crate) identity: Option<Identity>,
    pub(crate) token: Option<BearerToken>,
}

/// A call's caller, as its server verified it. An extractor, which nothing else can make.
///
/// A tool puts it in the extensions of a request that it makes to its own app. `HttpHandler::admit`
/// then needs no token, and the MCP endpoint refuses that request.
#[derive(Clone, Debug)]
pub struct VerifiedCaller {
    /// `None` on a server with no `auth`.
    pub(crate) guard_id: Option<u64>,
    pub(crate) caller: Caller,
}

impl VerifiedCaller {
    /// The caller, unless anonymous.
    pub fn identity(&self) -> Option<&Identity> {
        self.caller.identity.as_ref()
    }

    /// The token that the caller sent, if any.
    pub fn token(&self) -> Option<&BearerToken> {
        self.caller.token.as_ref()
    }
}

/// The caller's own token, for the rare handler that exchanges it. An extractor.
///
/// Do not pass it on to another API: it was issued for this server alone.
#[derive(Clone)]
pub struct BearerToken(pub(crate) Arc<str>);

impl BearerToken {
    /// The token's text.
    pub fn expose(&self) -> &str {
        &self.0
    }
}

impl fmt::Debug for BearerToken {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("BearerToken(..)")
    }
}
