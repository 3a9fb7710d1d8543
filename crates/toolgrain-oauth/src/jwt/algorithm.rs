//! The signature algorithms that are accepted. `none` and those with a shared secret are not here.

use aws_lc_rs::signature::{self as aws, EcdsaVerificationAlgorithm, RsaParameters};

pub(super) struct Algorithm {
    pub(super) name: &'static str,
    pub(super) family: Family,
}

pub(super) enum Family {
    Rsa(&'static RsaParameters),
    Ecdsa { curve: &'static str, field_bytes: usize, check: &'static EcdsaVerificationAlgorithm },
    Ed25519,
}

pub(super) static ALGORITHMS: [Algorithm; 10] = [
    rsa("RS256", &aws::RSA_PKCS1_2048_8192_SHA256),
    rsa("RS384", &aws::RSA_PKCS1_2048_8192_SHA384),
    rsa("RS512", &aws::RSA_PKCS1_2048_8192_SHA512),
    rsa("PS256", &aws::RSA_PSS_2048_8192_SHA256),
    rsa("PS384", &aws::RSA_PSS_2048_8192_SHA384),
    rsa("PS512", &aws::RSA_PSS_2048_8192_SHA512),
    ecdsa("ES256", "P-256", 32, &aws::ECDSA_P256_SHA256_FIXED),
    ecdsa("ES384", "P-384", 48, &aws::ECDSA_P384_SHA384_FIXED),
    ecdsa("ES512", "P-521", 66, &aws::ECDSA_P521_SHA512_FIXED),
    Algorithm { name: "EdDSA", family: Family::Ed25519 },
];

impl Algorithm {
    pub(super) fn named(name: &str) -> Option<&'static Self> {
        // The newer name for EdDSA on the one curve that we take.
        let name = if name == "Ed25519" { "EdDSA" } else { name };
        ALGORITHMS.iter().find(|algorithm| algorithm.name == name)
    }
}

impl PartialEq for Algorithm {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

const fn rsa(name: &'static str, parameters: &'static RsaParameters) -> Algorithm {
    Algorithm { name, family: Family::Rsa(parameters) }
}

const fn ecdsa(
    name: &'static str,
    curve: &'static str,
    field_bytes: usize,
    check: &'static EcdsaVerificationAlgorithm,
) -> Algorithm {
    Algorithm { name, family: Family::Ecdsa { curve, field_bytes, check } }
}
