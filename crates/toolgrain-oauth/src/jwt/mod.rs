//! Verifying signed tokens against the provider's keys.

mod algorithm;
mod keys;
mod source;
mod token;

use std::{fmt, sync::Arc, time::Duration};

use toolgrain_core::{Identity, TokenVerifier, VerifyError};

use self::{
    keys::{KeySet, NO_USABLE_KEY},
    source::{KeyOrigin, KeySource},
};
use crate::{
    ConfigError,
    cache::{self, TokenCache},
    claims::{Rules, claim},
    provider::{DEFAULT_TIMEOUT, ProviderUrl, Version},
};

/// Verifies JWT access tokens against their issuer's public keys.
///
/// ```
/// use toolgrain_oauth::JwtVerifier;
///
/// // This provider puts an application id in `aud`, not the server's URL.
/// let verifier = JwtVerifier::new("https://id.example.com/tenant")?.audiences(["api://notes"]);
/// # Ok::<(), toolgrain_oauth::ConfigError>(())
/// ```
///
/// A token needs `iss`, `aud` and `exp`, and one of RS256, RS384, RS512, PS256, PS384, PS512,
/// ES256, ES384, ES512 and EdDSA (Ed25519). The key decides which of these it can have signed: by
/// its `alg`, or else by its type.
///
/// # Keys
///
/// - A key that the provider withdraws stops working within 5 minutes, for cached tokens too.
/// - A token with an unknown `kid` causes a fetch, so a new key works at once.
/// - Fetches are limited to a burst of 10 and then one every 5 s. While made-up `kid`s keep a
///   verifier at that limit, a new key can take those 5 s to be noticed.
/// - While the provider fails, keys are used for up to an hour after they were fetched.
///
/// Clones share their keys and verified tokens. Changing a setting gives a verifier with its own.
#[derive(Clone)]
pub struct JwtVerifier(Arc<Shared>);

struct Shared {
    settings: Settings,
    keys: KeySource,
    /// Stamped with the number of the key set that vouched for each.
    verified: TokenCache<u64>,
}

#[derive(Clone)]
struct Settings {
    rules: Rules,
    key_origin: KeyOrigin,
    timeout: Duration,
}

impl JwtVerifier {
    /// A verifier for the tokens of `issuer`, whose keys it discovers when the first one arrives.
    ///
    /// Write `issuer` exactly as the tokens' `iss` has it, with or without a final `/`.
    ///
    /// # Errors
    ///
    /// When `issuer` is not an HTTPS or loopback URL, or has credentials, a query or a fragment.
    pub fn new(issuer: impl AsRef<str>) -> Result<Self, ConfigError> {
        ProviderUrl::parse_issuer(issuer.as_ref())?;
        Ok(Self::from_settings(Settings {
            rules: Rules::new(issuer.as_ref()),
            key_origin: KeyOrigin::Discovery,
            timeout: DEFAULT_TIMEOUT,
        }))
    }

    /// Fetches the keys from `url`, with no discovery.
    ///
    /// # Errors
    ///
    /// When `url` is not an HTTPS or loopback URL, or has credentials or a fragment.
    pub fn jwks_url(self, url: impl AsRef<str>) -> Result<Self, ConfigError> {
        let url = ProviderUrl::parse("JWKS URL", url.as_ref())?;
        Ok(self.with(|settings| settings.key_origin = KeyOrigin::Url(url)))
    }

    /// Uses the keys of a JSON Web Key Set, `{"keys": [...]}`, and never fetches any.
    ///
    /// # Errors
    ///
    /// When `json` is not a key set, or has no public key that can check a signature.
    pub fn jwks(self, json: impl AsRef<str>) -> Result<Self, ConfigError> {
        let invalid = |reason| ConfigError::new("key set", reason);
        let document = serde_json::from_str(json.as_ref());
        let document = document.map_err(|_| invalid("it is not a JSON object"))?;
        let keys = KeySet::read(&document).map_err(invalid)?;
        if keys.is_empty() {
            return Err(invalid(NO_USABLE_KEY));
        }
        Ok(self.with(|settings| settings.key_origin = KeyOrigin::Given(Version::new(keys, 1))))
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

    /// Limits the time that fetching the keys may take, discovery included. The default is 10 s.
    #[must_use]
    pub fn timeout(self, timeout: Duration) -> Self {
        self.with(|settings| settings.timeout = timeout)
    }

    // The caches start anew: what they hold was accepted under the old settings.
    fn with(self, change: impl FnOnce(&mut Settings)) -> Self {
        let mut settings = self.0.settings.clone();
        change(&mut settings);
        Self::from_settings(settings)
    }

    fn from_settings(settings: Settings) -> Self {
        let keys = KeySource::new(&settings.key_origin, &settings.rules.issuer, settings.timeout);
        Self(Arc::new(Shared { settings, keys, verified: TokenCache::new() }))
    }
}

impl Shared {
    async fn verify_anew(&self, token: &str, resource: &str) -> Result<Identity, VerifyError> {
        let (signature, claims) = token::parse(token).map_err(VerifyError::Invalid)?;
        claim(&claims, "iss").ok_or(VerifyError::Invalid("the token has no issuer"))?;
        claim(&claims, "exp").ok_or(VerifyError::Invalid("the token has no expiry"))?;
        let claim_bytes = cache::footprint(&claims);

        // The claims come first, so that a foreign or expired token never causes a fetch.
        let identity = self.settings.rules.identity(claims, resource);
        let identity = identity.map_err(VerifyError::Invalid)?;
        let Some(version) = self.keys.verify(&signature).await? else {
            return Err(VerifyError::Invalid("the token is not signed by a key of its issuer"));
        };

        let key = cache::Key::new(token, resource);
        self.verified.insert(key, identity.clone(), claim_bytes, version);
        Ok(identity)
    }
}

impl TokenVerifier for JwtVerifier {
    async fn verify(&self, token: &str, resource: &str) -> Result<Identity, VerifyError> {
        if let Some((identity, version)) = self.0.verified.get(token, resource)
            && version == self.0.keys.version().await?
        {
            return Ok(identity);
        }
        self.0.verify_anew(token, resource).await
    }

    fn issuer(&self) -> Option<&str> {
        Some(&self.0.settings.rules.issuer)
    }
}

impl fmt::Debug for JwtVerifier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Settings { rules, timeout, .. } = &self.0.settings;
        f.debug_struct("JwtVerifier")
            .field("issuer", &rules.issuer)
            .field("audiences", &rules.audiences)
            .field("timeout", timeout)
            .finish_non_exhaustive()
    }
}
