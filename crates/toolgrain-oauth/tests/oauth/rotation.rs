//! When keys are fetched, and how often.

use std::{pin::pin, sync::Arc, time::Duration};

use futures_util::{FutureExt, future::join_all};
use serde_json::json;
use tokio::{sync::watch, task::JoinSet, time::Instant};
use toolgrain_core::{TokenVerifier, VerifyError};

use crate::support::*;

#[tokio::test]
async fn many_requests_and_clones_share_one_fetch() {
    let (old, new) = (Signer::new("old"), Signer::new("new"));
    let provider = Provider::start().await;
    let verifiers = vec![provider.jwt_verifier(); 100];
    for (fetches, signer) in [(1, &old), (2, &new)] {
        provider.publish([signer]);
        let token = provider.token(signer);
        join_all(verifiers.iter().map(|verifier| accepted(verifier, &token))).await;
        assert_eq!((provider.hits(METADATA), provider.hits(JWKS)), (1, fetches));
    }
}

#[tokio::test]
async fn a_fetch_outlives_the_request_that_began_it() {
    let signer = Signer::new("k");
    let provider = Provider::with_key(&signer).await;
    let (verifier, token) = (provider.jwt_verifier(), provider.token(&signer));

    assert!(accepted(&verifier, &token).now_or_never().is_none());
    provider.wait_for_hits(JWKS, 1).await;
    accepted(&verifier, &token).await;
    assert_eq!((provider.hits(METADATA), provider.hits(JWKS)), (1, 1));
}

#[tokio::test(flavor = "multi_thread", worker_threads = 4)]
async fn no_valid_token_is_refused_while_keys_rotate_under_load() {
    const CALLERS: usize = 16;
    const KEYS: usize = 5;
    let signers: Arc<[Signer]> = (0..KEYS).map(|n| Signer::new(&n.to_string())).collect();
    let provider = Provider::with_key(&signers[0]).await;
    let verifier = provider.jwt_verifier();
    let current = watch::Sender::new(0);
    let last_used = watch::Sender::new([None; CALLERS]);

    let mut callers = JoinSet::new();
    for caller in 0..CALLERS {
        let (signers, provider, verifier) = (signers.clone(), provider.clone(), verifier.clone());
        let (current, last_used) = (current.clone(), last_used.clone());
        callers.spawn(async move {
            loop {
                let key = *current.borrow();
                let Some(signer) = signers.get(key) else { break };
                accepted(&verifier, &provider.token(signer)).await;
                last_used.send_modify(|used| used[caller] = Some(key));
                tokio::task::yield_now().await;
            }
        });
    }

    // A key is withdrawn only once every caller has moved on from it.
    let rotate = async {
        for key in 0..KEYS {
            provider.publish(&signers[key.saturating_sub(1)..=key]);
            current.send_replace(key);
            last_used.subscribe().wait_for(|used| *used == [Some(key); CALLERS]).await.unwrap();
        }
        current.send_replace(KEYS);
        std::future::pending::<()>().await;
    };
    tokio::select! {
        _ = callers.join_all() => assert_eq!(provider.hits(JWKS), KEYS),
        () = rotate => unreachable!(),
    }
}

#[tokio::test]
async fn a_key_that_is_published_during_a_fetch_is_found() {
    let (old, new) = (Signer::new("old"), Signer::new("new"));
    let provider = Provider::with_key(&old).await;
    let verifier = provider.jwt_verifier();
    accepted(&verifier, &provider.token(&old)).await;

    provider.hold();
    let stray = provider.token(&Signer::new("stray"));
    assert!(refused(&verifier, &stray).now_or_never().is_none());
    provider.wait_for_hits(JWKS, 2).await;

    provider.publish([&old, &new]);
    let token = provider.token(&new);
    let mut verifying = pin!(accepted(&verifier, &token));
    assert!(verifying.as_mut().now_or_never().is_none());
    provider.release();
    verifying.await;
    assert_eq!(provider.hits(JWKS), 3);
}

#[tokio::test]
async fn keys_rotate_for_tokens_with_no_key_id() {
    let provider = Provider::start().await;
    let verifier = provider.jwt_verifier();
    for signer in [Signer::new("old"), Signer::new("new")] {
        provider.publish([&signer]);
        let token = signer.sign_with_header(json!({"kid": null}), &claims(&provider.origin));
        accepted(&verifier, &token).await;
    }
}

#[tokio::test]
async fn a_new_key_under_the_same_id_works_at_once() {
    let (old, new) = (Signer::new("k"), Signer::new("k"));
    let provider = Provider::with_key(&old).await;
    let (verifier, old_token) = (provider.jwt_verifier(), provider.token(&old));
    accepted(&verifier, &old_token).await;

    provider.publish([&new]);
    accepted(&verifier, &provider.token(&new)).await;
    assert_eq!(provider.hits(JWKS), 2);
    assert_eq!(refused(&verifier, &old_token).await, NOT_SIGNED);
}

#[tokio::test]
async fn a_key_that_cannot_be_fetched_yet_is_not_called_invalid() {
    // The token names a new id, the old one, or none.
    for id in [json!("new"), json!("old"), json!(null)] {
        let (old, new) = (Signer::new("old"), Signer::new(id.as_str().unwrap_or("new")));
        let provider = Provider::with_key(&old).await;
        let verifier = provider.jwt_verifier();
        let token = new.sign_with_header(json!({"kid": id}), &claims(&provider.origin));

        let mut refusals = 0;
        let cause = loop {
            match verifier.verify(&token, RESOURCE).await.unwrap_err() {
                VerifyError::Unavailable(cause) => break cause.to_string(),
                _ => refusals += 1,
            }
            assert!(provider.hits(JWKS) >= refusals, "{id} was refused with no fetch");
        };
        assert_contains(&cause, "too soon for another fetch");
        accepted(&verifier, &provider.token(&old)).await;

        provider.publish([&new]);
        skip(Duration::from_secs(5)).await;
        accepted(&verifier, &token).await;
    }
}

#[tokio::test]
async fn a_thousand_unknown_key_ids_cause_a_bounded_number_of_fetches() {
    let (old, new) = (Signer::new("old"), Signer::new("new"));
    let provider = Provider::with_key(&old).await;
    let made_up = |id: usize| {
        let header = json!({"alg": "ES256", "kid": id.to_string()});
        unsigned(&header, &claims(&provider.origin)) + ".AAAA"
    };
    let tokens: Vec<_> = (0..1000).map(made_up).collect();
    let (began, verifier) = (Instant::now(), provider.jwt_verifier());

    let (together, in_turn) = tokens.split_at(500);
    join_all(together.iter().map(|token| refused(&verifier, token))).await;
    for token in in_turn {
        verifier.verify(token, RESOURCE).await.unwrap_err();
    }
    let allowed = 10 + began.elapsed().as_secs() as usize / 5;
    assert!(provider.hits(JWKS) <= allowed, "{} fetches", provider.hits(JWKS));

    accepted(&verifier, &provider.token(&old)).await;
    provider.publish([&old, &new]);
    skip(Duration::from_secs(5)).await;
    accepted(&verifier, &provider.token(&new)).await;
}

#[tokio::test]
async fn tokens_that_no_new_key_could_help_cause_no_fetch() {
    let (signer, stranger) = (Signer::new("k"), Signer::new("stranger"));
    let provider = Provider::with_key(&signer).await;
    let verifier = provider.jwt_verifier();
    accepted(&verifier, &provider.token(&signer)).await;

    refused(&verifier, &stranger.sign(&claims(ISSUER))).await;
    refused(&verifier, &stranger.sign(&patched(claims(&provider.origin), json!({"exp": 1})))).await;
    assert_eq!(provider.hits(JWKS), 1);
}

#[tokio::test]
async fn a_cached_token_ends_as_soon_as_its_key_is_seen_to_be_gone() {
    let (old, new) = (Signer::new("old"), Signer::new("new"));
    let provider = Provider::with_key(&old).await;
    let (verifier, token) = (provider.jwt_verifier(), provider.token(&old));
    accepted(&verifier, &token).await;

    provider.publish([&new]);
    accepted(&verifier, &provider.token(&new)).await;
    assert_eq!(refused(&verifier, &token).await, NOT_SIGNED);
}

#[tokio::test]
async fn a_cached_token_ends_within_five_minutes_of_its_keys_removal() {
    // The key is withdrawn, or another takes its id.
    for successor in [Signer::new("other"), Signer::new("k")] {
        let signer = Signer::new("k");
        let provider = Provider::with_key(&signer).await;
        let (verifier, token) = (provider.jwt_verifier(), provider.token(&signer));
        accepted(&verifier, &token).await;

        provider.publish([&successor]);
        skip(5 * MINUTE).await;
        assert_eq!(refused(&verifier, &token).await, NOT_SIGNED);
    }
}

#[tokio::test]
async fn keys_in_use_are_renewed_with_no_request_waiting() {
    let signer = Signer::new("k");
    let provider = Provider::with_key(&signer).await;
    let (verifier, token) = (provider.jwt_verifier(), provider.token(&signer));
    accepted(&verifier, &token).await;

    skip(4 * MINUTE).await;
    assert!(accepted(&verifier, &token).now_or_never().is_some());
    provider.wait_for_hits(JWKS, 2).await;
}
