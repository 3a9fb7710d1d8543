//! A file, as an argument.

use serde_json::{Value, json};

pub(super) struct File<'v> {
    pub(super) bytes: Vec<u8>,
    pub(super) name: Option<&'v str>,
    pub(super) media_type: Option<&'v str>,
}

/// Which of a part's values are files.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Files {
    All,
    /// Those that fit [`object_schema`].
    OnlyObjects,
}

impl Files {
    pub(super) fn include(self, value: &Value) -> bool {
        self == Self::All || (value["content"].is_string() && value["encoding"].is_string())
    }
}

/// A model cannot write base64 of any length, so a file can also be text.
pub(crate) fn schema() -> Value {
    let base64 = json!({ "type": "string", "contentEncoding": "base64", "description": "The file's bytes, in base64." });
    json!({ "anyOf": [base64, object_schema()] })
}

pub(crate) fn object_schema() -> Value {
    json!({
        "type": "object",
        "description": "A file that is text, or has a name or a media type.",
        "properties": {
            "content": { "type": "string" },
            "encoding": { "type": "string", "enum": ["text", "base64"] },
            "filename": { "type": "string" },
            "media_type": { "type": "string" },
        },
        "required": ["content", "encoding"],
        "additionalProperties": false,
    })
}

impl<'v> File<'v> {
    /// `value` fits the [`schema`].
    pub(super) fn read(value: &'v Value) -> Result<Self, &'static str> {
        let content = value.as_str().or(value["content"].as_str()).ok_or("is no file")?;
        let bytes = match value["encoding"] == "text" {
            true => content.into(),
            // Strictly, but for line ends, or a plain sentence would pass as base64.
            false => {
                base64_simd::STANDARD.decode_to_vec(content.replace(['\r', '\n'], "")).map_err(
                    |_| r#"is not base64; for text, send {"content": "...", "encoding": "text"}"#,
                )?
            }
        };
        let text = |key| value[key].as_str().filter(|text| !text.is_empty());
        let media_type = text("media_type");
        if media_type
            .is_some_and(|it| it.parse::<mime::Mime>().is_err() || it.contains(char::is_control))
        {
            return Err("has a `media_type` that is not one, such as image/png");
        }
        Ok(Self { bytes, name: text("filename"), media_type })
    }
}
