//! What a token must claim, and the identity that it gives.

use std::time::{Duration, SystemTime};

use serde_json::{Value, json};
use toolgrain_core::{Identity, TokenVerifier, VerifyError};

use crate::support::*;

async fn verify_for(resource: &str, changes: Value) -> Result<Identity, VerifyError> {
    let signer = Signer::new("k");
    let token = signer.sign(&patched(claims(ISSUER), changes));
    with_keys([signer.jwk()]).verify(&token, resource).await
}

async fn verify(changes: Value) -> Result<Identity, VerifyError> {
    verify_for(RESOURCE, changes).await
}

#[tokio::test]
async fn the_identity_has_the_subject_the_expiry_and_all_claims() {
    let changes = json!({"exp": 32_000_000_000_u64, "org": {"id": 9_007_199_254_740_993_u64}});
    let identity = verify(changes.clone()).await.unwrap();
    assert_eq!(identity.subject(), "alice");
    assert_eq!(identity.client(), None);
    let expiry = SystemTime::UNIX_EPOCH + Duration::from_secs(32_000_000_000);
    assert_eq!(identity.expiry(), Some(expiry));
    assert_eq!(identity.claims::<Value>().unwrap(), patched(claims(ISSUER), changes));
}

#[tokio::test]
async fn scopes_are_read_from_scope_or_scp_as_a_string_or_an_array() {
    for claim in ["scope", "scp"] {
        for value in [json!("read write"), json!(" read  write "), json!(["read", "write"])] {
            assert_eq!(verify(json!({claim: value})).await.unwrap().scopes(), ["read", "write"]);
        }
    }
    assert!(verify(json!({"scope": ""})).await.unwrap().scopes().is_empty());
}

#[tokio::test]
async fn bad_claims_are_refused_with_their_reason() {
    for (changes, reason) in [
        (json!({"iss": null}), "the token has no issuer"),
        (json!({"iss": "https://other.example.com"}), "the token is from another issuer"),
        (json!({"iss": format!("{ISSUER}/")}), "the token is from another issuer"),
        (json!({"iss": [ISSUER]}), "the token is from another issuer"),
        (json!({"aud": null}), "the token has no audience"),
        (json!({"aud": []}), OTHER_AUDIENCE),
        (json!({"aud": true}), OTHER_AUDIENCE),
        (json!({"aud": "https://mcp.example.com"}), OTHER_AUDIENCE),
        (json!({"aud": format!("{RESOURCE}/")}), OTHER_AUDIENCE),
        (json!({"exp": null}), "the token has no expiry"),
        (json!({"exp": now() - 0.5}), "the token has expired"),
        (json!({"exp": "32000000000"}), "the token has a malformed time"),
        (json!({"exp": -1}), "the token has a malformed time"),
        (json!({"exp": 1e300}), "the token has a malformed time"),
        (json!({"exp": u64::MAX / 2 + 4096}), "the token has a malformed time"),
        (json!({"nbf": now() + 300.0}), "the token is not valid yet"),
        (json!({"nbf": "soon"}), "the token has a malformed time"),
        (json!({"typ": "Refresh"}), "the token is not an access token"),
        (json!({"typ": "ID"}), "the token is not an access token"),
        (json!({"cnf": {"jkt": "x"}}), "the token is bound to a key, so it is not a bearer token"),
    ] {
        assert_eq!(refusal(verify(changes.clone()).await), reason, "{changes}");
    }
}

#[tokio::test]
async fn not_before_allows_for_a_clock_that_is_a_little_ahead() {
    verify(json!({"nbf": now() - 300.0})).await.unwrap();
    verify(json!({"nbf": now() + 25.0})).await.unwrap();
}

#[tokio::test]
async fn an_audience_array_is_accepted_if_it_holds_ours() {
    verify(json!({"aud": ["account", RESOURCE]})).await.unwrap();
    assert_eq!(refusal(verify(json!({"aud": ["account", "billing"]})).await), OTHER_AUDIENCE);
}

#[tokio::test]
async fn a_resource_at_the_root_matches_with_or_without_the_final_slash() {
    let spellings = ["https://mcp.example.com", "https://mcp.example.com/"];
    for resource in spellings {
        for audience in spellings {
            verify_for(resource, json!({"aud": audience})).await.unwrap();
        }
        let doubled = verify_for(resource, json!({"aud": "https://mcp.example.com//"})).await;
        assert_eq!(refusal(doubled), OTHER_AUDIENCE);
    }
}

#[tokio::test]
async fn explicit_audiences_take_the_place_of_the_resource() {
    let signer = Signer::new("k");
    let for_url = signer.sign(&claims(ISSUER));
    let for_app = signer.sign(&patched(claims(ISSUER), json!({"aud": "api://notes"})));
    let by_url = with_keys([signer.jwk()]);
    accepted(&by_url, &for_url).await;

    // Neither verifier goes by what the other has cached.
    let by_app = by_url.clone().audiences(["api://other", "api://notes"]);
    accepted(&by_app, &for_app).await;
    assert_eq!(refused(&by_app, &for_url).await, OTHER_AUDIENCE);
    assert_eq!(refused(&by_url, &for_app).await, OTHER_AUDIENCE);

    let by_nothing = by_url.audiences(Vec::<String>::new());
    assert_eq!(refused(&by_nothing, &for_url).await, OTHER_AUDIENCE);
}

#[tokio::test]
async fn a_token_cached_for_one_resource_is_refused_for_another() {
    let signer = Signer::new("k");
    let (verifier, token) = (with_keys([signer.jwk()]), signer.sign(&claims(ISSUER)));
    accepted(&verifier, &token).await;
    let elsewhere = verifier.verify(&token, "https://mcp.example.com/admin").await;
    assert_eq!(refusal(elsewhere), OTHER_AUDIENCE);
}

#[tokio::test]
async fn a_cached_token_ends_at_its_expiry() {
    let signer = Signer::new("k");
    let verifier = with_keys([signer.jwk()]);
    let issue = |exp| signer.sign(&patched(claims(ISSUER), json!({"exp": exp})));
    let token = accepted_then_expired(&verifier, issue).await;
    assert_eq!(refused(&verifier, &token).await, "the token has expired");
}
