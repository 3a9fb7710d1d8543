//! RS256 tokens, from a key that is made for the run.

use std::rc::Rc;
use std::time::UNIX_EPOCH;

use anyhow::Result;
use aws_lc_rs::encoding::AsDer;
use aws_lc_rs::rand::SystemRandom;
use aws_lc_rs::rsa::{KeyPair, KeySize};
use aws_lc_rs::signature::{KeyPair as _, RSA_PKCS1_SHA256};
use base64_simd::{STANDARD, URL_SAFE_NO_PAD};
use serde_json::json;
use workload::{AUDIENCE, ISSUER, JWKS_VARIABLE, PEM_VARIABLE, SCOPE};

const KEY_ID: &str = "bench";

fn base64url(bytes: impl AsRef<[u8]>) -> String {
    URL_SAFE_NO_PAD.encode_to_string(bytes)
}

pub struct Issuer {
    key: KeyPair,
    /// Signing is slow, and a token that one server has seen is still fresh to the next.
    tokens: Vec<Rc<str>>,
}

impl Issuer {
    pub fn new() -> Result<Self> {
        Ok(Self { key: KeyPair::generate(KeySize::Rsa2048)?, tokens: Vec::new() })
    }

    /// As a contestant's environment variables.
    pub fn public_key(&self) -> Result<[(&str, String); 2]> {
        let key = self.key.public_key();
        let n = base64url(key.modulus().big_endian_without_leading_zero());
        let e = base64url(key.exponent().big_endian_without_leading_zero());
        let jwks = json!({"keys": [{"kty": "RSA", "alg": "RS256", "kid": KEY_ID, "n": n, "e": e}]});
        let der = STANDARD.encode_to_string(key.as_der()?.as_ref());
        let pem = format!("-----BEGIN PUBLIC KEY-----\n{der}\n-----END PUBLIC KEY-----\n");
        Ok([(JWKS_VARIABLE, jwks.to_string()), (PEM_VARIABLE, pem)])
    }

    pub fn token(&mut self, user: usize) -> Result<Rc<str>> {
        while self.tokens.len() <= user {
            self.tokens.push(self.sign(self.tokens.len())?.into());
        }
        Ok(self.tokens[user].clone())
    }

    fn sign(&self, user: usize) -> Result<String> {
        let now = UNIX_EPOCH.elapsed()?.as_secs();
        let header = json!({"alg": "RS256", "typ": "JWT", "kid": KEY_ID});
        let claims = json!({
            "iss": ISSUER, "aud": AUDIENCE, "sub": format!("user-{user}"), "client_id": "bench",
            "scope": SCOPE, "iat": now, "exp": now + 24 * 3600,
        });
        let message =
            format!("{}.{}", base64url(header.to_string()), base64url(claims.to_string()));
        let mut signature = vec![0; self.key.public_modulus_len()];
        self.key.sign(
            &RSA_PKCS1_SHA256,
            &SystemRandom::new(),
            message.as_bytes(),
            &mut signature,
        )?;
        Ok(format!("{message}.{}", base64url(signature)))
    }
}
