//! What the handlers of resources return.

use bytes::Bytes;
use serde::Serialize;

use crate::{
    call::error::ToolError,
    handler::reply::{IntoReply, Structured, replies},
    protocol::{
        content::{ResourceContents, ResourceLink},
        json,
    },
};

/// What a resource's handler gives; `None` is "not found".
pub(crate) type Contents = Option<Vec<ResourceContents>>;

impl<T: Serialize> IntoReply<Contents> for Structured<T> {
    fn into_reply(self) -> Result<Contents, ToolError> {
        let text = json::to_line(&self.0).map_err(ToolError::bad_output)?;
        ResourceContents::text("", text).mime_type("application/json").into_reply()
    }
}

impl<T: IntoReply<Contents>> IntoReply<Contents> for Option<T> {
    fn into_reply(self) -> Result<Contents, ToolError> {
        self.map_or(Ok(None), T::into_reply)
    }
}

replies! {
    Contents {
        all: Vec<ResourceContents> => Some(all),
        one: ResourceContents => Some(vec![one]),
        text: String => Some(vec![ResourceContents::text("", text)]),
        text: &'static str => Some(vec![ResourceContents::text("", text)]),
        data: Vec<u8> => Some(vec![ResourceContents::blob("", data)]),
        data: Bytes => Some(vec![ResourceContents::blob("", data)]),
    }
    Vec<ResourceLink> {
        links: Vec<ResourceLink> => links,
    }
}
