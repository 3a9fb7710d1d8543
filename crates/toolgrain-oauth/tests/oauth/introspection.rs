//! Asking the provider about a token.

use std::{pin::pin, time::Duration};

use futures_util::{FutureExt, future::join_all};
use serde_json::{Value, json};
use toolgrain_core::TokenVerifier;
use toolgrain_oauth::IntrospectionVerifier;

use crate::support::*;

async fn vouching(changes: Value) -> (Provider, IntrospectionVerifier) {
    let provider = Provider::start().await;
    provider.vouch(changes);
    let verifier = provider.introspection_verifier();
    (provider, verifier)
}

#[tokio::test]
async fn an_active_token_gives_its_identity() {
    let answer = json!({"client_id": "app", "scope": "read write", "token_type": "Bearer", "n": 1});
    let (_provider, verifier) = vouching(answer).await;
    let identity = accepted(&verifier, "opaque").await;
    assert_eq!((identity.subject(), identity.client()), ("alice", Some("app")));
    assert_eq!(identity.scopes(), ["read", "write"]);
    assert!(identity.expiry().is_some());
    assert_eq!(identity.claims::<Value>().unwrap()["n"], 1);
}

#[tokio::test]
async fn the_issuer_and_the_expiry_are_optional() {
    let (_provider, verifier) = vouching(json!({"iss": null, "exp": null})).await;
    let identity = accepted(&verifier, "opaque").await;
    assert_eq!((identity.subject(), identity.expiry()), ("alice", None));
}

#[tokio::test]
async fn the_token_and_the_credentials_are_sent_as_text() {
    let (provider, _) = vouching(json!({})).await;
    let verifier = IntrospectionVerifier::new(&provider.origin, "a:b", "c d+é\r\n~").unwrap();
    let token = "a+b/c=&token=other%20";
    accepted(&verifier, token).await;

    let request = &provider.requests(INTROSPECT)[0];
    let form: Vec<_> = form_urlencoded::parse(&request.body).collect();
    assert_eq!(json!(form), json!([["token", token], ["token_type_hint", "access_token"]]));
    assert_eq!(request.headers["content-type"], "application/x-www-form-urlencoded");
    let credentials = base64_simd::STANDARD.encode_to_string("a%3Ab:c%20d%2B%C3%A9%0D%0A~");
    assert_eq!(request.headers["authorization"], format!("Basic {credentials}"));
}

#[tokio::test]
async fn bad_answers_are_refused_with_their_reason_and_not_remembered() {
    let (provider, verifier) = vouching(json!({})).await;
    for (changes, reason) in [
        (json!({"active": false}), "the token is not active"),
        (json!({"aud": null}), "the token has no audience"),
        (json!({"aud": ["https://other.example.com"]}), OTHER_AUDIENCE),
        (json!({"iss": ISSUER}), "the token is from another issuer"),
        (json!({"exp": 1}), "the token has expired"),
        (json!({"nbf": now() + 300.0}), "the token is not valid yet"),
        (json!({"token_type": "refresh_token"}), "the token is not an access token"),
        (
            json!({"token_type": "Bearer", "token_use": "refresh_token"}),
            "the token is not an access token",
        ),
        (json!({"typ": "Refresh"}), "the token is not an access token"),
        (json!({"typ": "Offline"}), "the token is not an access token"),
        (json!({"cnf": {"jkt": "x"}}), "the token is bound to a key, so it is not a bearer token"),
    ] {
        provider.vouch(changes.clone());
        assert_eq!(refused(&verifier, "opaque").await, reason, "{changes}");
    }
    provider.vouch(json!({}));
    accepted(&verifier, "opaque").await;
}

#[tokio::test]
async fn an_empty_or_huge_token_is_not_sent() {
    let (provider, verifier) = vouching(json!({})).await;
    assert_eq!(refused(&verifier, "").await, "the token is empty");
    assert_eq!(refused(&verifier, &"a".repeat(40_000)).await, "the token is longer than 32 KiB");
    assert_eq!(provider.hits(INTROSPECT), 0);
}

#[tokio::test]
async fn our_own_wrong_credentials_are_not_blamed_on_the_token() {
    let (provider, verifier) = vouching(json!({})).await;
    provider.set(INTROSPECT, Reply::Text(401, r#"{"error":"invalid_client"}"#.into()));
    assert_contains(&unavailable(&verifier, "opaque").await, "401 Unauthorized");
}

#[tokio::test]
async fn explicit_audiences_take_the_place_of_the_resource() {
    let (_provider, by_url) = vouching(json!({"aud": "api://notes"})).await;
    accepted(&by_url.clone().audiences(["api://notes"]), "opaque").await;
    assert_eq!(refused(&by_url, "opaque").await, OTHER_AUDIENCE);
}

#[tokio::test]
async fn an_answer_for_one_resource_does_not_serve_another() {
    let (_provider, verifier) = vouching(json!({})).await;
    let elsewhere = || verifier.verify("opaque", "https://mcp.example.com/admin");
    let (_, meanwhile) = tokio::join!(accepted(&verifier, "opaque"), elsewhere());
    assert_eq!(refusal(meanwhile), OTHER_AUDIENCE);
    assert_eq!(refusal(elsewhere().await), OTHER_AUDIENCE);
}

#[tokio::test]
async fn an_answer_is_remembered_for_a_minute_however_often_it_is_used() {
    let (provider, verifier) = vouching(json!({})).await;
    accepted(&verifier, "opaque").await;
    provider.vouch(json!({"active": false}));

    skip(Duration::from_secs(30)).await;
    accepted(&verifier.clone(), "opaque").await;
    assert_eq!(provider.hits(INTROSPECT), 1);
    skip(Duration::from_secs(30)).await;
    assert_eq!(refused(&verifier, "opaque").await, "the token is not active");
}

#[tokio::test]
async fn an_answer_is_not_remembered_past_the_tokens_expiry() {
    let (provider, verifier) = vouching(json!({})).await;
    let issue = |exp| {
        provider.vouch(json!({"exp": exp}));
        "opaque".to_owned()
    };
    let token = accepted_then_expired(&verifier, issue).await;
    assert_eq!(refused(&verifier, &token).await, "the token has expired");
}

#[tokio::test]
async fn requests_with_one_token_share_one_question() {
    let (provider, verifier) = vouching(json!({})).await;
    join_all((0..100).map(|_| accepted(&verifier, "good"))).await;
    provider.vouch(json!({"active": false}));
    join_all((0..20).map(|_| refused(&verifier, "bad"))).await;
    assert_eq!((provider.hits(METADATA), provider.hits(INTROSPECT)), (1, 2));
}

#[tokio::test]
async fn a_question_outlives_the_request_that_began_it() {
    let (provider, verifier) = vouching(json!({})).await;
    assert!(accepted(&verifier, "opaque").now_or_never().is_none());
    provider.wait_for_hits(INTROSPECT, 1).await;
    accepted(&verifier, "opaque").await;
    assert_eq!(provider.hits(INTROSPECT), 1);
}

#[tokio::test]
async fn questions_past_the_limit_wait_their_turn() {
    let (provider, verifier) = vouching(json!({})).await;
    let verifier = verifier.endpoint(provider.url(INTROSPECT)).unwrap().timeout(MINUTE);
    let tokens: Vec<_> = (0..100).map(|n| n.to_string()).collect();

    provider.hold();
    let mut all = pin!(join_all(tokens.iter().map(|token| accepted(&verifier, token))));
    tokio::select! {
        _ = &mut all => panic!("accepted with no answer"),
        () = provider.wait_for_hits(INTROSPECT, 64) => {}
    }
    // A whole exchange with another provider leaves time for any further question to arrive.
    accepted(&vouching(json!({})).await.1, "opaque").await;
    assert_eq!(provider.hits(INTROSPECT), 64);
    provider.release();
    all.await;
    assert_eq!(provider.hits(INTROSPECT), 100);
}

#[tokio::test]
async fn the_memory_for_answers_is_bounded() {
    // Each answer is small to send and takes over 100 KiB to keep; all of them, over 40 MiB.
    const TOKENS: usize = 400;
    let (groups, scopes) = (vec![json!({"a": 0}); 160], "a ".repeat(2500));
    for answer in [json!({"groups": groups}), json!({"scope": scopes})] {
        let (provider, verifier) = vouching(answer).await;
        for n in 0..TOKENS {
            accepted(&verifier, &n.to_string()).await;
        }
        provider.hold();
        let is_remembered =
            |n: &usize| accepted(&verifier, &n.to_string()).now_or_never().is_some();
        let remembered = (0..TOKENS).filter(is_remembered).count();
        assert!((1..=32 * 1024 / 100).contains(&remembered), "{remembered} are remembered");
    }
}
