//! Settings that are refused when the verifier is made. Nothing here has a runtime, or does I/O.

use serde_json::json;
use toolgrain_core::TokenVerifier;
use toolgrain_oauth::{IntrospectionVerifier, JwtVerifier};

use crate::support::*;

#[test]
fn https_and_loopback_issuers_are_kept_exactly() {
    for issuer in [
        "https://id.example.com",
        "https://ID.example.com:443/tenant/",
        "http://localhost:8080",
        "http://127.0.0.1:8080/realms/a",
        "http://[::1]:8080",
        "http://[::1]",
    ] {
        assert_eq!(JwtVerifier::new(issuer).unwrap().issuer(), Some(issuer));
        assert_eq!(IntrospectionVerifier::new(issuer, "a", "b").unwrap().issuer(), Some(issuer));
    }
}

#[test]
fn every_url_setting_refuses_an_unsafe_url() {
    const NOT_HTTPS: &str = "it must be HTTPS unless its host is loopback";
    let jwt = JwtVerifier::new(ISSUER).unwrap();
    let introspection = IntrospectionVerifier::new(ISSUER, "a", "b").unwrap();
    for (url, reason) in [
        ("", "it must be an absolute URL"),
        ("id.example.com", "it must be an absolute URL"),
        ("/keys", "it must be an absolute URL"),
        ("https://", "it must be an absolute URL"),
        ("https://id.example.com\n", "it must be an absolute URL"),
        ("http://id.example.com", NOT_HTTPS),
        ("http://localhost.example.com", NOT_HTTPS),
        ("http://127.0.0.1.example.com", NOT_HTTPS),
        ("ftp://localhost", NOT_HTTPS),
        ("http://localhost@id.example.com", "it must not hold a user name or password"),
        ("https://id.example.com:99999", "its port must be a number up to 65535"),
        ("https://id.example.com/#a", "it must not have a fragment"),
    ] {
        for (setting, error) in [
            ("issuer", JwtVerifier::new(url).unwrap_err()),
            ("issuer", IntrospectionVerifier::new(url, "a", "b").unwrap_err()),
            ("JWKS URL", jwt.clone().jwks_url(url).unwrap_err()),
            ("introspection endpoint", introspection.clone().endpoint(url).unwrap_err()),
        ] {
            assert_eq!(error.to_string(), format!("invalid {setting}: {reason}"), "{url}");
        }
    }
}

#[test]
fn only_an_issuer_cannot_have_a_query() {
    let url = "https://id.example.com/keys?appid=1";
    let error = JwtVerifier::new(url).unwrap_err();
    assert_eq!(error.to_string(), "invalid issuer: it must not have a query");
    JwtVerifier::new(ISSUER).unwrap().jwks_url(url).unwrap();
}

#[test]
fn given_keys_must_hold_one_that_can_be_used() {
    let set = |key| json!({"keys": [key]}).to_string();
    let weak = json!({"kty": "RSA", "n": encode([0xff; 128]), "e": "AQAB"});
    let off_curve =
        json!({"kty": "EC", "crv": "P-256", "x": encode([1; 32]), "y": encode([1; 32])});
    for (json, reason) in [
        ("-----BEGIN PUBLIC KEY-----".to_owned(), "it is not a JSON object"),
        (Signer::new("k").jwk().to_string(), "it has no `keys` array"),
        (set(json!({"kty": "oct", "k": "c2VjcmV0"})), "it has no signing key"),
        (set(json!({"kty": "RSA", "n": "", "e": ""})), "it has no signing key"),
        (set(weak), "it has no signing key"),
        (set(off_curve), "it has no signing key"),
    ] {
        let error = JwtVerifier::new(ISSUER).unwrap().jwks(json).unwrap_err();
        assert_contains(&error.to_string(), &format!("invalid key set: {reason}"));
    }
}

#[test]
fn empty_credentials_are_refused() {
    let error = |id, secret| IntrospectionVerifier::new(ISSUER, id, secret).unwrap_err();
    assert_eq!(error("", "secret").to_string(), "invalid client id: it is empty");
    assert_eq!(error("notes", "").to_string(), "invalid client secret: it is empty");
}
