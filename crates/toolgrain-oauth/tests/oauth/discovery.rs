//! Finding the provider's endpoints from its issuer.

use serde_json::json;
use toolgrain_core::TokenVerifier;
use toolgrain_oauth::{IntrospectionVerifier, JwtVerifier};

use crate::support::*;

const OPENID: &str = "/.well-known/openid-configuration";

#[tokio::test]
async fn an_issuer_is_found_and_kept_exactly_whatever_its_path() {
    let signer = Signer::new("k");
    for (issuer_path, location) in [
        ("", METADATA),
        ("", OPENID),
        ("/", METADATA),
        ("/", OPENID),
        ("/realms/a", "/.well-known/oauth-authorization-server/realms/a"),
        ("/realms/a", "/.well-known/openid-configuration/realms/a"),
        ("/realms/a", "/realms/a/.well-known/openid-configuration"),
        ("/realms/a/", "/.well-known/oauth-authorization-server/realms/a"),
        ("/realms/a/", "/realms/a/.well-known/openid-configuration"),
    ] {
        let provider = Provider::with_key(&signer).await;
        let issuer = provider.url(issuer_path);
        provider.remove(METADATA);
        provider.set(location, Reply::Json(provider.metadata(&issuer)));
        provider.vouch(json!({"iss": issuer}));

        let jwt = JwtVerifier::new(&issuer).unwrap();
        assert_eq!(jwt.issuer(), Some(issuer.as_str()));
        accepted(&jwt, &signer.sign(&claims(&issuer))).await;

        let introspection = IntrospectionVerifier::new(&issuer, "notes", "secret").unwrap();
        assert_eq!(introspection.issuer(), Some(issuer.as_str()));
        accepted(&introspection, "opaque").await;
    }
}

#[tokio::test]
async fn metadata_for_another_issuer_is_not_used() {
    let signer = Signer::new("k");
    let provider = Provider::with_key(&signer).await;
    provider.set(METADATA, Reply::Json(provider.metadata(&provider.url("/"))));

    let error = unavailable(&provider.jwt_verifier(), &provider.token(&signer)).await;
    assert_contains(&error, &format!(r#"is for the issuer "{0}/", not "{0}""#, provider.origin));
    assert_eq!(provider.hits(JWKS), 0);
}

#[tokio::test]
async fn a_document_that_is_of_no_use_does_not_hide_the_next() {
    let signer = Signer::new("k");
    let provider = Provider::with_key(&signer).await;
    provider.set(OPENID, Reply::Json(provider.metadata(&provider.origin)));
    for useless in [
        Reply::Text(200, "<!doctype html>".into()),
        Reply::Redirect(provider.url("/login")),
        Reply::Json(json!({"issuer": provider.origin})),
    ] {
        provider.set(METADATA, useless);
        accepted(&provider.jwt_verifier(), &provider.token(&signer)).await;
    }
}

#[tokio::test]
async fn a_discovered_url_is_checked_as_a_given_one_is() {
    let provider = Provider::start().await;
    let with_password = provider.url(INTROSPECT).replace("://", "://user:password@");
    let metadata = json!({"issuer": provider.origin, "introspection_endpoint": with_password});
    provider.set(METADATA, Reply::Json(metadata));

    let error = unavailable(&provider.introspection_verifier(), "opaque").await;
    assert_contains(&error, "invalid introspection_endpoint: it must not hold a user name");
    assert_eq!(provider.hits(INTROSPECT), 0);
}

#[tokio::test]
async fn given_urls_need_no_discovery() {
    let signer = Signer::new("k");
    let provider = Provider::with_key(&signer).await;
    provider.vouch(json!({}));

    let jwt = provider.jwt_verifier().jwks_url(provider.url(JWKS)).unwrap();
    accepted(&jwt, &provider.token(&signer)).await;
    let introspection = provider.introspection_verifier().endpoint(provider.url(INTROSPECT));
    accepted(&introspection.unwrap(), "opaque").await;
    assert_eq!(provider.hits(METADATA), 0);
}

#[tokio::test]
async fn keys_that_have_moved_are_discovered_again() {
    let (old, new) = (Signer::new("old"), Signer::new("new"));
    let provider = Provider::with_key(&old).await;
    let verifier = provider.jwt_verifier();
    accepted(&verifier, &provider.token(&old)).await;

    provider.remove(JWKS);
    provider.set("/moved", Reply::Json(json!({"keys": [new.jwk()]})));
    let metadata = json!({"issuer": provider.origin, "jwks_uri": provider.url("/moved")});
    provider.set(METADATA, Reply::Json(metadata));
    assert_contains(&unavailable(&verifier, &provider.token(&new)).await, "404");
    accepted(&verifier, &provider.token(&new)).await;
}
