//! Which of a body's media types is sent, and how its fields are written in it.

use std::collections::HashMap;

use super::fields::is_file;
use crate::{
    document::{
        Object,
        parameter::{Location, Style},
    },
    media,
    request::body::{Encoding, Format},
    schema::view::View,
};

/// The format of a body with this schema, and its `Content-Type`.
pub(super) fn format_of<'m>(
    media_type: &'m str,
    schema: &View<'_>,
) -> Result<(Format, &'m str), String> {
    let essence = media::essence(media_type);
    let is_range = essence.contains('*');
    Ok(match essence.as_str() {
        json if media::is_json(json) => {
            (Format::Json, if is_range { media::JSON } else { media_type })
        }
        media::FORM if schema.is("string") => (Format::Text, media_type),
        media::FORM => (Format::Form, media_type),
        media::MULTIPART => (Format::Multipart, media::MULTIPART),
        other if other.starts_with("multipart/") => {
            return Err(format!(
                "its body is {other}, and the only multipart that is sent is form-data"
            ));
        }
        _ if is_range && (is_file(schema) || schema.is_anything()) => (Format::File, media::BYTES),
        _ if is_range && schema.is("string") => (Format::Text, media::TEXT),
        _ if is_range => (Format::Json, media::JSON),
        text if media::is_text(text) || (schema.is("string") && !is_file(schema)) => {
            (Format::Text, media_type)
        }
        _ => (Format::File, media_type),
    })
}

/// The media type of the lowest rank is sent.
pub(super) fn rank(media_type: &str) -> u8 {
    match media::essence(media_type).as_str() {
        media::JSON => 0,
        other if other.starts_with("multipart/") && other != media::MULTIPART => 7,
        range if range.contains('*') => 6,
        json if media::is_json(json) => 1,
        media::FORM => 2,
        media::MULTIPART => 3,
        text if media::is_text(text) => 4,
        _ => 5,
    }
}

pub(super) fn encodings(content: &Object<'_>) -> Result<HashMap<String, Encoding>, String> {
    let all = content.object("encoding");
    let read = |(name, _): (&str, _)| {
        let encoding = all.object(name);
        let has_style =
            ["style", "explode", "allowReserved"].iter().any(|it| encoding.get(it).is_some());
        let style = has_style.then(|| Style::read(&encoding, Location::Query)).transpose()?;
        // It may be a list, or a range.
        let listed = encoding.text("contentType").unwrap_or_default();
        let media_type =
            listed.split(',').map(str::trim).find(|it| !it.is_empty() && !it.contains('*'));
        Ok((
            name.to_owned(),
            Encoding { style, media_type: media_type.map(str::to_owned), files: None },
        ))
    };
    all.members().map(read).collect()
}
