//! The checks of a request. `exchange` makes them in their order.

pub(crate) mod bearer;
pub(crate) mod host;
pub(crate) mod mcp_headers;
pub(crate) mod media;
pub(crate) mod origin;
pub(crate) mod upload;

/// The one value of a header such as `a, a`. Clients and proxies that set a header twice send that.
pub(crate) fn unrepeated(text: &str) -> &str {
    let Some((first, rest)) = text.split_once(',') else { return text.trim_ascii() };
    let first = first.trim_ascii();
    if rest.split(',').all(|value| value.trim_ascii() == first) { first } else { text }
}
