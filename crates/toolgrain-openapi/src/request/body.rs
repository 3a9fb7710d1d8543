//! A request's body.

use std::{
    borrow::Cow,
    collections::{BTreeMap, HashMap},
};

use bytes::Bytes;
use http::HeaderValue;
use serde_json::{
    Map, Value,
    value::{RawValue, to_raw_value},
};
use toolgrain_core::{Context, ToolError};

use super::{
    Arguments, Source,
    file::{File, Files},
    multipart,
    pairs::{self, Pairs},
    refuse, style,
};
use crate::{
    document::parameter::{Location, Style},
    media,
};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Format {
    Json,
    Form,
    Multipart,
    Text,
    File,
}

/// How one field of a form is written.
#[derive(Default)]
pub(crate) struct Encoding {
    pub(crate) style: Option<Style>,
    pub(crate) media_type: Option<String>,
    pub(crate) files: Option<Files>,
}

pub(crate) struct Body {
    pub(crate) format: Format,
    pub(crate) content_type: HeaderValue,
    /// Whether the document has a range such as `image/*`, so that a file's own media type is sent.
    pub(crate) is_range: bool,
    pub(crate) encodings: HashMap<String, Encoding>,
    pub(crate) origin: Origin,
    /// The names that no other key may stand for: those of its fields, and what is fixed or hidden.
    pub(crate) reserved: Vec<String>,
}

pub(crate) enum Origin {
    /// The argument of this name.
    Whole(String),
    Fields(Fields),
}

pub(crate) struct Fields {
    /// The argument that holds them. `None` if they are arguments themselves.
    pub(crate) under: Option<String>,
    pub(crate) sources: Vec<(String, Source)>,
    /// The arguments that an optional body must have if it is sent.
    pub(crate) needed: Vec<String>,
    pub(crate) is_required: bool,
}

impl Body {
    /// Its media type and its bytes, if it is sent. `arguments` are those that no parameter took.
    pub(super) fn write(
        &self,
        mut arguments: Arguments<'_>,
        context: &Context,
    ) -> Result<Option<(HeaderValue, Bytes)>, ToolError> {
        let reserved = &self.reserved;
        let json = match &self.origin {
            Origin::Whole(name) => arguments.remove(name).map(Cow::Borrowed),
            Origin::Fields(fields) => fields.gather(arguments, reserved, context)?.map(Cow::Owned),
        };
        let Some(json) = json else { return Ok(None) };
        let is_models_object =
            matches!(self.origin, Origin::Whole(_)) && self.format != Format::File;
        if is_models_object && !reserved.is_empty() {
            check_other_keys(&serde_json::from_str(json.get()).unwrap_or_default(), reserved)?;
        }
        if self.format == Format::Json {
            let text = String::from(Box::<str>::from(json.into_owned()));
            return Ok(Some((self.content_type.clone(), text.into())));
        }
        let bytes = match (self.format, serde_json::from_str(json.get())?) {
            (_, Value::Null) => return Ok(None),
            (Format::Form, Value::Object(fields)) => self.form(&fields, reserved)?.into(),
            (Format::Multipart, Value::Object(fields)) => {
                return multipart::write(&fields, &self.encodings, reserved).map(Some);
            }
            (Format::File, value) => {
                let file = File::read(&value).map_err(|why| refuse("body", why))?;
                let chosen = file
                    .media_type
                    .filter(|_| self.is_range)
                    .map(HeaderValue::try_from)
                    .transpose()?;
                return Ok(Some((chosen.unwrap_or(self.content_type.clone()), file.bytes.into())));
            }
            (_, value) => style::text(&value).into_owned().into(),
        };
        Ok(Some((self.content_type.clone(), bytes)))
    }

    fn form(&self, fields: &Map<String, Value>, reserved: &[String]) -> Result<String, ToolError> {
        let mut pairs = Pairs::default();
        for (name, value) in style::entries(fields) {
            let encoding = self.encodings.get(name);
            let style = encoding.and_then(|it| it.style);
            // With no style, a field is written in its media type, and an object's is JSON.
            let is_json =
                style.is_none() && (value.is_object() || encoding.is_some_and(Encoding::is_json));
            let json = is_json.then(|| Value::String(value.to_string()));
            pairs
                .add(
                    name,
                    json.as_ref().unwrap_or(value),
                    style.unwrap_or(Style::default_in(Location::Query)),
                    reserved,
                )
                .map_err(|why| refuse(name, &why))?;
        }
        Ok(pairs.join("&"))
    }
}

impl Encoding {
    pub(super) fn is_json(&self) -> bool {
        self.media_type.as_ref().is_some_and(|it| media::is_json(&media::essence(it)))
    }
}

impl Fields {
    fn gather(
        &self,
        mut arguments: Arguments<'_>,
        reserved: &[String],
        context: &Context,
    ) -> Result<Option<Box<RawValue>>, ToolError> {
        let (mut given, is_given) = match self.under.as_ref().map(|name| arguments.remove(name)) {
            Some(Some(given)) => (serde_json::from_str(given.get())?, true),
            Some(_) => (Arguments::new(), false),
            None => {
                let is_given = !arguments.is_empty();
                (arguments, is_given)
            }
        };
        if let Some(missing) = self.needed.iter().find(|it| is_given && !given.contains_key(*it)) {
            return Err(refuse(missing, "is required if any field of the body is sent"));
        }
        let mut body = BTreeMap::new();
        for (name, source) in &self.sources {
            body.extend(source.take(&mut given, context)?.map(|value| (name, value)));
        }
        // What is left are the keys that the body takes besides its fields.
        check_other_keys(&given, reserved)?;
        body.extend(given.iter().map(|(key, value)| (key, Cow::Borrowed(*value))));
        let is_sent = is_given || self.is_required || !body.is_empty();
        Ok(is_sent.then(|| to_raw_value(&body)).transpose()?)
    }
}

fn check_other_keys(object: &Arguments<'_>, reserved: &[String]) -> Result<(), ToolError> {
    let checked = object.keys().try_for_each(|key| pairs::check_key(key, None, reserved));
    checked.map_err(|why| refuse("body", &why))
}
