//! What the handlers of tools return.

use schemars::JsonSchema;
use serde::Serialize;

use super::output::ToolOutput;
use crate::{
    call::error::ToolError,
    handler::{
        extract::Requirements,
        reply::{IntoReply, Structured, replies},
    },
    protocol::content::Content,
    schema::derive::Derived,
};

impl IntoReply<ToolOutput> for () {
    fn into_reply(self) -> Result<ToolOutput, ToolError> {
        Ok(ToolOutput::new())
    }
}

impl<T: Serialize + JsonSchema + 'static> IntoReply<ToolOutput> for Structured<T> {
    fn into_reply(self) -> Result<ToolOutput, ToolError> {
        ToolOutput::new().structured(&self.0)
    }

    fn declare(requirements: &mut Requirements) {
        requirements.output = Some(Derived::of_output::<T>());
    }
}

replies! {
    ToolOutput {
        output: ToolOutput => output,
        text: String => ToolOutput::new().content(text),
        text: &'static str => ToolOutput::new().content(text),
        block: Content => ToolOutput::new().content(block),
        blocks: Vec<Content> => blocks.into_iter().fold(ToolOutput::new(), ToolOutput::content),
    }
}
