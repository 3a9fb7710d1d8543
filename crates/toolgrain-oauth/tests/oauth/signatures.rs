//! Which keys and algorithms can vouch for a token.

use aws_lc_rs::hmac;
use serde_json::json;

use crate::support::*;

const BAD_ALGORITHM: &str = "the token's algorithm is not accepted";
const ALGORITHMS: [&str; 11] = [
    "RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA",
    "Ed25519",
];

#[tokio::test]
async fn every_algorithm_accepts_its_token_and_refuses_an_altered_one() {
    for algorithm in ALGORITHMS {
        let signer = Signer::using(algorithm, "k");
        let verifier = with_keys([signer.jwk()]);
        let token = signer.sign(&claims(ISSUER));
        assert_eq!(accepted(&verifier, &token).await.subject(), "alice", "{algorithm}");

        // The genuine token is cached by now, and this one has the same header and signature.
        let payload = encode(patched(claims(ISSUER), json!({"sub": "admin"})).to_string());
        let altered = token.replace(token.split('.').nth(1).unwrap(), &payload);
        assert_eq!(refused(&verifier, &altered).await, NOT_SIGNED, "{algorithm}");
    }
}

#[tokio::test]
async fn the_type_of_a_key_with_no_alg_decides() {
    for algorithm in ALGORITHMS {
        let signer = Signer::using(algorithm, "k");
        let verifier = with_keys([patched(signer.jwk(), json!({"alg": null}))]);
        accepted(&verifier, &signer.sign(&claims(ISSUER))).await;

        let misnamed = if algorithm == "ES256" { "ES384" } else { "ES256" };
        let token = signer.sign_with_header(json!({"alg": misnamed}), &claims(ISSUER));
        assert_eq!(refused(&verifier, &token).await, NOT_SIGNED, "{algorithm}");
    }
}

#[tokio::test]
async fn a_key_with_an_alg_serves_no_other() {
    let verifier = with_keys([Signer::using("RS256", "k").jwk()]);
    let by_the_same_key = Signer::using("PS256", "k").sign(&claims(ISSUER));
    assert_eq!(refused(&verifier, &by_the_same_key).await, NOT_SIGNED);
}

#[tokio::test]
async fn an_unsigned_token_is_refused() {
    let verifier = with_keys([patched(Signer::new("k").jwk(), json!({"alg": null}))]);
    for (alg, reason) in [("none", BAD_ALGORITHM), ("NONE", BAD_ALGORITHM), ("ES256", NOT_SIGNED)] {
        let token = unsigned(&json!({"alg": alg, "kid": "k"}), &claims(ISSUER)) + ".";
        assert_eq!(refused(&verifier, &token).await, reason);
    }
}

#[tokio::test]
async fn nothing_in_a_key_set_serves_as_a_shared_secret() {
    let jwk = patched(Signer::using("RS256", "k").jwk(), json!({"alg": null}));
    let modulus = base64_simd::URL_SAFE_NO_PAD.decode_to_vec(jwk["n"].as_str().unwrap()).unwrap();
    let shared = json!({"kty": "oct", "kid": "k", "alg": "HS256", "k": encode("shared")});
    let verifier = with_keys([jwk.clone(), shared]);

    let text = unsigned(&json!({"alg": "HS256", "kid": "k"}), &claims(ISSUER));
    for secret in [modulus, jwk.to_string().into_bytes(), b"shared".to_vec()] {
        let tag = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, &secret), text.as_bytes());
        assert_eq!(refused(&verifier, &format!("{text}.{}", encode(tag))).await, BAD_ALGORITHM);
    }
}

#[tokio::test]
async fn a_key_that_the_token_brings_along_is_ignored() {
    let (ours, theirs) = (Signer::new("ours"), Signer::new("theirs"));
    let elsewhere = Provider::with_key(&theirs).await;
    let header = json!({"jwk": theirs.jwk(), "jku": elsewhere.url(JWKS)});
    let token = theirs.sign_with_header(header, &claims(ISSUER));
    assert_eq!(refused(&with_keys([ours.jwk()]), &token).await, NOT_SIGNED);
    assert_eq!(elsewhere.hits(JWKS), 0);
}

#[tokio::test]
async fn keys_for_other_purposes_are_skipped_and_the_rest_still_work() {
    let (good, other) = (Signer::new("good"), Signer::new("other"));
    for changes in [
        json!({"use": "enc"}),
        json!({"use": null, "key_ops": ["deriveKey"]}),
        json!({"alg": "ECDH-ES"}),
        json!({"kty": "future"}),
        json!({"crv": "secp256k1"}),
        json!({"x": "not base64"}),
        json!({"x": encode([1; 33])}),
        json!({"y": 5}),
    ] {
        let verifier = with_keys([patched(other.jwk(), changes.clone()), json!(7), good.jwk()]);
        accepted(&verifier, &good.sign(&claims(ISSUER))).await;
        assert_eq!(refused(&verifier, &other.sign(&claims(ISSUER))).await, NOT_SIGNED, "{changes}");
    }
}

#[tokio::test]
async fn a_modulus_with_a_sign_byte_and_padding_is_read() {
    let signer = Signer::using("RS256", "k");
    let jwk = signer.jwk();
    let modulus = base64_simd::URL_SAFE_NO_PAD.decode_to_vec(jwk["n"].as_str().unwrap()).unwrap();
    let sloppy = base64_simd::URL_SAFE.encode_to_string([vec![0], modulus].concat());
    let verifier = with_keys([patched(jwk, json!({"n": sloppy}))]);
    accepted(&verifier, &signer.sign(&claims(ISSUER))).await;
}

#[tokio::test]
async fn a_key_id_is_optional_but_must_not_name_another_key() {
    let (first, second) = (Signer::new("first"), Signer::new("second"));
    let verifier = with_keys([first.jwk(), second.jwk()]);
    accepted(&verifier, &second.sign_with_header(json!({"kid": null}), &claims(ISSUER))).await;
    let misnamed = second.sign_with_header(json!({"kid": "first"}), &claims(ISSUER));
    assert_eq!(refused(&verifier, &misnamed).await, NOT_SIGNED);

    let nameless = with_keys([patched(first.jwk(), json!({"kid": null}))]);
    accepted(&nameless, &first.sign(&claims(ISSUER))).await;
}

#[tokio::test]
async fn the_header_must_be_that_of_an_access_token() {
    let signer = Signer::new("k");
    let verifier = with_keys([signer.jwk()]);
    let token = |header| signer.sign_with_header(header, &claims(ISSUER));
    for typ in [json!(null), json!("JWT"), json!("at+jwt"), json!("application/AT+JWT")] {
        accepted(&verifier, &token(json!({"typ": typ}))).await;
    }
    let logout = token(json!({"typ": "logout+jwt"}));
    assert_eq!(refused(&verifier, &logout).await, "the token is not an access token");
    let critical = token(json!({"crit": ["b64"], "b64": false}));
    assert_eq!(refused(&verifier, &critical).await, "the token depends on an unknown extension");
}

#[tokio::test]
async fn malformed_tokens_are_refused() {
    let signer = Signer::new("k");
    let verifier = with_keys([signer.jwk()]);
    let good = signer.sign(&claims(ISSUER));
    let too_deep = encode(format!(r#"{{"a":{}}}"#, "[".repeat(10_000)));
    for token in [
        "opaque".to_owned(),
        "..".to_owned(),
        "é.é.é".to_owned(),
        format!("{good}.AAAA"),
        format!("{good}=="),
        format!("{}.{too_deep}.AAAA", good.split('.').next().unwrap()),
        signer.sign(&json!(["not", "an", "object"])),
        signer.sign_with_header(json!({"alg": null}), &claims(ISSUER)),
    ] {
        assert_eq!(refused(&verifier, &token).await, "the token is not a well-formed JWT");
    }
    assert_eq!(refused(&verifier, "").await, "the token is empty");
    let long = signer.sign(&patched(claims(ISSUER), json!({"groups": "g".repeat(32 * 1024)})));
    assert_eq!(refused(&verifier, &long).await, "the token is longer than 32 KiB");
}

#[tokio::test]
async fn no_truncation_or_one_letter_change_of_a_token_is_accepted() {
    let signer = Signer::new("k");
    let (verifier, good) = (with_keys([signer.jwk()]), signer.sign(&claims(ISSUER)));
    accepted(&verifier, &good).await;
    for (at, letter) in good.char_indices() {
        let other = if letter == 'A' { 'B' } else { 'A' };
        refused(&verifier, &good[..at]).await;
        refused(&verifier, &format!("{}{other}{}", &good[..at], &good[at + 1..])).await;
    }
}
