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

pub(crate) fn check(request: &Parts, accepted: Accepted) -> Result<(), Refusal> {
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
    if !accepted.json {
        let text = "The Accept header must admit application/json.";
        return Err(Refusal::invalid(StatusCode::NOT_ACCEPTABLE, text));
    }
    Ok(())
}

/// What the Accept header admits.
#[derive(Clone, Copy)]
pub(crate) struct Accepted {
    json: bool,
    /// Only by name: a client that sends `*/*` expects JSON.
    pub(crate) events: bool,
}

impl Accepted {
    pub(crate) fn read(headers: &HeaderMap) -> Self {
        const NAMES: [&str; 4] = [EVENT_STREAM, JSON, "application/*", "*/*"];
        // The first range of each name decides.
        let (mut verdicts, mut is_empty) = ([None; NAMES.len()], true);
        for range in ranges(headers) {
            is_empty = false;
            let essence = essence(range);
            if let Some(at) = NAMES.iter().position(|name| names(essence, name)) {
                verdicts[at].get_or_insert_with(|| !has_weight_zero(&range[essence.len()..]));
            }
        }
        let [events, json @ ..] = verdicts;
        Self {
            json: json.into_iter().flatten().next().unwrap_or(is_empty),
            events: events == Some(true),
        }
    }
}

fn has_weight_zero(parameters: &[u8]) -> bool {
    parameters.split(|byte| *byte == b';').any(|parameter| match parameter.trim_ascii() {
        [b'q' | b'Q', b'=', weight @ ..] => weight.iter().all(|byte| b"0.".contains(byte)),
        _ => false,
    })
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
