//! Texts that differ, but that a Rust type may read as one value.

use std::net::IpAddr;

use super::numbers::Exact;

/// The value that a text stands for, which all of its spellings share.
#[derive(PartialEq, Eq, Hash)]
pub(super) enum Meaning {
    Uuid(u128),
    Number(Exact),
    Address(IpAddr),
    Date(Vec<u32>),
    Url(String),
}

/// `None` for a text that is none of the kinds that have several spellings.
pub(super) fn meaning(text: &str) -> Option<Meaning> {
    let date = || text.split('-').map(|part| part.trim().parse().ok()).collect();
    let url = || text.contains("://").then(|| text.trim_end_matches('/').to_lowercase());
    (uuid(text).map(Meaning::Uuid))
        .or_else(|| Exact::parse(text).map(Meaning::Number))
        .or_else(|| text.parse().ok().map(Meaning::Address))
        .or_else(|| Option::map(date(), Meaning::Date))
        .or_else(|| url().map(Meaning::Url))
}

fn uuid(text: &str) -> Option<u128> {
    let bare = text.trim_start_matches("urn:uuid:").trim_matches(['{', '}']);
    let digits = (32..=36).contains(&bare.len()).then(|| bare.replace('-', ""))?;
    u128::from_str_radix(&digits, 16).ok().filter(|_| digits.len() == 32)
}
