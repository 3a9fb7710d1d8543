//! Taking a compact JWS apart.
//!
//! jsonwebtoken is not used for this: it picks its crypto for the whole process from Cargo
//! features, so depending on it would make it panic in a program that enables its other back end.

use serde::{Deserialize, de::DeserializeOwned};

use super::algorithm::Algorithm;
use crate::claims::{self, Claims, Refusal};

const MALFORMED: Refusal = "the token is not a well-formed JWT";

/// What it takes to tell who signed a token.
pub(super) struct Signature<'a> {
    pub(super) algorithm: &'static Algorithm,
    pub(super) key_id: Option<String>,
    pub(super) signed_text: &'a str,
    pub(super) bytes: Vec<u8>,
}

// Keys that a header carries or points to (`jwk`, `jku`, `x5c`, `x5u`) are never read.
#[derive(Deserialize)]
struct Header {
    alg: String,
    kid: Option<String>,
    typ: Option<String>,
    crit: Option<serde::de::IgnoredAny>,
}

/// The claims are not to be trusted until the signature has been checked.
pub(super) fn parse(token: &str) -> Result<(Signature<'_>, Claims), Refusal> {
    claims::check_length(token)?;
    let (signed_text, signature) = token.rsplit_once('.').ok_or(MALFORMED)?;
    let (header, payload) = signed_text.split_once('.').ok_or(MALFORMED)?;
    let header: Header = decode_json(header).ok_or(MALFORMED)?;
    let claims = decode_json(payload).ok_or(MALFORMED)?;
    let bytes = decode(signature).ok_or(MALFORMED)?;

    let algorithm = Algorithm::named(&header.alg).ok_or("the token's algorithm is not accepted")?;
    if header.crit.is_some() {
        return Err("the token depends on an unknown extension");
    }
    if header.typ.as_deref().is_some_and(is_another_kind) {
        return Err("the token is not an access token");
    }
    Ok((Signature { algorithm, key_id: header.kid, signed_text, bytes }, claims))
}

/// Providers sign other things with the same keys, such as `logout+jwt`.
fn is_another_kind(media_type: &str) -> bool {
    let media_type = media_type.to_ascii_lowercase();
    let subtype = media_type.strip_prefix("application/").unwrap_or(&media_type);
    subtype.ends_with("+jwt") && subtype != "at+jwt"
}

fn decode(part: &str) -> Option<Vec<u8>> {
    base64_simd::URL_SAFE_NO_PAD.decode_to_vec(part).ok()
}

fn decode_json<T: DeserializeOwned>(part: &str) -> Option<T> {
    serde_json::from_slice(&decode(part)?).ok()
}
