//! Verifying tokens by asking the provider.

mod endpoint;
mod pending;
mod queue;

use std::{fmt, sync::Arc, time::Duration};

use http::HeaderValue;
use tokio::time::Instant;
use toolgrain_core::{Identity, TokenVerifier, VerifyError};

use self::{endpoint::Introspector, pending::Pending, queue::Queue};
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
/// The answer must say that the token is `active`, have a `sub`, and have this server in `aud`. Its
/// `iss`, `exp` and `nbf` are checked if it has them.
///
/// An accepted token is remembered for 60 s, or until it expires if that is sooner, so revoking one
/// takes up to that long. A refused token is not remembered.
///
/// At most 64 questions about unknown tokens go to the provider at once. Other requests wait their
/// turn, and one that is dropped leaves the queue. Tokens that were accepted before have a queue and
/// 64 questions of their own, so made-up tokens do not delay users who are signed in.
///
/// Clones share what they remember. Changing a setting gives a verifier that starts afresh.
#[derive(Clone)]
pub struct IntrospectionVerifier(Arc<Shared>);

struct Shared {
    settings: Settings,
    endpoint: Introspector,
    /// Stamped with the time at which the provider was asked.
    verified: TokenCache<Instant>,
    pending: Pending<Verdict>,
    unknown_tokens: Queue,
    /// For tokens that were accepted before, so that made-up ones cannot crowd them out.
    known_tokens: Queue,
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

    /// Accepts tokens for any of `audiences`, in place of the resource URL.
    ///
    /// This is for a provider that puts an application id in `aud`. Each must stand for this server
    /// alone. An empty list refuses every token.
    #[must_use]
    pub fn audiences(self, audiences: impl IntoIterator<Item: Into<String>>) -> Self {
        let audiences = audiences.into_iter().map(Into::into).collect();
        self.with(|settings| settings.rules.audiences = Some(audiences))
    }

    /// Accepts a token with no `aud` if it was issued to one of `clients`.
    ///
    /// This is for a provider that leaves the audience out, as Amazon Cognito does. Each client must
    /// get tokens for this server alone. A token that has an `aud` is still held to it.
    #[must_use]
    pub fn clients_without_audience(self, clients: impl IntoIterator<Item: Into<String>>) -> Self {
        let clients = clients.into_iter().map(Into::into).collect();
        self.with(|settings| settings.rules.clients_without_audience = clients)
    }

    /// Accepts a token with no `sub` if it was issued to one of `clients`. Its subject is
    /// `toolgrain-machine:` followed by the client's id, which no user's subject can be.
    ///
    /// List only clients that act for themselves. The users of a listed client would all be one
    /// caller if their tokens had no `sub`.
    #[must_use]
    pub fn machine_clients(self, clients: impl IntoIterator<Item: Into<String>>) -> Self {
        let clients = clients.into_iter().map(Into::into).collect();
        self.with(|settings| settings.rules.machine_clients = clients)
    }

    /// Limits each of the wait for a turn, discovery and the question. The default is 10 s.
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
        Self(Arc::new(Shared {
            endpoint: Introspector::new(&settings),
            settings,
            verified: TokenCache::new(),
            pending: Pending::new(),
            unknown_tokens: Queue::new(),
            known_tokens: Queue::new(),
        }))
    }
}

impl Shared {
    fn remembered(&self, token: &str, resource: &str) -> Option<Identity> {
        let (identity, asked_at) = self.verified.get(token, resource)?;
        (asked_at.elapsed() < MAX_ANSWER_AGE).then_some(identity)
    }

    async fn ask_in_turn(self: Arc<Self>, token: &str, resource: &str) -> Verdict {
        let is_known = self.verified.get(token, resource).is_some();
        let queue = if is_known { &self.known_tokens } else { &self.unknown_tokens };
        let _waiting = queue.room.enter(token)?;

        let key = || cache::Key::new(token, resource);
        let asked = self.pending.join(&key());
        if let Some(answer) = asked {
            return answer.wait().await?;
        }
        // The request itself waits for the turn, so a sender that leaves takes its question along.
        let turn = queue.turn(self.settings.timeout).await?;
        let ask = self.clone().ask(key());
        // Once asked, the question keeps the turn to its end: the provider is working on it.
        let answer = self.pending.join_or_begin(key(), async move {
            let _turn = turn;
            ask.await
        });
        answer.wait().await?
    }

    async fn ask(self: Arc<Self>, key: cache::Key) -> Verdict {
        // Another question about this token may have been answered since the caller looked.
        if let Some(identity) = self.remembered(&key.token, &key.resource) {
            return Ok(Ok(identity));
        }
        let asked_at = Instant::now();
        let Some(claims) = self.endpoint.introspect(&key.token).await? else {
            // A revoked token loses its place among the known ones.
            self.verified.remove(&key);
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
        // Boxed, so that a request with a remembered token does not carry room for it.
        Box::pin(self.0.clone().ask_in_turn(token, resource)).await?.map_err(VerifyError::Invalid)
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
            .field("clients_without_audience", &rules.clients_without_audience)
            .field("machine_clients", &rules.machine_clients)
            .field("timeout", timeout)
            .finish_non_exhaustive()
    }
}
