//! What handlers return.

use bytes::Bytes;
use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    Content, IntoToolError, PromptMessage, Requirements, ResourceContents, ResourceLink, ToolError,
    ToolErrorKind, ToolOutput, protocol::json, schema::derive::Derived,
};

/// A value that a handler can return. `O` is what its kind of handler gives in the end.
///
/// | Handler | Returns |
/// |---|---|
/// | Tool | `String`, `&'static str`, `()`, [`Content`], `Vec<Content>`, [`Structured<T>`], [`ToolOutput`] |
/// | Resource | `String`, `&'static str`, `Vec<u8>`, `Bytes`, [`Structured<T>`], [`ResourceContents`], `Vec<ResourceContents>`, or an `Option` of these, where `None` is "not found" |
/// | Prompt | `String`, `&'static str`, [`PromptMessage`], `Vec<PromptMessage>` |
/// | Listing | `Vec<ResourceLink>` |
/// | Completion | `Vec<String>` |
///
/// Each may also be the `Ok` of a `Result` whose error implements [`IntoToolError`].
#[diagnostic::on_unimplemented(
    message = "this handler cannot return `{Self}`",
    label = "this handler's return type",
    note = "a tool returns `String`, `()`, `Content`, `Vec<Content>`, `ToolOutput`, or `Structured<T>` around any `T` that derives `Serialize` and `JsonSchema`",
    note = "a resource returns `String`, `Vec<u8>`, `Structured<T>` or `ResourceContents`; a prompt, `String` or `Vec<PromptMessage>`",
    note = "to fail, return `Result<_, ToolError>`"
)]
pub trait IntoReply<O> {
    /// Converts the value.
    ///
    /// # Errors
    ///
    /// When the value stands for a failure, or cannot be serialized.
    fn into_reply(self) -> Result<O, ToolError>;

    /// Says what `build()` must know. A type that wraps another calls that one's `declare`.
    fn declare(_requirements: &mut Requirements) {}
}

/// A tool's typed output. `T` gives the output schema, and the value is also sent as JSON text.
#[derive(Clone, Copy, Debug, Default)]
pub struct Structured<T>(pub T);

/// What a resource's handler gives; `None` is "not found".
pub(crate) type Contents = Option<Vec<ResourceContents>>;

impl<O, T: IntoReply<O>, E: IntoToolError> IntoReply<O> for Result<T, E> {
    fn into_reply(self) -> Result<O, ToolError> {
        self.map_err(E::into_tool_error)?.into_reply()
    }

    fn declare(requirements: &mut Requirements) {
        T::declare(requirements);
    }
}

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

impl<T: Serialize> IntoReply<Contents> for Structured<T> {
    fn into_reply(self) -> Result<Contents, ToolError> {
        let text = json::to_line(&self.0)
            .map_err(|cause| ToolError::hidden(ToolErrorKind::BadOutput, cause))?;
        ResourceContents::text("", text).mime_type("application/json").into_reply()
    }
}

impl<T: IntoReply<Contents>> IntoReply<Contents> for Option<T> {
    fn into_reply(self) -> Result<Contents, ToolError> {
        self.map_or(Ok(None), T::into_reply)
    }
}

macro_rules! replies {
    ($($output:ty { $($value:ident: $from:ty => $convert:expr,)* })*) => {$($(
        impl IntoReply<$output> for $from {
            fn into_reply(self) -> Result<$output, ToolError> {
                let $value = self;
                Ok($convert)
            }
        }
    )*)*};
}

replies! {
    ToolOutput {
        output: ToolOutput => output,
        text: String => ToolOutput::new().content(text),
        text: &'static str => ToolOutput::new().content(text),
        block: Content => ToolOutput::new().content(block),
        blocks: Vec<Content> => blocks.into_iter().fold(ToolOutput::new(), ToolOutput::content),
    }
    Contents {
        all: Vec<ResourceContents> => Some(all),
        one: ResourceContents => Some(vec![one]),
        text: String => Some(vec![ResourceContents::text("", text)]),
        text: &'static str => Some(vec![ResourceContents::text("", text)]),
        data: Vec<u8> => Some(vec![ResourceContents::blob("", data)]),
        data: Bytes => Some(vec![ResourceContents::blob("", data)]),
    }
    Vec<PromptMessage> {
        all: Vec<PromptMessage> => all,
        one: PromptMessage => vec![one],
        text: String => vec![PromptMessage::user(text)],
        text: &'static str => vec![PromptMessage::user(text)],
    }
    Vec<ResourceLink> {
        links: Vec<ResourceLink> => links,
    }
    Vec<String> {
        values: Vec<String> => values,
    }
}
