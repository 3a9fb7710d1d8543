mod both;
mod provider;
mod signer;

use std::time::{Duration, SystemTime};

pub(crate) use both::Both;
pub(crate) use provider::{INTROSPECT, JWKS, METADATA, Provider, Reply};
use serde_json::{Value, json};
pub(crate) use signer::{Signer, encode, unsigned};
use toolgrain_core::{Identity, TokenVerifier, VerifyError};
use toolgrain_oauth::JwtVerifier;

/// For verifiers with given keys; nothing is fetched from it.
pub(crate) const ISSUER: &str = "https://id.example.com";
pub(crate) const RESOURCE: &str = "https://mcp.example.com/mcp";
pub(crate) const NOT_SIGNED: &str = "the token is not signed by a key of its issuer";
pub(crate) const OTHER_AUDIENCE: &str = "the token is for another audience";
pub(crate) const MINUTE: Duration = Duration::from_secs(60);

pub(crate) fn now() -> f64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs_f64()
}

/// The claims of a good token.
pub(crate) fn claims(issuer: &str) -> Value {
    json!({"iss": issuer, "aud": RESOURCE, "sub": "alice", "exp": now() as u64 + 86_400})
}

/// `object` with the members of `changes`; a `null` takes one out.
pub(crate) fn patched(mut object: Value, changes: Value) -> Value {
    let members = object.as_object_mut().unwrap();
    members.extend(changes.as_object().unwrap().clone());
    members.retain(|_, value| !value.is_null());
    object
}

pub(crate) fn with_keys(jwks: impl IntoIterator<Item = Value>) -> JwtVerifier {
    let set = json!({"keys": Vec::from_iter(jwks)});
    JwtVerifier::new(ISSUER).unwrap().jwks(set.to_string()).unwrap()
}

/// Moves Tokio's clock on. It runs again afterwards: left paused, it would leap to the next
/// timeout whenever a test waits for a socket.
pub(crate) async fn skip(time: Duration) {
    tokio::time::pause();
    tokio::time::advance(time).await;
    tokio::time::resume();
}

pub(crate) async fn accepted(verifier: &impl TokenVerifier, token: &str) -> Identity {
    verifier.verify(token, RESOURCE).await.unwrap()
}

pub(crate) async fn refused(verifier: &impl TokenVerifier, token: &str) -> &'static str {
    refusal(verifier.verify(token, RESOURCE).await)
}

pub(crate) async fn unavailable(verifier: &impl TokenVerifier, token: &str) -> String {
    match verifier.verify(token, RESOURCE).await {
        Err(VerifyError::Unavailable(cause)) => cause.to_string(),
        other => panic!("expected Unavailable, got {other:?}"),
    }
}

#[track_caller]
pub(crate) fn refusal(outcome: Result<Identity, VerifyError>) -> &'static str {
    match outcome {
        Err(VerifyError::Invalid(reason)) => reason,
        other => panic!("expected Invalid, got {other:?}"),
    }
}

#[track_caller]
pub(crate) fn assert_contains(text: &str, part: &str) {
    assert!(text.contains(part), "{text:?} lacks {part:?}");
}

/// A token that has been accepted, and so cached, and has expired since. `issue` is given `exp`.
pub(crate) async fn accepted_then_expired(
    verifier: &impl TokenVerifier,
    issue: impl Fn(f64) -> String,
) -> String {
    // On a busy machine, a short life can end before the first use.
    for life in (0..8).map(|doublings| Duration::from_millis(100 << doublings)) {
        let token = issue(now() + life.as_secs_f64());
        if verifier.verify(&token, RESOURCE).await.is_ok() {
            tokio::time::sleep(life + Duration::from_millis(10)).await;
            return token;
        }
    }
    panic!("no short-lived token was accepted");
}
