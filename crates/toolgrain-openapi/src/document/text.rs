//! From a file's bytes to JSON text.

use serde_json::Value;
use serde_saphyr::{DuplicateKeyPolicy, NonFiniteFloatPolicy, budget, options};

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
    // The parser's own limits are for small files. These grow with the document, and still stop
    // aliases that multiply.
    let most = text.len().max(1 << 20);
    let options = options! {
        strict_booleans: true,
        leading_zero_numbers_as_strings: true,
        duplicate_keys: DuplicateKeyPolicy::LastWins,
        non_finite_float_policy: NonFiniteFloatPolicy::AsString,
        with_snippet: false,
        budget: budget! {
            max_events: most,
            max_nodes: most,
            max_depth: 100,
            enforce_alias_anchor_ratio: false,
        },
    };
    let documents: Vec<Value> = serde_saphyr::from_str_multiple_with_options(&text, options)
        .map_err(|cause| {
            ApiError::new(format!("the OpenAPI document is not valid YAML: {cause}"))
        })?;
    match &documents[..] {
        [document @ Value::Object(_)] => Ok(document.to_string()),
        _ => Err(ApiError::new(
            "the document is not OpenAPI: it is not one JSON object or YAML mapping",
        )),
    }
}
