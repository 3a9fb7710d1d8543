//! Finding a request's bearer token, as RFC 6750 has it.

use http::{header::AUTHORIZATION, request::Parts};

/// What a request offers as credentials.
pub(crate) enum Offer<'a> {
    Nothing,
    Token(&'a str),
    /// Credentials of a scheme other than `Bearer`. They do not count as none.
    OtherScheme,
    Malformed(&'static str),
}

pub(crate) fn offer(request: &Parts) -> Offer<'_> {
    let mut query = request.uri.query().into_iter().flat_map(|query| query.split('&'));
    if query.any(|pair| pair.split('=').next() == Some("access_token")) {
        return Offer::Malformed("Send the token in the Authorization header, not in the query.");
    }
    let mut headers = request.headers.get_all(AUTHORIZATION).iter();
    let header = match (headers.next(), headers.next()) {
        (None, _) => return Offer::Nothing,
        (Some(header), None) => header,
        (Some(_), Some(_)) => return Offer::Malformed("Send one Authorization header."),
    };
    match header.to_str().ok().and_then(|header| header.trim_ascii().split_once(' ')) {
        Some((scheme, _)) if !scheme.eq_ignore_ascii_case("bearer") => Offer::OtherScheme,
        // API keys use more characters than RFC 6750 allows, so only a second word is refused.
        Some((_, token)) if !token.trim_ascii_start().contains(' ') && !token.contains('\t') => {
            Offer::Token(token.trim_ascii_start())
        }
        _ => Offer::Malformed("The Authorization header must be Bearer, a space and the token."),
    }
}
