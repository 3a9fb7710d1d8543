//! What handlers return.

use super::extract::Requirements;
use crate::call::error::{IntoToolError, ToolError};

/// A value that a handler can return. `O` is what its kind of handler gives in the end.
///
/// | Handler | Returns |
/// |---|---|
/// | Tool | `String`, `&'static str`, `()`, [`Content`](crate::Content), `Vec<Content>`, [`Structured<T>`], [`ToolOutput`](crate::ToolOutput) |
/// | Resource | `String`, `&'static str`, `Vec<u8>`, `Bytes`, [`Structured<T>`], [`ResourceContents`](crate::ResourceContents), `Vec<ResourceContents>`, or an `Option` of these, where `None` is "not found" |
/// | Prompt | `String`, `&'static str`, [`PromptMessage`](crate::PromptMessage), `Vec<PromptMessage>` |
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

impl<O, T: IntoReply<O>, E: IntoToolError> IntoReply<O> for Result<T, E> {
    fn into_reply(self) -> Result<O, ToolError> {
        self.map_err(E::into_tool_error)?.into_reply()
    }

    fn declare(requirements: &mut Requirements) {
        T::declare(requirements);
    }
}

/// Implements [`IntoReply`] for types whose conversion cannot fail.
macro_rules! replies {
    ($($output:ty { $($value:ident: $from:ty => $convert:expr,)* })*) => {$($(
        impl IntoReply<$output> for $from {
            fn into_reply(self) -> Result<$output, $crate::call::error::ToolError> {
                let $value = self;
                Ok($convert)
            }
        }
    )*)*};
}
pub(crate) use replies;
