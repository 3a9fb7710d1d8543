//! Verifying tokens by asking the provider.

mod endpoint;
mod pending;

use std::{fmt, sync::Arc, time::Duration};

use http::HeaderValue;
use tokio::time::Instant;
use toolgrain_core::{Identity, TokenVerifier, VerifyError};

use self::{endpoint::Endpoint, pending::Pending};
use crate::{
    ConfigError,
    cache::{self, TokenCache},
    claims::{self, Refusal, Rules},
    error::ProviderError,
    provider::{DEFAULT_TIMEOUT, ProviderUrl},
};

/// How long a revoked token can go on working.
const MAX_ANSWER_AGE: Duration = Duration::from_secs(60);

/// Verifies tokens, opaque ones included, by asking their issuer (RFC 7662).
///
/// ```
/// use toolgrain_oauth::IntrospectionVerifier;
/// # let secret = "from the environment";
///
/// let verifier = IntrospectionVerifier::new("https://id.example.com", "notes-server", secret)?;
/// # Ok::<(), toolgrain_oauth::ConfigError>(())
/// ```
///
/// The answer must say that the token is `active`, and have this server in `aud`. Its `iss`, `exp`
/// and `nbf` are checked if it has them.
///
/// An accepted token is remembered for 60 s, or until it expires if that is sooner, so revoking one
/// takes up to that long. A refused token is not remembered. At most 64 questions go to the
/// provider at once, and others wait their turn within the [`timeout`](Self::timeout).
///
/// Clones share what they remember. Changing a setting gives a verifier that starts afresh.
#[derive(Clone)]
pub struct IntrospectionVerifier(Arc<Shared>);

struct Shared {
    settings: Settings,
    endpoint: Endpoint,
    /// Stamped with the time at which the provider was asked.
    verified: TokenCache<Instant>,
    pending: Pending<Verdict>,
}

/// Unlike a [`VerifyError`], this can be cloned for each request that waited.
type Verdict = Result<Result<Identity, Refusal>, ProviderError>;

#[derive(Clone)]
struct Settings {
    rules: Rules,
    authorization: HeaderValue,
    /// `None` stands for discovery.
    endpoint: Option<ProviderUrl>,
    timeout: Duration,
}

impl IntrospectionVerifier {
    /// A verifier for the tokens of `issuer`, whose endpoint it discovers when the first arrives.
    ///
    /// `client_id` and `client_secret` are this server's own credentials at the provider. They are
    /// sent by HTTP Basic authentication (`client_secret_basic`).
    ///
    /// # Errors
    ///
    /// When `issuer` is not an HTTPS or loopback URL, or has credentials, a query or a fragment;
    /// and when the id or the secret is empty.
    pub fn new(
        issuer: impl AsRef<str>,
        client_id: impl AsRef<str>,
        client_secret: impl AsRef<str>,
    ) -> Result<Self, ConfigError> {
        let (issuer, id, secret) = (issuer.as_ref(), client_id.as_ref(), client_secret.as_ref());
        ProviderUrl::parse_issuer(issuer)?;
        Ok(Self::from_settings(Settings {
            rules: Rules::new(issuer),
            authorization: endpoint::basic_authorization(id, secret)?,
            endpoint: None,
            timeout: DEFAULT_TIMEOUT,
        }))
    }

    /// Asks at `url`, with no discovery.
    ///
    /// # Errors
    ///
    /// When `url` is not an HTTPS or loopback URL, or has credentials or a fragment.
    pub fn endpoint(self, url: impl AsRef<str>) -> Result<Self, ConfigError> {
        let url = ProviderUrl::parse("introspection endpoint", url.as_ref())?;
        Ok(self.with(|settings| settings.endpoint = Some(url)))
    }

    /// Accepts tokens for any of `audiences`, compared exactly, in place of the resource URL.
    ///
    /// This is for a provider that puts an application id in `aud`. Each must stand for this server
    /// alone. An empty list refuses every token.
    #[must_use]
    pub fn audiences(self, audiences: impl IntoIterator<Item: Into<String>>) -> Self {
        let audiences = audiences.into_iter().map(Into::into).collect();
        self.with(|settings| settings.rules.audiences = Some(audiences))
    }

    /// Limits the time that discovery, and then each question, may take. The default is 10 s.
    #[must_use]
    pub fn timeout(self, timeout: Duration) -> Self {
        self.with(|settings| settings.timeout = timeout)
    }

    // The cache starts anew: what it holds was accepted under the old settings.
    fn with(self, change: impl FnOnce(&mut Settings)) -> Self {
        let mut settings = self.0.settings.clone();
        change(&mut settings);
        Self::from_settings(settings)
    }

    fn from_settings(settings: Settings) -> Self {
        let endpoint = Endpoint::new(&settings);
        let (verified, pending) = (TokenCache::new(), Pending::new());
        Self(Arc::new(Shared { settings, endpoint, verified, pending }))
    }
}

impl Shared {
    fn remembered(&self, token: &str, resource: &str) -> Option<Identity> {
        let (identity, asked_at) = self.verified.get(token, resource)?;
        (asked_at.elapsed() < MAX_ANSWER_AGE).then_some(identity)
    }

    async fn ask(self: Arc<Self>, key: cache::Key) -> Verdict {
        // Another question about this token may have been answered since the caller looked.
        if let Some(identity) = self.remembered(&key.token, &key.resource) {
            return Ok(Ok(identity));
        }
        let asked_at = Instant::now();
        let Some(claims) = self.endpoint.introspect(&key.token).await? else {
            return Ok(Err("the token is not active"));
        };
        let claim_bytes = cache::footprint(&claims);
        let identity = self.settings.rules.identity(claims, &key.resource);
        if let Ok(identity) = &identity {
            self.verified.insert(key, identity.clone(), claim_bytes, asked_at);
        }
        Ok(identity)
    }
}

impl TokenVerifier for IntrospectionVerifier {
    async fn verify(&self, token: &str, resource: &str) -> Result<Identity, VerifyError> {
        if let Some(identity) = self.0.remembered(token, resource) {
            return Ok(identity);
        }
        claims::check_length(token).map_err(VerifyError::Invalid)?;
        let key = cache::Key::new(token, resource);
        // Boxed, so that a request with a remembered token does not carry room for it.
        let ask = Box::pin(self.0.clone().ask(key.clone()));
        let verdict = self.0.pending.join_or_begin(key, ask).await?;
        verdict?.map_err(VerifyError::Invalid)
    }

    fn issuer(&self) -> Option<&str> {
        Some(&self.0.settings.rules.issuer)
    }
}

impl fmt::Debug for IntrospectionVerifier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Settings { rules, timeout, .. } = &self.0.settings;
        f.debug_struct("IntrospectionVerifier")
            .field("issuer", &rules.issuer)
            .field("audiences", &rules.audiences)
            .field("timeout", timeout)
            .finish_non_exhaustive()
    }
}
