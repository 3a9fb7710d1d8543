//! Telling whether a token's audience is this server.

/// Whether two audiences are one. HTTP URLs have several spellings; other names have one.
pub(crate) fn is_same(left: &str, right: &str) -> bool {
    left == right || canonical_url(left).is_some_and(|left| canonical_url(right) == Some(left))
}

/// `text` with its scheme and host in lower case, and with no default port or root slash.
fn canonical_url(text: &str) -> Option<String> {
    let (scheme, rest) = text.split_once("://")?;
    let scheme = scheme.to_ascii_lowercase();
    let default_port = match &*scheme {
        "https" => ":443",
        "http" => ":80",
        _ => return None,
    };
    let (authority, path) = rest.split_at(rest.find(['/', '?', '#']).unwrap_or(rest.len()));
    let authority = authority.strip_suffix(default_port).unwrap_or(authority).to_ascii_lowercase();
    // `https://host/` and `https://host` are one URL; `https://host/a/` and `https://host/a` are two.
    let path = if path == "/" { "" } else { path };
    Some(format!("{scheme}://{authority}{path}"))
}
