//! The method, and the media types that a request sends and accepts.

use http::{
    HeaderMap, Method, StatusCode,
    header::{ACCEPT, CONTENT_ENCODING, CONTENT_TYPE},
    request::Parts,
};

use super::unrepeated;
use crate::refusal::Refusal;

pub(crate) const JSON: &str = "application/json";
pub(crate) const EVENT_STREAM: &str = "text/event-stream";

pub(crate) fn check(request: &Parts) -> Result<(), Refusal> {
    if request.method != Method::POST {
        return Err(Refusal::method_not_allowed("POST"));
    }
    let headers = &request.headers;
    let content_type = headers.get(CONTENT_TYPE).and_then(|sent| sent.to_str().ok());
    if !content_type.is_some_and(|sent| names(essence(unrepeated(sent).as_bytes()), JSON)) {
        let text = "The Content-Type must be application/json.";
        return Err(Refusal::invalid(StatusCode::UNSUPPORTED_MEDIA_TYPE, text));
    }
    if headers.get(CONTENT_ENCODING).is_some_and(|sent| !names(sent.as_bytes(), "identity")) {
        let text = "The body must have no Content-Encoding.";
        return Err(Refusal::invalid(StatusCode::UNSUPPORTED_MEDIA_TYPE, text));
    }
    let admits_json = [JSON, "application/*", "*/*"].iter().find_map(|name| accepts(headers, name));
    if !admits_json.unwrap_or_else(|| ranges(headers).next().is_none()) {
        let text = "The Accept header must admit application/json.";
        return Err(Refusal::invalid(StatusCode::NOT_ACCEPTABLE, text));
    }
    Ok(())
}

/// Only by name: a client that sends `*/*` expects JSON.
pub(crate) fn accepts_events(headers: &HeaderMap) -> bool {
    accepts(headers, EVENT_STREAM) == Some(true)
}

/// `None` if no range has this name; `false` if it has the weight zero.
fn accepts(headers: &HeaderMap, name: &str) -> Option<bool> {
    let range = ranges(headers).find(|range| names(essence(range), name))?;
    let mut parameters = range.split(|byte| *byte == b';').skip(1).map(<[u8]>::trim_ascii);
    Some(!parameters.any(|parameter| match parameter {
        [b'q' | b'Q', b'=', weight @ ..] => weight.iter().all(|byte| b"0.".contains(byte)),
        _ => false,
    }))
}

fn ranges(headers: &HeaderMap) -> impl Iterator<Item = &[u8]> {
    let lists = headers.get_all(ACCEPT).into_iter();
    let ranges = lists.flat_map(|list| list.as_bytes().split(|byte| *byte == b','));
    ranges.filter(|range| !range.trim_ascii().is_empty())
}

fn essence(media_type: &[u8]) -> &[u8] {
    media_type.split(|byte| *byte == b';').next().unwrap_or_default()
}

fn names(text: &[u8], name: &str) -> bool {
    text.trim_ascii().eq_ignore_ascii_case(name.as_bytes())
}
