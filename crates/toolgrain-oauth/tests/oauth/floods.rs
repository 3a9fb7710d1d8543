//! Made-up tokens cost bounded memory, and do not keep real users out.

use std::pin::{Pin, pin};

use futures_util::{FutureExt, future::join_all};
use serde_json::json;
use tokio::task::coop::unconstrained;
use toolgrain_core::TokenVerifier;
use toolgrain_oauth::IntrospectionVerifier;

use crate::support::*;

const SLOTS: usize = 64;

/// Polls once, as a server does when a request arrives.
fn begin<T>(verifying: Pin<&mut impl Future<Output = T>>) -> Option<T> {
    unconstrained(verifying).now_or_never()
}

fn patient_verifier(provider: &Provider) -> IntrospectionVerifier {
    provider.vouch(json!({}));
    let verifier = provider.introspection_verifier().endpoint(provider.url(INTROSPECT));
    verifier.unwrap().timeout(10 * MINUTE)
}

/// Sends `count` tokens to a provider that does not answer. Each sender leaves at once.
async fn send_and_leave(provider: &Provider, verifier: &IntrospectionVerifier, count: usize) {
    let hits = provider.hits(INTROSPECT);
    provider.hold();
    for n in 0..count {
        assert!(begin(pin!(verifier.verify(&format!("made-up-{n}"), RESOURCE))).is_none());
    }
    provider.wait_for_hits(INTROSPECT, hits + SLOTS).await;
}

#[tokio::test]
async fn senders_that_leave_take_their_questions_out_of_the_queue() {
    let provider = Provider::start().await;
    let verifier = patient_verifier(&provider);
    send_and_leave(&provider, &verifier, 7000).await;

    let mut user = pin!(accepted(&verifier, "real"));
    assert!(begin(user.as_mut()).is_none());
    provider.release();
    user.await;
    assert_eq!(provider.hits(INTROSPECT), SLOTS + 1);
}

#[tokio::test]
async fn a_queued_token_is_asked_about_once_for_those_who_stay() {
    let provider = Provider::start().await;
    let verifier = patient_verifier(&provider);
    send_and_leave(&provider, &verifier, SLOTS).await;

    let mut users = [(); 3].map(|()| Box::pin(accepted(&verifier, "real")));
    assert!(users.iter_mut().all(|user| begin(user.as_mut()).is_none()));
    let [first, second, third] = users;
    drop(first);
    provider.release();
    tokio::join!(second, third);
    assert_eq!(provider.hits(INTROSPECT), SLOTS + 1);
}

#[tokio::test]
async fn a_signed_in_user_does_not_queue_behind_unknown_tokens() {
    let provider = Provider::start().await;
    let verifier = patient_verifier(&provider);
    accepted(&verifier, "real").await;
    skip(MINUTE).await;
    send_and_leave(&provider, &verifier, SLOTS).await;

    let mut user = pin!(accepted(&verifier, "real"));
    assert!(begin(user.as_mut()).is_none());
    let asked = tokio::time::timeout(MINUTE / 4, provider.wait_for_hits(INTROSPECT, SLOTS + 2));
    asked.await.expect("the user's token waits for the made-up ones");
    provider.release();
    user.await;
}

#[tokio::test]
async fn a_request_waits_for_its_turn_no_longer_than_the_timeout() {
    let provider = Provider::start().await;
    let verifier = patient_verifier(&provider);
    send_and_leave(&provider, &verifier, SLOTS).await;

    // These are more than the turns that the timeout frees.
    let tokens: Vec<_> = (0..2 * SLOTS).map(|n| n.to_string()).collect();
    let mut all = pin!(join_all(tokens.iter().map(|token| unavailable(&verifier, token))));
    assert!(begin(all.as_mut()).is_none());
    tokio::time::pause();
    assert_contains(&all.await.concat(), "waiting behind other introspections took longer");
}

/// Sends tokens whose senders stay, until one is turned away. Gives how many then waited.
fn waiting_at_most(verifier: &impl TokenVerifier, token: impl Fn(usize) -> String) -> usize {
    let mut waiting = Vec::new();
    while waiting.len() < 5000 {
        let token = token(waiting.len());
        let mut sender = Box::pin(async move { unavailable(verifier, &token).await });
        if let Some(cause) = begin(sender.as_mut()) {
            assert_contains(&cause, "32 MiB of requests already wait for the provider");
            break;
        }
        waiting.push(sender);
    }
    waiting.len()
}

#[tokio::test]
async fn the_memory_of_requests_that_wait_for_introspection_is_bounded() {
    let provider = Provider::start().await;
    let verifier = patient_verifier(&provider);
    assert_eq!(waiting_at_most(&verifier, |n| format!("{n:08}")), 4092);
    assert_eq!(waiting_at_most(&verifier, |_| "all the same".into()), 4090);
    assert_eq!(waiting_at_most(&verifier, |n| format!("{n:08}").repeat(3 * 1024)), 1024);
    accepted(&verifier, "real").await;
}

#[tokio::test]
async fn the_memory_of_requests_that_wait_for_keys_is_bounded() {
    let signer = Signer::new("k");
    let provider = Provider::with_key(&signer).await;
    let verifier = provider.jwt_verifier().timeout(10 * MINUTE);
    let padded = patched(claims(&provider.origin), json!({"padding": "a".repeat(18 * 1024)}));
    let made_up = unsigned(&json!({"alg": "ES256"}), &padded) + ".AAAA";

    let fit = 32 * 1024 * 1024 / (8 * 1024 + made_up.len());
    assert_eq!(waiting_at_most(&verifier, |_| made_up.clone()), fit);
    accepted(&verifier, &provider.token(&signer)).await;
}
