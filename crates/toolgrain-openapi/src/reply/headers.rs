//! The headers of a response that a model, or its client, must hear of.

use http::{
    HeaderName, StatusCode,
    header::{
        CONTENT_DISPOSITION, CONTENT_ENCODING, CONTENT_RANGE, LINK, LOCATION, RETRY_AFTER,
        WWW_AUTHENTICATE,
    },
    response::Parts,
};

use crate::text::shortened;

/// A header with one of these words in its name pages a list, such as `X-Total-Count` and `X-Next-Page`.
const PAGING_WORDS: [&str; 10] = [
    "continuation",
    "cursor",
    "more",
    "next",
    "offset",
    "page",
    "pages",
    "pagination",
    "paging",
    "total",
];
const MAX_SHOWN_BYTES: usize = 8 << 10;

pub(super) struct Shown {
    lines: Vec<String>,
    pub(super) has_paging: bool,
}

impl Shown {
    pub(super) fn of(head: &Parts, named: &[HeaderName]) -> Self {
        let mut shown = Self { lines: Vec::new(), has_paging: false };
        for (name, value) in &head.headers {
            let words = || name.as_str().split(['-', '_']);
            let is_paging = matches!(*name, LINK | CONTENT_RANGE)
                || (words().any(|word| PAGING_WORDS.contains(&word))
                    && words().all(|word| word != "time"))
                || named.contains(name);
            if is_paging || matches!(*name, LOCATION | RETRY_AFTER | CONTENT_DISPOSITION) {
                shown.lines.push(format!("{name}: {}", String::from_utf8_lossy(value.as_bytes())));
                shown.has_paging |= is_paging;
            }
        }
        shown
    }

    pub(super) fn into_text(self) -> Option<String> {
        (!self.lines.is_empty()).then(|| {
            format!("Response headers:\n{}", shortened(&self.lines.join("\n"), MAX_SHOWN_BYTES))
        })
    }
}

/// Some servers write `identity`, or a charset, as their encoding.
pub(super) fn is_compressed(head: &Parts) -> bool {
    let encoding =
        head.headers.get(CONTENT_ENCODING).and_then(|it| it.to_str().ok()).unwrap_or_default();
    ["br", "compress", "deflate", "gzip", "zstd"]
        .iter()
        .any(|it| encoding.to_ascii_lowercase().contains(it))
}

/// The scopes that an `insufficient_scope` challenge asks for.
pub(super) fn missing_scopes(head: &Parts) -> Option<Vec<String>> {
    if !matches!(head.status, StatusCode::FORBIDDEN | StatusCode::UNAUTHORIZED) {
        return None;
    }
    let lists =
        head.headers.get_all(WWW_AUTHENTICATE).into_iter().filter_map(|it| it.to_str().ok());
    lists.flat_map(http_auth::ChallengeParser::new).flatten().find_map(|challenge| {
        let parameter = |name: &str| {
            let found = challenge.params.iter().find(|(key, _)| key.eq_ignore_ascii_case(name));
            found.map(|(_, value)| value.to_unescaped())
        };
        parameter("error").filter(|error| error == "insufficient_scope")?;
        let scopes: Vec<_> = parameter("scope")?.split_whitespace().map(str::to_owned).collect();
        Some(scopes).filter(|scopes| !scopes.is_empty())
    })
}
