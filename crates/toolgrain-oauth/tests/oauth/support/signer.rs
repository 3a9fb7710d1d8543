//! Keys that are made when the tests run, and tokens signed with them.

use std::sync::LazyLock;

use aws_lc_rs::{
    rand::SystemRandom,
    rsa::{KeySize, PublicKeyComponents},
    signature::{self as aws, EcdsaKeyPair, Ed25519KeyPair, KeyPair, RsaEncoding, RsaKeyPair},
};
use serde_json::{Value, json};

/// Slow to make, so there is only one.
static RSA: LazyLock<RsaKeyPair> =
    LazyLock::new(|| RsaKeyPair::generate(KeySize::Rsa2048).unwrap());

pub(crate) struct Signer {
    id: String,
    algorithm: &'static str,
    key: Key,
}

enum Key {
    Rsa(&'static dyn RsaEncoding),
    Ecdsa(&'static str, EcdsaKeyPair),
    Ed25519(Ed25519KeyPair),
}

impl Signer {
    /// A signer for tests in which the algorithm does not matter.
    pub(crate) fn new(id: &str) -> Self {
        Self::using("ES256", id)
    }

    pub(crate) fn using(algorithm: &'static str, id: &str) -> Self {
        let ecdsa = |curve, signing| Key::Ecdsa(curve, EcdsaKeyPair::generate(signing).unwrap());
        let key = match algorithm {
            "RS256" => Key::Rsa(&aws::RSA_PKCS1_SHA256),
            "RS384" => Key::Rsa(&aws::RSA_PKCS1_SHA384),
            "RS512" => Key::Rsa(&aws::RSA_PKCS1_SHA512),
            "PS256" => Key::Rsa(&aws::RSA_PSS_SHA256),
            "PS384" => Key::Rsa(&aws::RSA_PSS_SHA384),
            "PS512" => Key::Rsa(&aws::RSA_PSS_SHA512),
            "ES256" => ecdsa("P-256", &aws::ECDSA_P256_SHA256_FIXED_SIGNING),
            "ES384" => ecdsa("P-384", &aws::ECDSA_P384_SHA384_FIXED_SIGNING),
            "ES512" => ecdsa("P-521", &aws::ECDSA_P521_SHA512_FIXED_SIGNING),
            "EdDSA" | "Ed25519" => Key::Ed25519(Ed25519KeyPair::generate().unwrap()),
            other => panic!("no signer for {other}"),
        };
        Self { id: id.to_owned(), algorithm, key }
    }

    pub(crate) fn jwk(&self) -> Value {
        let members = match &self.key {
            Key::Rsa(_) => {
                let PublicKeyComponents::<Vec<u8>> { n, e } = RSA.public_key().into();
                json!({"kty": "RSA", "n": encode(n), "e": encode(e)})
            }
            Key::Ecdsa(curve, pair) => {
                let point = &pair.public_key().as_ref()[1..];
                let (x, y) = point.split_at(point.len() / 2);
                json!({"kty": "EC", "crv": curve, "x": encode(x), "y": encode(y)})
            }
            Key::Ed25519(pair) => {
                json!({"kty": "OKP", "crv": "Ed25519", "x": encode(pair.public_key())})
            }
        };
        super::patched(members, json!({"kid": self.id, "alg": self.algorithm, "use": "sig"}))
    }

    pub(crate) fn sign(&self, claims: &Value) -> String {
        self.sign_with_header(json!({}), claims)
    }

    pub(crate) fn sign_with_header(&self, changes: Value, claims: &Value) -> String {
        let header = json!({"alg": self.algorithm, "kid": self.id, "typ": "JWT"});
        let text = unsigned(&super::patched(header, changes), claims);
        let random = SystemRandom::new();
        let signature = match &self.key {
            Key::Rsa(padding) => {
                let mut signature = vec![0; RSA.public_modulus_len()];
                RSA.sign(*padding, &random, text.as_bytes(), &mut signature).unwrap();
                encode(signature)
            }
            Key::Ecdsa(_, pair) => encode(pair.sign(&random, text.as_bytes()).unwrap()),
            Key::Ed25519(pair) => encode(pair.sign(text.as_bytes())),
        };
        format!("{text}.{signature}")
    }
}

/// The first two parts of a token.
pub(crate) fn unsigned(header: &Value, claims: &Value) -> String {
    format!("{}.{}", encode(header.to_string()), encode(claims.to_string()))
}

pub(crate) fn encode(bytes: impl AsRef<[u8]>) -> String {
    base64_simd::URL_SAFE_NO_PAD.encode_to_string(bytes)
}
