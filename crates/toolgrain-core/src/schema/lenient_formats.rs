//! Formats that are checked as a stricter one, once the text is put into ASCII.

use std::sync::LazyLock;

use jsonschema::Validator;
use percent_encoding::{AsciiSet, utf8_percent_encode};
use serde_json::json;

/// What browsers show as it is, though a URI may not have it. So is anything beyond ASCII.
const SHOWN_RAW: &AsciiSet =
    &AsciiSet::EMPTY.add(b'[').add(b']').add(b'{').add(b'}').add(b'|').add(b'^').add(b'`');

/// Whether `text` is a URI, once it is encoded as a browser would send it. `url::Url` has the format
/// `uri`, and takes such links.
pub(super) fn is_link(text: &str) -> bool {
    static URI: LazyLock<Validator> = LazyLock::new(|| validator("uri"));
    // Brackets in the host enclose an IPv6 address, and must stay.
    let host = text.find("://").map_or(0, |at| at + "://".len());
    let path = text[host..].find(['/', '?', '#']).map_or(text.len(), |at| host + at);
    let origin = utf8_percent_encode(&text[..path], &AsciiSet::EMPTY);
    let encoded: String = origin.chain(utf8_percent_encode(&text[path..], SHOWN_RAW)).collect();
    URI.is_valid(&encoded.into())
}

pub(super) fn is_idn_hostname(text: &str) -> bool {
    static HOSTNAME: LazyLock<Validator> = LazyLock::new(|| validator("hostname"));
    HOSTNAME.is_valid(&with_ascii_letters(text).into())
}

pub(super) fn is_idn_email(text: &str) -> bool {
    static EMAIL: LazyLock<Validator> = LazyLock::new(|| validator("email"));
    EMAIL.is_valid(&with_ascii_letters(text).into())
}

/// Lets any visible character beyond ASCII count as a letter. IDNA's own tables would add some
/// twenty crates to every user's build.
fn with_ascii_letters(text: &str) -> String {
    text.replace(|it: char| !it.is_ascii() && !it.is_whitespace() && !it.is_control(), "a")
}

fn validator(format: &str) -> Validator {
    let options = jsonschema::options().should_validate_formats(true);
    options.build(&json!({ "format": format })).expect("the schema is valid")
}
