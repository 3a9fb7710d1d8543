//! A JSON Web Key Set, parsed once and ready to check signatures.

use aws_lc_rs::signature::{ED25519, ParsedPublicKey, RsaPublicKeyComponents};
use serde::Deserialize;
use serde_json::{Map, Value};

use super::{
    algorithm::{ALGORITHMS, Algorithm, Family},
    token::Signature,
};

pub(super) const NO_USABLE_KEY: &str =
    "it has no signing key that is RSA of 2048 to 8192 bits, P-256, P-384, P-521 or Ed25519";

pub(super) struct KeySet(Vec<Key>);

/// One key for one algorithm. A JWK with no `alg` gives one for each that its type allows.
struct Key {
    id: Option<String>,
    algorithm: &'static Algorithm,
    public: ParsedPublicKey,
}

impl KeySet {
    /// Skips the keys that it cannot use: sets also hold keys for encryption, and of newer types.
    pub(super) fn read(document: &Map<String, Value>) -> Result<Self, &'static str> {
        let listed = document.get("keys").and_then(Value::as_array);
        let listed = listed.ok_or("it has no `keys` array")?;
        let jwks = listed.iter().filter_map(|jwk| Jwk::deserialize(jwk).ok());
        let mut keys = Vec::new();
        for jwk in jwks.filter(Jwk::is_for_signatures) {
            keys.extend(ALGORITHMS.iter().filter_map(|algorithm| jwk.key_for(algorithm)));
        }
        Ok(Self(keys))
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn verifies(&self, signature: &Signature<'_>) -> bool {
        let Signature { algorithm, key_id, signed_text, bytes } = signature;
        self.0
            .iter()
            .filter(|key| key.algorithm == *algorithm)
            .filter(|key| key.id == *key_id || key.id.is_none() || key_id.is_none())
            .any(|key| key.public.verify_sig(signed_text.as_bytes(), bytes).is_ok())
    }
}

#[derive(Deserialize)]
struct Jwk {
    kty: String,
    kid: Option<String>,
    alg: Option<String>,
    #[serde(rename = "use")]
    purpose: Option<String>,
    key_ops: Option<Vec<String>>,
    crv: Option<String>,
    n: Option<String>,
    e: Option<String>,
    x: Option<String>,
    y: Option<String>,
}

impl Jwk {
    fn is_for_signatures(&self) -> bool {
        self.purpose.as_ref().is_none_or(|purpose| purpose == "sig")
            && self.key_ops.as_ref().is_none_or(|all| all.iter().any(|one| one == "verify"))
    }

    fn key_for(&self, algorithm: &'static Algorithm) -> Option<Key> {
        if self.alg.as_ref().is_some_and(|name| Algorithm::named(name) != Some(algorithm)) {
            return None;
        }
        let public = match (&algorithm.family, self.kty.as_str(), self.crv.as_deref()) {
            (Family::Rsa(parameters), "RSA", _) => {
                let (n, e) = (integer(self.n.as_ref()?)?, integer(self.e.as_ref()?)?);
                let bits = n.len() * 8 - n.first()?.leading_zeros() as usize;
                if !(2048..=8192).contains(&bits) {
                    return None;
                }
                RsaPublicKeyComponents { n, e }.to_parsed_public_key(parameters)
            }
            (Family::Ecdsa { curve, field_bytes, check }, "EC", Some(crv)) if crv == *curve => {
                const UNCOMPRESSED: u8 = 4;
                let mut point = vec![UNCOMPRESSED];
                for coordinate in [&self.x, &self.y] {
                    let digits = integer(coordinate.as_ref()?)?;
                    point.resize(point.len() + field_bytes.checked_sub(digits.len())?, 0);
                    point.extend(digits);
                }
                ParsedPublicKey::new(*check, point)
            }
            (Family::Ed25519, "OKP", Some("Ed25519")) => {
                ParsedPublicKey::new(&ED25519, decode(self.x.as_ref()?)?)
            }
            _ => return None,
        };
        Some(Key { id: self.kid.clone(), algorithm, public: public.ok()? })
    }
}

/// Some providers pad, though RFC 7515 says not to.
fn decode(text: &str) -> Option<Vec<u8>> {
    base64_simd::URL_SAFE_NO_PAD.decode_to_vec(text.trim_end_matches('=')).ok()
}

/// A big-endian integer with no leading zeros. Providers both add and drop them.
fn integer(text: &str) -> Option<Vec<u8>> {
    Some(decode(text)?.into_iter().skip_while(|&byte| byte == 0).collect())
}
