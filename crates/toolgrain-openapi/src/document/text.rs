//! From a file's bytes to JSON text.

use super::yaml;
use crate::ApiError;

pub(super) fn to_json(bytes: &[u8]) -> Result<String, ApiError> {
    // A byte-order mark chooses the encoding, and is dropped.
    let (text, _, has_errors) = encoding_rs::UTF_8.decode(bytes);
    if has_errors {
        return Err(ApiError::new("the OpenAPI document is not UTF-8 text"));
    }
    if text.trim_start().starts_with('{') {
        return Ok(text.into_owned());
    }
    let documents = yaml::to_json(&text).map_err(|cause| {
        ApiError::new(format!("the OpenAPI document is not valid YAML: {cause}"))
    })?;
    match <[String; 1]>::try_from(documents) {
        Ok([json]) if json.starts_with('{') => Ok(json),
        _ => Err(ApiError::new(
            "the document is not OpenAPI: it is not one JSON object or YAML mapping",
        )),
    }
}
