//! Kinds of media types.

pub(crate) const JSON: &str = "application/json";
pub(crate) const FORM: &str = "application/x-www-form-urlencoded";
pub(crate) const MULTIPART: &str = "multipart/form-data";
pub(crate) const BYTES: &str = "application/octet-stream";
pub(crate) const TEXT: &str = "text/plain; charset=utf-8";

/// The type in lower case, with no parameters. The functions below take this.
pub(crate) fn essence(media_type: &str) -> String {
    media_type.split(';').next().unwrap_or_default().trim().to_ascii_lowercase()
}

pub(crate) fn is_json(essence: &str) -> bool {
    essence.ends_with("/json") || essence.ends_with("+json")
}

pub(crate) fn is_text(essence: &str) -> bool {
    let last_word = essence.rsplit(['/', '+', '-']).next().unwrap_or_default();
    let texts = [
        "csv",
        "graphql",
        "javascript",
        "json",
        "jsonl",
        "ndjson",
        "sql",
        "toml",
        "urlencoded",
        "xml",
        "yaml",
    ];
    essence.starts_with("text/") || texts.contains(&last_word)
}
