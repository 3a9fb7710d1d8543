//! Turning a bearer token into an identity.

use std::sync::Arc;

use super::identity::Identity;
use crate::protocol::BoxError;

/// Decides who a bearer token stands for.
///
/// `toolgrain-oauth` has verifiers for JWTs and for introspection; [`verifier_fn`] makes one from a
/// function.
pub trait TokenVerifier: Send + Sync + 'static {
    /// Checks `token`, and that it was issued for `resource`, the server's own URL.
    ///
    /// The server checks the identity's expiry and scopes afterwards.
    fn verify(
        &self,
        token: &str,
        resource: &str,
    ) -> impl Future<Output = Result<Identity, VerifyError>> + Send;

    /// The authorization server that issues the tokens, which the resource metadata names.
    fn issuer(&self) -> Option<&str> {
        None
    }
}

impl<V: TokenVerifier> TokenVerifier for Arc<V> {
    fn verify(
        &self,
        token: &str,
        resource: &str,
    ) -> impl Future<Output = Result<Identity, VerifyError>> + Send {
        V::verify(self, token, resource)
    }

    fn issuer(&self) -> Option<&str> {
        V::issuer(self)
    }
}

/// Why a [`TokenVerifier`] gave no identity.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum VerifyError {
    /// The token is malformed, expired, unknown or meant for another server: 401.
    ///
    /// The client is shown the reason. It is a constant so that it cannot hold the token.
    #[error("{0}")]
    Invalid(&'static str),
    /// The token is good, but its holder may not use this server: 403.
    #[error("access is denied")]
    Denied,
    /// The verifier cannot decide, say because the provider is down: 503, and `on_error` is told.
    #[error("the token could not be verified: {0}")]
    Unavailable(BoxError),
}

/// Makes a [`TokenVerifier`] from an async function of the token, which is enough for API keys.
///
/// ```
/// use toolgrain_core::{Identity, VerifyError, verifier_fn};
/// # async fn owner_of(_: &str) -> Option<String> { None }
///
/// let verifier = verifier_fn(|key: String| async move {
///     let owner = owner_of(&key).await.ok_or(VerifyError::Invalid("unknown API key"))?;
///     Ok(Identity::new(owner))
/// });
/// ```
pub fn verifier_fn<F, Fut>(verify: F) -> impl TokenVerifier
where
    F: Fn(String) -> Fut + Send + Sync + 'static,
    Fut: Future<Output = Result<Identity, VerifyError>> + Send,
{
    FnVerifier(verify)
}

struct FnVerifier<F>(F);

impl<F, Fut> TokenVerifier for FnVerifier<F>
where
    F: Fn(String) -> Fut + Send + Sync + 'static,
    Fut: Future<Output = Result<Identity, VerifyError>> + Send,
{
    async fn verify(&self, token: &str, _resource: &str) -> Result<Identity, VerifyError> {
        (self.0)(token.to_owned()).await
    }
}
