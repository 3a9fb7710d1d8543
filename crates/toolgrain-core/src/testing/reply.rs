//! What the client gets back.

use serde::de::{self, DeserializeOwned};
use serde_json::Value;

use crate::{
    call::progress::Progress,
    protocol::revision::{Feature, Revision},
    schema::output::WRAPPER_KEY,
};

/// The result of a request, with all that came before it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Reply {
    /// The JSON-RPC `result`.
    pub result: Value,
    /// The progress that was reported, in order.
    pub progress: Vec<Progress>,
    /// The other notifications that were sent, in order.
    pub notifications: Vec<Value>,
    /// The questions that were asked, in order: each one's name and request.
    pub questions: Vec<(String, Value)>,
    pub(super) revision: Revision,
}

impl Reply {
    /// The text of a tool's result, a resource's contents or a prompt's messages, a line each.
    pub fn text(&self) -> String {
        let items = ["content", "contents", "messages"]
            .into_iter()
            .filter_map(|key| self.result[key].as_array())
            .flatten();
        items
            .filter_map(|item| item["text"].as_str().or(item["content"]["text"].as_str()))
            .collect::<Vec<_>>()
            .join("\n")
    }

    /// Whether the tool failed.
    pub fn is_error(&self) -> bool {
        self.result["isError"] == true
    }

    /// A tool's [`Structured`](crate::Structured) output, the same in every revision.
    ///
    /// # Errors
    ///
    /// When there is none, or it does not fit `T`.
    pub fn structured<T: DeserializeOwned>(&self) -> Result<T, serde_json::Error> {
        if self.is_error() && self.result.get("structuredContent").is_none() {
            return Err(de::Error::custom(format!("the tool failed: {}", self.text())));
        }
        let as_text = serde_json::from_str(self.text().lines().last().unwrap_or_default());
        if !self.revision.has(Feature::StructuredOutput) {
            return serde_json::from_value(as_text?);
        }
        let missing = || de::Error::custom("the result has no structured output");
        let sent = self.result.get("structuredContent").ok_or_else(missing)?;
        // Two revisions wrap what is not an object. The text, if it is there, is never wrapped.
        let is_wrapped = !self.revision.has(Feature::AnyStructuredOutput)
            && sent.as_object().is_some_and(|members| members.keys().eq([WRAPPER_KEY]))
            && as_text.ok().as_ref() != Some(sent);
        T::deserialize(if is_wrapped { &sent[WRAPPER_KEY] } else { sent })
    }
}
