//! Content blocks: what tools return and prompts hold.

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::{
    json::{self, Writer},
    listing::{annotating_methods, describing_methods, meta_method},
    revision::{Feature, Revision},
};

/// A side of a conversation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Role {
    /// The person.
    User,
    /// The model.
    Assistant,
}

impl Role {
    pub(crate) fn as_str(self) -> &'static str {
        match self {
            Self::User => "user",
            Self::Assistant => "assistant",
        }
    }
}

/// One block of text, an image, audio, a link to a resource, or a resource's contents.
///
/// A client whose revision lacks the kind gets text that describes the block. With serde, a block is
/// the protocol's JSON in the latest revision, so any part of it can be read and rewritten.
///
/// ```
/// use toolgrain_core::{Content, ResourceLink, Role};
///
/// async fn chart() -> Vec<Content> {
///     vec![
///         Content::text("Sales by month").audience([Role::User]),
///         Content::image(vec![0x89, b'P', b'N', b'G'], "image/png"),
///         Content::link(ResourceLink::new("sales://2026.csv", "data")),
///     ]
/// }
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Content {
    kind: Kind,
    pub(super) fields: Map<String, Value>,
}

#[derive(Clone, Debug)]
enum Kind {
    Text(String),
    Image(Bytes, String),
    Audio(Bytes, String),
    Link,
    Resource(Box<ResourceContents>),
}

impl Content {
    /// Text.
    pub fn text(text: impl Into<String>) -> Self {
        Self::new(Kind::Text(text.into()))
    }

    /// An image, from its raw bytes.
    pub fn image(data: impl Into<Bytes>, mime_type: impl Into<String>) -> Self {
        Self::new(Kind::Image(data.into(), mime_type.into()))
    }

    /// Audio, from its raw bytes.
    pub fn audio(data: impl Into<Bytes>, mime_type: impl Into<String>) -> Self {
        Self::new(Kind::Audio(data.into(), mime_type.into()))
    }

    /// A link to a resource that the client can read.
    pub fn link(link: ResourceLink) -> Self {
        Self { kind: Kind::Link, fields: link.0 }
    }

    /// A resource's contents, embedded.
    pub fn resource(contents: ResourceContents) -> Self {
        Self::new(Kind::Resource(Box::new(contents)))
    }

    annotating_methods!(fields);
    meta_method!(fields);

    /// The text, if this is a text block.
    pub fn as_text(&self) -> Option<&str> {
        match &self.kind {
            Kind::Text(text) => Some(text),
            _ => None,
        }
    }

    /// The text of a text block, or of an embedded resource, to change.
    pub fn text_mut(&mut self) -> Option<&mut String> {
        match &mut self.kind {
            Kind::Text(text) => Some(text),
            Kind::Resource(contents) => match &mut contents.body {
                Body::Text(text) => Some(text),
                Body::Blob(_) => None,
            },
            _ => None,
        }
    }

    /// The bytes that a model reads of it as text.
    pub(crate) fn text_size(&mut self) -> usize {
        match self.kind {
            Kind::Link => self.link_as_text().text_size(),
            _ => self.text_mut().map_or(0, |text| text.len()),
        }
    }

    fn new(kind: Kind) -> Self {
        Self { kind, fields: Map::new() }
    }

    /// Whether a request for a model's completion can hold this block.
    pub(crate) fn can_be_sampled(&self) -> bool {
        matches!(self.kind, Kind::Text(_) | Kind::Image(..) | Kind::Audio(..))
    }

    pub(crate) fn write(&self, out: &mut Writer, revision: Revision) {
        match &self.kind {
            Kind::Text(text) => out.raw(r#"{"type":"text","text":"#).string(text),
            Kind::Image(data, mime_type) => write_media(out, "image", data, mime_type),
            Kind::Audio(data, mime_type) if revision.has(Feature::Audio) => {
                write_media(out, "audio", data, mime_type)
            }
            Kind::Audio(data, mime_type) => out.raw(r#"{"type":"text","text":"#).string(&format!(
                "[{} bytes of {mime_type} audio, which protocol revision {revision} cannot carry]",
                data.len(),
            )),
            Kind::Link if revision.has(Feature::ResourceLinks) => {
                out.raw(r#"{"type":"resource_link""#)
            }
            Kind::Link => return self.link_as_text().write(out, revision),
            Kind::Resource(contents) => {
                contents.write(out.raw(r#"{"type":"resource","resource":"#), revision);
                &mut *out
            }
        };
        if !self.fields.is_empty() {
            out.fields(&revision.known_fields(&self.fields));
        }
        out.raw("}");
    }

    fn link_as_text(&self) -> Self {
        let field = |name| self.fields.get(name).and_then(Value::as_str).unwrap_or_default();
        let text =
            format!("[Resource {}: {}] {}", field("name"), field("uri"), field("description"));
        let mut content = Self::text(text.trim_end());
        content.fields.extend(self.fields.clone().remove_entry("annotations"));
        content
    }
}

fn write_media<'w>(
    out: &'w mut Writer,
    kind: &str,
    data: &[u8],
    mime_type: &str,
) -> &'w mut Writer {
    out.raw("{").key("type").string(kind).key("mimeType").string(mime_type).key("data").base64(data)
}

impl From<String> for Content {
    fn from(text: String) -> Self {
        Self::text(text)
    }
}

impl From<&str> for Content {
    fn from(text: &str) -> Self {
        Self::text(text)
    }
}

/// A resource's address and description: an item of a listing, or a [`Content::link`].
#[derive(Clone, Debug)]
#[must_use]
pub struct ResourceLink(pub(crate) Map<String, Value>);

impl ResourceLink {
    /// A link to the resource at `uri`.
    pub fn new(uri: impl Into<String>, name: impl Into<String>) -> Self {
        Self(json::object(json!({ "uri": uri.into(), "name": name.into() })))
    }

    /// Sets the resource's media type.
    pub fn mime_type(mut self, mime_type: impl Into<String>) -> Self {
        self.0.insert("mimeType".into(), mime_type.into().into());
        self
    }

    /// Sets the resource's size in bytes.
    pub fn size(mut self, bytes: u64) -> Self {
        self.0.insert("size".into(), bytes.into());
        self
    }

    describing_methods!(0);
    annotating_methods!(0);
    meta_method!(0);

    pub(crate) fn uri(&self) -> &str {
        self.0.get("uri").and_then(Value::as_str).unwrap_or_default()
    }
}

/// The text or the bytes of a resource.
#[derive(Clone, Debug)]
#[must_use]
pub struct ResourceContents {
    uri: String,
    mime_type: Option<String>,
    body: Body,
    pub(super) fields: Map<String, Value>,
}

#[derive(Clone, Debug)]
enum Body {
    Text(String),
    Blob(Bytes),
}

impl ResourceContents {
    /// The text at `uri`.
    pub fn text(uri: impl Into<String>, text: impl Into<String>) -> Self {
        Self { uri: uri.into(), mime_type: None, body: Body::Text(text.into()), fields: Map::new() }
    }

    /// The raw bytes at `uri`.
    pub fn blob(uri: impl Into<String>, data: impl Into<Bytes>) -> Self {
        Self { uri: uri.into(), mime_type: None, body: Body::Blob(data.into()), fields: Map::new() }
    }

    /// Sets the media type.
    pub fn mime_type(mut self, mime_type: impl Into<String>) -> Self {
        self.mime_type = Some(mime_type.into());
        self
    }

    meta_method!(fields);

    /// Fills in what a handler that returned bare text or bytes left out.
    pub(crate) fn complete(&mut self, uri: &str, mime_type: Option<&str>) {
        if self.uri.is_empty() {
            self.uri = uri.to_owned();
        }
        if self.mime_type.is_none() && self.uri == uri {
            self.mime_type = mime_type.map(str::to_owned);
        }
    }

    pub(crate) fn write(&self, out: &mut Writer, revision: Revision) {
        out.raw("{").key("uri").string(&self.uri);
        if let Some(mime_type) = &self.mime_type {
            out.key("mimeType").string(mime_type);
        }
        match &self.body {
            Body::Text(text) => out.key("text").string(text),
            Body::Blob(data) => out.key("blob").base64(data),
        };
        out.fields(&revision.known_fields(&self.fields)).raw("}");
    }
}

/// One message of a prompt, or of a conversation for a model to continue.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PromptMessage {
    role: Role,
    pub(crate) content: Content,
}

impl PromptMessage {
    /// A message from the user.
    pub fn user(content: impl Into<Content>) -> Self {
        Self { role: Role::User, content: content.into() }
    }

    /// A message from the model.
    pub fn assistant(content: impl Into<Content>) -> Self {
        Self { role: Role::Assistant, content: content.into() }
    }

    pub(crate) fn write(&self, out: &mut Writer, revision: Revision) {
        out.raw("{").key("role").string(self.role.as_str());
        self.content.write(out.key("content"), revision);
        out.raw("}");
    }
}
