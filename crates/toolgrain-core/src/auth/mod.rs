//! Authorization: who is calling, and what they may use.

pub(crate) mod access;
pub(crate) mod guard;
pub(crate) mod identity;
pub(crate) mod protection;
pub(crate) mod scope;
pub(crate) mod url;
pub(crate) mod verifier;

use std::{
    fmt,
    sync::atomic::{AtomicU64, Ordering},
};

use futures_util::future::BoxFuture;
use http::Extensions;

use guard::Guard;
use identity::Identity;
use protection::Protection;
use url::SafeUrl;
use verifier::{TokenVerifier, VerifyError};

#[doc = include_str!("../docs/auth.md")]
#[must_use]
pub struct Auth(Guard);

type FindIdentity = dyn Fn(&Extensions) -> Option<Identity> + Send + Sync;

enum Source {
    Bearer(Box<dyn BoxVerifier>),
    External(Box<FindIdentity>),
}

trait BoxVerifier: Send + Sync {
    fn verify<'a>(
        &'a self,
        token: &'a str,
        resource: &'a str,
    ) -> BoxFuture<'a, Result<Identity, VerifyError>>;
}

impl<V: TokenVerifier> BoxVerifier for V {
    fn verify<'a>(
        &'a self,
        token: &'a str,
        resource: &'a str,
    ) -> BoxFuture<'a, Result<Identity, VerifyError>> {
        Box::pin(TokenVerifier::verify(self, token, resource))
    }
}

impl Auth {
    /// Takes bearer tokens, checked by `verifier`.
    ///
    /// `resource` is the endpoint's public URL, HTTPS unless it is loopback. It is the tokens'
    /// audience, and the one source of the metadata document and the challenge.
    pub fn new(resource: impl Into<String>, verifier: impl TokenVerifier) -> Self {
        let issuers = verifier.issuer().map(str::to_owned).into_iter().collect();
        Self::from_source(Some(resource.into()), issuers, Source::Bearer(Box::new(verifier)))
    }

    /// Takes the identity from what the application's own login attached to the request.
    ///
    /// `None` is refused, and no metadata is published.
    pub fn external(
        find: impl Fn(&Extensions) -> Option<Identity> + Send + Sync + 'static,
    ) -> Self {
        Self::from_source(None, Vec::new(), Source::External(Box::new(find)))
    }

    fn from_source(
        resource: Option<String>,
        authorization_servers: Vec<String>,
        source: Source,
    ) -> Self {
        let protection = Protection {
            resource,
            authorization_servers,
            required_scopes: Vec::new(),
            advertised_scopes: Vec::new(),
        };
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let id = NEXT_ID.fetch_add(1, Ordering::Relaxed);
        Self(Guard { id, source, protection, implications: Vec::new() })
    }

    /// Adds scopes that every signed-in caller must hold.
    pub fn required_scopes(mut self, scopes: impl IntoIterator<Item: Into<String>>) -> Self {
        self.0.protection.required_scopes.extend(scopes.into_iter().map(Into::into));
        self
    }

    /// Adds scopes that clients are told to ask for, and that a caller need not hold.
    ///
    /// They are named in the metadata and in each 401 and 403 challenge. Use this for a tool's
    /// scope that users should grant at their first sign-in, or for `offline_access` where clients
    /// get no refresh token without it. The specification advises against naming that one, and
    /// leaves it to clients to add.
    pub fn advertised_scopes(mut self, scopes: impl IntoIterator<Item: Into<String>>) -> Self {
        self.0.protection.advertised_scopes.extend(scopes.into_iter().map(Into::into));
        self
    }

    /// Says that whoever holds `scope` also holds `implied`, and whatever those imply.
    pub fn scope_implies(
        mut self,
        scope: impl Into<String>,
        implied: impl IntoIterator<Item: Into<String>>,
    ) -> Self {
        self.0.implications.push((scope.into(), implied.into_iter().map(Into::into).collect()));
        self
    }

    /// Sets the authorization servers that the metadata names, in place of the verifier's issuer.
    pub fn authorization_servers(mut self, issuers: impl IntoIterator<Item: Into<String>>) -> Self {
        self.0.protection.authorization_servers = issuers.into_iter().map(Into::into).collect();
        self
    }

    pub(crate) fn build(self, mistakes: &mut Vec<String>) -> Guard {
        let Protection { resource, authorization_servers, required_scopes, advertised_scopes } =
            &self.0.protection;
        for url in resource.iter().chain(authorization_servers) {
            if let Err(why) = SafeUrl::parse_identifier(url) {
                mistakes.push(format!(
                    "auth: {url:?} must be an HTTPS URL, or HTTP on loopback: {why}"
                ));
            }
        }
        let is_own_login = self.0.protection.is_own_login();
        if is_own_login && !authorization_servers.is_empty() {
            mistakes.push("auth: `Auth::external` publishes no metadata, so it takes no `authorization_servers`".into());
        }
        if is_own_login && !advertised_scopes.is_empty() {
            mistakes.push(
                "auth: `Auth::external` sends no challenge, so it takes no `advertised_scopes`"
                    .into(),
            );
        }
        for scopes in [required_scopes, advertised_scopes] {
            mistakes
                .extend(access::invalid_scopes(scopes).map(|mistake| format!("auth: {mistake}")));
        }
        self.0
    }
}

impl fmt::Debug for Auth {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Auth").field(&self.0.protection).finish()
    }
}
