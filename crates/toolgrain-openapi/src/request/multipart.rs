//! A `multipart/form-data` body.

use std::collections::HashMap;

use bytes::Bytes;
use http::HeaderValue;
use percent_encoding::percent_encode_byte;
use serde_json::{Map, Value};
use toolgrain_core::ToolError;

use super::{body::Encoding, file::File, pairs, refuse, style};
use crate::{media, text::hex_digest};

struct Part {
    /// Its headers, each with its line end.
    head: String,
    bytes: Vec<u8>,
}

/// Gives the body's media type and its bytes.
pub(super) fn write(
    fields: &Map<String, Value>,
    encodings: &HashMap<String, Encoding>,
    reserved: &[String],
) -> Result<(HeaderValue, Bytes), ToolError> {
    // Files go last, since a server that streams one may not read what follows it.
    let (mut parts, mut files, plain) = (Vec::new(), Vec::new(), Encoding::default());
    for (name, value) in style::entries(fields) {
        let encoding = encodings.get(name).unwrap_or(&plain);
        let list = if encoding.files.is_some() { &mut files } else { &mut parts };
        list.extend(parts_of(name, value, encoding, reserved).map_err(|why| refuse(name, &why))?);
    }
    parts.append(&mut files);

    // No part can hold its own digest, so none can end early.
    let boundary = hex_digest(parts.iter().flat_map(|it| [it.head.as_bytes(), &it.bytes]), 32);
    let mut body =
        Vec::with_capacity(parts.iter().map(|it| it.head.len() + it.bytes.len() + 80).sum());
    for Part { head, bytes } in parts {
        body.extend(format!("--{boundary}\r\n{head}\r\n").bytes());
        body.extend(bytes);
        body.extend(b"\r\n");
    }
    body.extend(format!("--{boundary}--\r\n").bytes());
    Ok((format!("{}; boundary={boundary}", media::MULTIPART).try_into()?, body.into()))
}

fn parts_of(
    name: &str,
    value: &Value,
    encoding: &Encoding,
    reserved: &[String],
) -> Result<Vec<Part>, String> {
    let stated = encoding.media_type.as_deref();
    if let Some(style) = encoding.style.filter(|_| encoding.files.is_none()) {
        let part = |(key, items): (String, Vec<_>)| {
            pairs::check_key(&key, Some(name), reserved)?;
            Ok(Part::new(&key, None, None, items.join(pairs::delimiter(style)).into()))
        };
        return pairs::split(name, value, style).into_iter().map(part).collect();
    }
    let items = value.as_array().filter(|_| encoding.files.is_some() || !encoding.is_json());
    let items = items.map_or(std::slice::from_ref(value), Vec::as_slice);
    let part = |item: &Value| {
        Ok(if encoding.files.is_some_and(|files| files.include(item)) {
            let File { bytes, name: filename, media_type } = File::read(item)?;
            let media_type = media_type.or(stated).unwrap_or(media::BYTES);
            Part::new(name, Some(filename.unwrap_or(name)), Some(media_type), bytes)
        } else if encoding.is_json() || item.is_object() || item.is_array() {
            Part::new(name, None, stated.or(Some(media::JSON)), item.to_string().into())
        } else {
            Part::new(name, None, stated, style::text(item).into_owned().into())
        })
    };
    style::elements(items).map(part).collect()
}

impl Part {
    fn new(name: &str, filename: Option<&str>, media_type: Option<&str>, bytes: Vec<u8>) -> Self {
        let mut head = format!("Content-Disposition: form-data; name=\"{}\"", quotable(name));
        head.extend(filename.map(|it| format!("; filename=\"{}\"", quotable(it))));
        head.push_str("\r\n");
        head.extend(
            media_type.map(|it| format!("Content-Type: {}\r\n", it.replace(char::is_control, ""))),
        );
        Self { head, bytes }
    }
}

/// As browsers do, this escapes only what would end the quotes or the line.
fn quotable(text: &str) -> String {
    let mut quotable = String::with_capacity(text.len());
    for letter in text.chars() {
        match letter.is_ascii_control() || matches!(letter, '"' | '\\') {
            true => quotable.push_str(percent_encode_byte(letter as u8)),
            false => quotable.push(letter),
        }
    }
    quotable
}
