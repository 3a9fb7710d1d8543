//! Writing a value in a path or a header, in its parameter's style.

use std::borrow::Cow;

use http::HeaderValue;
use iri_string::{
    spec::UriSpec,
    template::{
        UriTemplateStr,
        context::{AssocVisitor, Context, ListVisitor, Visitor},
    },
};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Map, Value};

use crate::document::parameter::{Style, StyleName};

const ALL_BUT_UNRESERVED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

pub(crate) fn encode(text: &str) -> Cow<'_, str> {
    utf8_percent_encode(text, ALL_BUT_UNRESERVED).into()
}

/// A value that a style cannot take apart any further is JSON.
pub(super) fn text(value: &Value) -> Cow<'_, str> {
    match value {
        Value::String(text) => text.into(),
        Value::Null => "".into(),
        // With no exponent, which many servers do not read.
        Value::Number(number) if number.is_f64() => {
            number.as_f64().unwrap_or_default().to_string().into()
        }
        other => other.to_string().into(),
    }
}

/// Only JSON can say `null`, so elsewhere such a member is left out.
pub(super) fn entries(object: &Map<String, Value>) -> impl Iterator<Item = (&String, &Value)> {
    object.iter().filter(|(_, value)| !value.is_null())
}

pub(super) fn elements(list: &[Value]) -> impl Iterator<Item = &Value> {
    list.iter().filter(|item| !item.is_null())
}

/// A value as a flat list: an object's keys and values take turns.
pub(super) fn items(value: &Value) -> Vec<Cow<'_, str>> {
    match value {
        Value::Array(items) => elements(items).map(text).collect(),
        Value::Object(object) => {
            entries(object).flat_map(|(key, value)| [key.into(), text(value)]).collect()
        }
        single => vec![text(single)],
    }
}

/// The one variable of a URI template.
struct Variable<'v>(&'v Value);

impl Context for Variable<'_> {
    fn visit<V: Visitor>(&self, visitor: V) -> V::Result {
        match self.0 {
            Value::Array(items) => {
                visitor.visit_list().visit_items_and_finish(elements(items).map(text))
            }
            Value::Object(object) => visitor
                .visit_assoc()
                .visit_entries_and_finish(entries(object).map(|(key, value)| (key, text(value)))),
            single => visitor.visit_string(text(single)),
        }
    }
}

/// `template` has the one variable `v`.
pub(super) fn expand(template: &str, value: &Value) -> Result<String, String> {
    let variable = Variable(value);
    let expanded = UriTemplateStr::new(template).and_then(|it| it.expand::<UriSpec, _>(&variable));
    Ok(expanded.map_err(|cause| format!("cannot be written: {cause}"))?.to_string())
}

/// The styles of a path are those of RFC 6570.
pub(super) fn in_path(name: &str, value: &Value, style: Style) -> Result<String, String> {
    let items = items(value);
    if items.iter().all(|item| item.is_empty()) {
        return Err("is in the path, so it cannot be empty".into());
    }
    let template = match (style.name, style.explodes) {
        (StyleName::Label, false) => "{.v}",
        (StyleName::Label, true) => "{.v*}",
        (StyleName::Matrix, false) => "{;v}",
        (StyleName::Matrix, true) => "{;v*}",
        (_, false) => "{v}",
        (_, true) => "{v*}",
    };
    let expanded = expand(template, value)?;
    // A template's variable cannot have every name that a parameter can.
    let is_named = style.name == StyleName::Matrix && !(style.explodes && value.is_object());
    Ok(if is_named { expanded.replace(";v", &format!(";{}", encode(name))) } else { expanded })
}

pub(super) fn in_header(value: &Value, style: Style) -> Result<HeaderValue, String> {
    let list = match value {
        Value::Object(object) if style.explodes => {
            entries(object).map(|(key, value)| format!("{key}={}", text(value)).into()).collect()
        }
        _ => items(value),
    };
    HeaderValue::from_bytes(list.join(",").as_bytes()).map_err(|_| {
        "is a header, so it cannot hold a line break or another control character".into()
    })
}
