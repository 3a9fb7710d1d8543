//! A tool's whole result.

use serde::Serialize;
use serde_json::{Map, Value};

use crate::{
    Content, Revision, ToolError, ToolErrorKind,
    protocol::{
        json::{self, Writer},
        listing::meta_method,
        revision::Feature,
    },
    schema::output::{OutputSchema, WRAPPER_KEY},
};

/// Everything that a tool can return, for when one of the simple return types is not enough.
///
/// ```
/// use toolgrain_core::{ToolError, ToolOutput};
///
/// async fn weather() -> Result<ToolOutput, ToolError> {
///     ToolOutput::new().content("It is mild.").structured(&serde_json::json!({ "celsius": 18 }))
/// }
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct ToolOutput {
    content: Vec<Content>,
    structured: Option<String>,
    is_error: bool,
    fields: Map<String, Value>,
}

impl ToolOutput {
    /// An empty result. If it stays empty, the client gets one short text that says so.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a block, or text.
    pub fn content(mut self, content: impl Into<Content>) -> Self {
        self.content.push(content.into());
        self
    }

    /// Sets the structured output. With no other content, it is also sent as JSON text.
    ///
    /// # Errors
    ///
    /// When `value` cannot be serialized as JSON.
    pub fn structured(mut self, value: &impl Serialize) -> Result<Self, ToolError> {
        let text = json::to_line(value)
            .map_err(|cause| ToolError::hidden(ToolErrorKind::BadOutput, cause))?;
        self.structured = Some(text);
        Ok(self)
    }

    /// Marks the result as a failure that the model should read.
    pub fn failed(mut self) -> Self {
        self.is_error = true;
        self
    }

    meta_method!(fields);

    /// The content blocks.
    pub fn blocks(&self) -> &[Content] {
        &self.content
    }

    /// The structured output, as JSON text.
    pub fn structured_json(&self) -> Option<&str> {
        self.structured.as_deref()
    }

    /// Whether the result is marked as [`failed`](Self::failed).
    pub fn is_error(&self) -> bool {
        self.is_error
    }

    /// The `_meta` entries, which the reply joins with the server's own.
    pub(crate) fn meta_entries(&self) -> Option<&Map<String, Value>> {
        self.fields.get("_meta")?.as_object()
    }

    pub(crate) fn check(&self, schema: &OutputSchema) -> Result<(), ToolError> {
        let outcome = match &self.structured {
            Some(output) => schema.check(output),
            None if self.is_error => Ok(()),
            None => Err("the tool has an output schema, but gave no structured output".into()),
        };
        outcome.map_err(|cause| ToolError::hidden(ToolErrorKind::BadOutput, cause))
    }

    pub(crate) fn write(
        &self,
        out: &mut Writer,
        revision: Revision,
        schema: Option<&OutputSchema>,
    ) {
        let carries_structure = revision.has(Feature::StructuredOutput);
        out.key("content").raw("[");
        for block in &self.content {
            block.write(out.element(), revision);
        }
        if let Some(output) =
            self.structured.as_ref().filter(|_| self.content.is_empty() || !carries_structure)
        {
            out.element().raw(r#"{"type":"text","text":"#).string(output).raw("}");
        }
        // Bedrock refuses a result with no content.
        if self.content.is_empty() && self.structured.is_none() {
            let text = if self.is_error {
                "The call failed, with no output."
            } else {
                "Done, with no output."
            };
            Content::text(text).write(out.element(), revision);
        }
        out.raw("]");
        if let Some(output) = self.structured.as_ref().filter(|_| carries_structure) {
            let is_object = schema.map_or_else(|| output.starts_with('{'), OutputSchema::is_object);
            out.key("structuredContent");
            if is_object || revision.has(Feature::AnyStructuredOutput) {
                out.raw(output);
            } else {
                out.raw("{").key(WRAPPER_KEY).raw(output).raw("}");
            }
        }
        if self.is_error {
            out.key("isError").raw("true");
        }
    }
}
