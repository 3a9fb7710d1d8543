//! The two verifiers side by side, for the rules that they share.

use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::Value;
use toolgrain_core::{Identity, TokenVerifier};
use toolgrain_oauth::{IntrospectionVerifier, JwtVerifier};

use super::{Provider, RESOURCE, Signer, claims, patched, refusal};

pub(crate) struct Both {
    pub(crate) jwt: JwtVerifier,
    pub(crate) introspection: IntrospectionVerifier,
    pub(crate) resource: &'static str,
    provider: Provider,
    signer: Signer,
    issued: AtomicUsize,
}

impl Both {
    pub(crate) async fn start() -> Self {
        let signer = Signer::new("k");
        let provider = Provider::with_key(&signer).await;
        let (jwt, introspection) = (provider.jwt_verifier(), provider.introspection_verifier());
        Self { jwt, introspection, resource: RESOURCE, provider, signer, issued: 0.into() }
    }

    /// What both verifiers make of a good token with `changes`. They must agree.
    pub(crate) async fn verify(&self, changes: Value) -> Result<Identity, &'static str> {
        let signed = self.signer.sign(&patched(claims(&self.provider.origin), changes.clone()));
        let opaque = self.issued.fetch_add(1, Ordering::Relaxed).to_string();
        self.provider.vouch(changes.clone());

        let [by_jwt, by_introspection] = [
            self.jwt.verify(&signed, self.resource).await,
            self.introspection.verify(&opaque, self.resource).await,
        ]
        .map(|outcome| outcome.map_err(|error| refusal(Err(error))));
        let [first, second] = [&by_jwt, &by_introspection]
            .map(|outcome| outcome.as_ref().map(|caller| (caller.subject(), caller.client())));
        assert_eq!(first, second, "{changes}");
        by_jwt
    }
}
