//! The format `uri`, for a handler's type. `url::Url` has that format, and takes more.

use std::sync::LazyLock;

use jsonschema::Validator;
use percent_encoding::{AsciiSet, utf8_percent_encode};
use serde_json::json;

/// What browsers show as it is, though a URI may not have it. So is anything beyond ASCII.
const SHOWN_RAW: &AsciiSet =
    &AsciiSet::EMPTY.add(b'[').add(b']').add(b'{').add(b'}').add(b'|').add(b'^').add(b'`');

/// Whether `text` is a URI, once it is encoded as a browser would send it.
pub(super) fn is_link(text: &str) -> bool {
    static URI: LazyLock<Validator> = LazyLock::new(|| {
        let options = jsonschema::options().should_validate_formats(true);
        options.build(&json!({ "format": "uri" })).expect("the schema is valid")
    });
    // Brackets in the host enclose an IPv6 address, and must stay.
    let host = text.find("://").map_or(0, |at| at + "://".len());
    let path = text[host..].find(['/', '?', '#']).map_or(text.len(), |at| host + at);
    let origin = utf8_percent_encode(&text[..path], &AsciiSet::EMPTY);
    let encoded: String = origin.chain(utf8_percent_encode(&text[path..], SHOWN_RAW)).collect();
    URI.is_valid(&encoded.into())
}
