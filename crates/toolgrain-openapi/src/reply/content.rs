//! A response's body as the content that suits its media type.

use encoding_rs::{Encoding, UTF_8, WINDOWS_1252};
use http::{HeaderMap, header::CONTENT_TYPE};
use serde_json::{Value, value::RawValue};
use toolgrain_core::{Content, ResourceContents};

use crate::media;

/// Model APIs refuse a whole request over an image of any other type.
const IMAGES: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/webp"];

/// A longer result is nearly always cut, and then loses its structured output anyway.
const MAX_STRUCTURED_BYTES: usize = 256 << 10;
/// serde_json, which some hosts use, reads 128 levels, and the message adds a few.
const MAX_DEPTH: usize = 120;

pub(super) enum Payload {
    Empty,
    Text { text: String, is_json: bool },
    File { bytes: Vec<u8>, media_type: String },
}

impl Payload {
    pub(super) fn of(bytes: Vec<u8>, headers: &HeaderMap, is_cut: bool) -> Self {
        let stated = headers.get(CONTENT_TYPE).and_then(|it| it.to_str().ok()).unwrap_or_default();
        let essence = media::essence(stated);
        let is_surely_file = ["image/", "audio/", "video/", "application/pdf"]
            .iter()
            .any(|it| essence.starts_with(it));
        // Many APIs give text a type of their own, or none.
        let looks_like_text = || !is_surely_file && !bytes.contains(&0) && is_utf8(&bytes);
        if bytes.is_empty() {
            Self::Empty
        } else if media::is_text(&essence) || looks_like_text() {
            Self::Text {
                text: decode(&bytes, stated),
                is_json: media::is_json(&essence) && !is_cut,
            }
        } else {
            Self::File {
                bytes,
                media_type: if essence.is_empty() { media::BYTES.into() } else { essence },
            }
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        matches!(self, Self::Empty)
    }

    /// Whether it is worth sending as structured output, where no schema asks for that.
    pub(super) fn suits_structure(&self) -> bool {
        let Self::Text { text, is_json: true } = self else { return false };
        text.len() <= MAX_STRUCTURED_BYTES
            && text.trim_start().starts_with('{')
            && !may_break_clients(text)
    }

    /// `None` also if it only claims to be JSON. As text, its numbers keep every digit.
    pub(super) fn json(&self) -> Option<&RawValue> {
        let Self::Text { text, is_json: true } = self else { return None };
        serde_json::from_str(text).ok()
    }

    pub(super) fn map_text(self, change: impl FnOnce(String) -> String) -> Self {
        match self {
            Self::Text { text, is_json } => Self::Text { text: change(text), is_json },
            other => other,
        }
    }

    /// The start of a text is of use, and that of a file is not.
    pub(super) fn only_if_text(self) -> Self {
        if matches!(self, Self::Text { .. }) { self } else { Self::Empty }
    }

    pub(super) fn into_text(self) -> Option<String> {
        if let Self::Text { text, .. } = self { Some(text) } else { None }
    }

    pub(super) fn into_content(self, tool: &str) -> Option<Content> {
        Some(match self {
            Self::Empty => return None,
            Self::Text { text, .. } => Content::text(text),
            Self::File { bytes, media_type } if IMAGES.contains(&&*media_type) => {
                Content::image(bytes, media_type)
            }
            Self::File { bytes, media_type } if media_type.starts_with("audio/") => {
                Content::audio(bytes, media_type)
            }
            // The URI does not tell where the API is.
            Self::File { bytes, media_type } => Content::resource(
                ResourceContents::blob(format!("response:{tool}"), bytes).mime_type(media_type),
            ),
        })
    }
}

/// The limit on a body may have cut its last letter.
fn is_utf8(bytes: &[u8]) -> bool {
    str::from_utf8(bytes).err().is_none_or(|error| error.error_len().is_none())
}

/// Whether clients' parsers could refuse this JSON, for its depth or for half of a surrogate pair.
fn may_break_clients(json: &str) -> bool {
    let mut depths = json.bytes().scan(0_usize, |depth, byte| {
        *depth = (*depth + usize::from(matches!(byte, b'[' | b'{')))
            .saturating_sub(usize::from(matches!(byte, b']' | b'}')));
        Some(*depth)
    });
    depths.any(|depth| depth > MAX_DEPTH)
        || ((json.contains("\\ud") || json.contains("\\uD"))
            && serde_json::from_str::<Value>(json).is_err())
}

fn decode(bytes: &[u8], media_type: &str) -> String {
    let parsed = media_type.contains(';').then(|| media_type.parse::<mime::Mime>().ok()).flatten();
    let charset = parsed.as_ref().and_then(|it| it.get_param(mime::CHARSET));
    let encoding = charset.and_then(|it| Encoding::for_label(it.as_str().as_bytes()));
    // Text with no charset was once Latin-1, and old servers still send that.
    let is_latin = || media_type.starts_with("text/") && !is_utf8(bytes);
    let encoding = encoding.unwrap_or_else(|| if is_latin() { WINDOWS_1252 } else { UTF_8 });
    encoding.decode(bytes).0.into_owned()
}
