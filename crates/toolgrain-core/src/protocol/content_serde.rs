//! serde's traits for content. The form is that of the latest revision.

use serde::{
    Deserialize, Deserializer, Serialize, Serializer,
    de::{self, DeserializeOwned},
    ser,
};
use serde_json::{Map, Value};

use super::{
    content::{Content, ResourceContents, ResourceLink},
    json::Writer,
    revision::Revision,
};

type Fields = Map<String, Value>;

/// Serializes what `write` writes, so that each type's form is defined once.
pub(crate) fn serialize_written<S: Serializer>(
    to: S,
    write: impl FnOnce(&mut Writer, Revision),
) -> Result<S::Ok, S::Error> {
    let mut out = Writer::new();
    write(&mut out, Revision::LATEST);
    let written: Value = serde_json::from_slice(&out.into_bytes()).map_err(ser::Error::custom)?;
    written.serialize(to)
}

impl Serialize for Content {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        serialize_written(to, |out, revision| self.write(out, revision))
    }
}

impl Serialize for ResourceContents {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        serialize_written(to, |out, revision| self.write(out, revision))
    }
}

impl Serialize for ResourceLink {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        self.0.serialize(to)
    }
}

impl<'de> Deserialize<'de> for Content {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let fields = &mut described(from)?;
        let mut content = match &*take::<String, _>(fields, "type")? {
            "text" => Self::text(take::<String, _>(fields, "text")?),
            "image" => {
                Self::image(take_base64(fields, "data")?, take::<String, _>(fields, "mimeType")?)
            }
            "audio" => {
                Self::audio(take_base64(fields, "data")?, take::<String, _>(fields, "mimeType")?)
            }
            "resource" => Self::resource(take(fields, "resource")?),
            "resource_link" => return link(std::mem::take(fields)).map(Self::link),
            other => {
                let known = &["text", "image", "audio", "resource", "resource_link"];
                return Err(de::Error::unknown_variant(other, known));
            }
        };
        content.fields = std::mem::take(fields);
        Ok(content)
    }
}

impl<'de> Deserialize<'de> for ResourceContents {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let mut fields = described(from)?;
        let uri: String = take(&mut fields, "uri")?;
        let mut contents = match fields.contains_key("text") {
            true => Self::text(uri, take::<String, _>(&mut fields, "text")?),
            false => Self::blob(uri, take_base64(&mut fields, "blob")?),
        };
        if fields.contains_key("mimeType") {
            contents = contents.mime_type(take::<String, _>(&mut fields, "mimeType")?);
        }
        contents.fields = fields;
        Ok(contents)
    }
}

impl<'de> Deserialize<'de> for ResourceLink {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        link(described(from)?)
    }
}

/// Reads an object whose `_meta` and `annotations` the builder methods can add to.
fn described<'de, D: Deserializer<'de>>(from: D) -> Result<Fields, D::Error> {
    let mut fields = Fields::deserialize(from)?;
    fields.retain(|_, value| !value.is_null());
    match ["_meta", "annotations"]
        .iter()
        .find(|key| fields.get(**key).is_some_and(|it| !it.is_object()))
    {
        Some(key) => Err(de::Error::custom(format!("`{key}` must be an object"))),
        None => Ok(fields),
    }
}

fn link<E: de::Error>(mut fields: Fields) -> Result<ResourceLink, E> {
    fields.remove("type");
    match ["uri", "name"].into_iter().find(|key| !fields.get(*key).is_some_and(Value::is_string)) {
        Some(key) => Err(E::missing_field(key)),
        None => Ok(ResourceLink(fields)),
    }
}

fn take<T: DeserializeOwned, E: de::Error>(fields: &mut Fields, key: &'static str) -> Result<T, E> {
    let value = fields.remove(key).ok_or_else(|| E::missing_field(key))?;
    T::deserialize(value).map_err(|error| E::custom(format!("`{key}`: {error}")))
}

fn take_base64<E: de::Error>(fields: &mut Fields, key: &'static str) -> Result<Vec<u8>, E> {
    let text: String = take(fields, key)?;
    base64_simd::forgiving_decode_to_vec(text.as_bytes())
        .map_err(|_| E::custom(format!("`{key}` must be base64")))
}
