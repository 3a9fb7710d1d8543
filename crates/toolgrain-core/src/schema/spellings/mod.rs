//! Texts that differ, but that a Rust type may read as one value.
//!
//! A type that is only `Deserialize` cannot be asked whether two of its values are equal. So the
//! spellings of the common ones are known here.

mod times;
mod urls;

use std::net::{IpAddr, SocketAddr};

use super::numbers::Exact;

/// The value that a text stands for, which all of its spellings share.
#[derive(PartialEq, Eq, Hash)]
pub(super) enum Meaning {
    Uuid(u128),
    Number(Exact),
    Address(IpAddr),
    Socket(SocketAddr),
    Time(times::Time),
    Url(String),
}

/// `None` for a text that is none of the kinds that have several spellings.
pub(super) fn meaning(text: &str) -> Option<Meaning> {
    (uuid(text).map(Meaning::Uuid))
        .or_else(|| number(text).map(Meaning::Number))
        .or_else(|| text.parse().ok().map(Meaning::Address))
        .or_else(|| text.parse().ok().map(Meaning::Socket))
        .or_else(|| times::parse(text).map(Meaning::Time))
        .or_else(|| urls::normalize(text).map(Meaning::Url))
}

/// `rust_decimal` skips underscores.
pub(super) fn number(text: &str) -> Option<Exact> {
    if text.contains('_') { Exact::parse(&text.replace('_', "")) } else { Exact::parse(text) }
}

pub(crate) fn is_number(text: &str) -> bool {
    number(text).is_some()
}

pub(crate) fn is_time(text: &str) -> bool {
    times::parse(text).is_some()
}

fn uuid(text: &str) -> Option<u128> {
    let bare = text.trim_start_matches("urn:uuid:").trim_matches(['{', '}']);
    let digits = (32..=36).contains(&bare.len()).then(|| bare.replace('-', ""))?;
    u128::from_str_radix(&digits, 16).ok().filter(|_| digits.len() == 32)
}
