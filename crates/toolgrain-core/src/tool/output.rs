//! A tool's whole result.

use std::convert::Infallible;

use jsonschema::json::JsonText;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use serde_json::{Map, Value};

use crate::{
    call::{error::ToolError, outcome::Outcome},
    protocol::{
        content::Content,
        content_serde::serialize_written,
        json::{self, Writer},
        listing::meta_method,
        revision::{Feature, Revision},
    },
    schema::output::{OutputSchema, WRAPPER_KEY},
};

/// Everything that a tool can return, for when one of the simple return types is not enough.
///
/// Middleware can read and change every part of it. With serde, it is the protocol's JSON.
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
    /// Set if the run did not complete. The rest is then empty.
    incomplete: Option<Box<Outcome<Infallible>>>,
    /// Whether it is sent as it is, with no check against the tool's schema and no cut.
    pub(super) is_unchecked: bool,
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
        let text = json::to_line(value).map_err(ToolError::bad_output)?;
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

    /// The content blocks, to change, add to or remove.
    pub fn blocks_mut(&mut self) -> &mut Vec<Content> {
        &mut self.content
    }

    /// Removes the structured output, and gives its JSON text. A tool with an output schema must
    /// then get another, or be marked as failed.
    pub fn take_structured(&mut self) -> Option<String> {
        self.structured.take()
    }

    /// Marks the result as a failure, or as none.
    pub fn set_error(&mut self, is_error: bool) {
        self.is_error = is_error;
    }

    /// Whether the handler stopped to [ask a question](crate::ask), and will run again. Such an output
    /// is no result: it is empty, and the client gets the question whatever a layer makes of it.
    pub fn needs_input(&self) -> bool {
        matches!(self.incomplete.as_deref(), Some(Outcome::NeedsInput))
    }

    /// What came of the run. `From` turns it back into an output.
    pub fn into_outcome(self) -> Outcome<Self> {
        match self.incomplete.as_deref() {
            None => Outcome::Complete(self),
            Some(Outcome::NeedsInput) => Outcome::NeedsInput,
            Some(Outcome::Plugin(result)) => Outcome::Plugin(result.clone()),
            Some(Outcome::Complete(never)) => match *never {},
        }
    }

    /// The `_meta` entries.
    pub fn meta_entries(&self) -> Option<&Map<String, Value>> {
        self.fields.get("_meta")?.as_object()
    }

    /// For a plugin: has it sent as it is, whatever the tool's output schema and `max_result_text`.
    /// A client that was told of that schema may throw at it.
    pub fn unchecked(self) -> Self {
        Self { is_unchecked: true, ..self }
    }

    /// For a plugin: the result of a [finished](crate::plugin::Ran::Finished) job, to answer another
    /// call with. It has been checked and cut, so it is sent [as it is](Self::unchecked).
    ///
    /// # Errors
    ///
    /// When `json` is no such result.
    pub fn finished(json: &str) -> Result<Self, ToolError> {
        let scan = JsonText::parse(json.as_bytes())?;
        // As a tree, the structured output would lose the order of its keys.
        let (structured, rest): (Vec<_>, _) =
            json::members(scan.root()).partition(|(name, _)| name == "structuredContent");
        let text = |(_, node): &(_, _)| String::from_utf8_lossy(json::text(*node)).into_owned();
        let output = serde_json::from_slice(&json::object_text(rest.into_iter()))?;
        Ok(Self { structured: structured.first().map(text), is_unchecked: true, ..output })
    }

    pub(super) fn to_finished(&self) -> String {
        let mut out = Writer::new();
        self.write(out.raw("{").fields(&self.fields), Revision::LATEST, None);
        out.raw("}");
        String::from_utf8_lossy(&out.into_bytes()).into()
    }

    /// Whether a block is the structured output's own text, which then need not be added.
    pub(super) fn has_structured_as_text(&self) -> bool {
        let Some(json) = &self.structured else { return false };
        // Structured output is kept on one line.
        let on_one_line = |byte| if matches!(byte, b'\r' | b'\n') { b' ' } else { byte };
        let mut texts = self.content.iter().filter_map(Content::as_text);
        texts.any(|text| text.trim().bytes().map(on_one_line).eq(json.bytes()))
    }

    pub(crate) fn check(&self, schema: &OutputSchema) -> Result<(), ToolError> {
        let outcome = match &self.structured {
            Some(output) => schema.check(output),
            None if self.is_error => Ok(()),
            None => Err("the tool has an output schema, but gave no structured output".into()),
        };
        outcome.map_err(ToolError::bad_output)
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
        if let Some(output) = self.structured.as_ref().filter(|_| {
            self.content.is_empty() || (!carries_structure && !self.has_structured_as_text())
        }) {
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

/// A layer answers in a tool's place with `Outcome::Plugin(result).into()`.
impl From<Outcome<Self>> for ToolOutput {
    fn from(outcome: Outcome<Self>) -> Self {
        let incomplete = match outcome {
            Outcome::Complete(output) => return output,
            Outcome::NeedsInput => Outcome::NeedsInput,
            Outcome::Plugin(result) => Outcome::Plugin(result),
        };
        Self { incomplete: Some(Box::new(incomplete)), ..Self::new() }
    }
}

impl Serialize for ToolOutput {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        if self.incomplete.is_some() {
            return Err(serde::ser::Error::custom("the call has not completed"));
        }
        serialize_written(to, |out, revision| {
            out.raw("{").fields(&self.fields);
            out.key("content").array(&self.content, |out, block| block.write(out, revision));
            if let Some(output) = &self.structured {
                out.key("structuredContent").raw(output);
            }
            out.key("isError").value(&self.is_error.into()).raw("}");
        })
    }
}

impl<'de> Deserialize<'de> for ToolOutput {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Sent {
            content: Vec<Content>,
            is_error: Option<bool>,
            #[serde(rename = "_meta")]
            meta: Option<Map<String, Value>>,
        }

        let mut fields = Map::deserialize(from)?;
        if let Some(other) = fields.get("resultType").filter(|it| *it != "complete") {
            return Err(de::Error::custom(format!(
                "the result is not complete: its type is {other}"
            )));
        }
        let structured = fields.remove("structuredContent").filter(|it| !it.is_null());
        let structured = structured.map(|value| value.to_string());
        let Sent { content, is_error, meta } =
            Sent::deserialize(fields).map_err(de::Error::custom)?;
        let fields = meta.map(|meta| ("_meta".to_owned(), meta.into())).into_iter().collect();
        Ok(Self { content, structured, is_error: is_error == Some(true), fields, ..Self::new() })
    }
}
