//! The checks of a request. `exchange` makes them in their order.

pub(crate) mod bearer;
pub(crate) mod host;
pub(crate) mod mcp_headers;
pub(crate) mod media;
pub(crate) mod origin;
pub(crate) mod upload;

/// The one value of a header such as `a, a`. Clients and proxies that set a header twice send that.
pub(crate) fn unrepeated(text: &str) -> &str {
    if !text.as_bytes().contains(&b',') {
        return text.trim_ascii();
    }
    let mut values = text.split(',').map(str::trim_ascii);
    values.next().filter(|first| values.all(|value| value == *first)).unwrap_or(text)
}
