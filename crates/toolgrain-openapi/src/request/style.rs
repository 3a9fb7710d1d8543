//! Writing a value in a parameter's style.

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
/// For `allowReserved`. What would end the value, or change it when it is read, is still escaped.
const ALL_BUT_HARMLESS: &AsciiSet = &ALL_BUT_UNRESERVED
    .remove(b':')
    .remove(b'/')
    .remove(b'?')
    .remove(b'@')
    .remove(b'!')
    .remove(b'$')
    .remove(b'\'')
    .remove(b'(')
    .remove(b')')
    .remove(b'*')
    .remove(b',')
    .remove(b'=');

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

fn entries(object: &Map<String, Value>) -> impl Iterator<Item = (&String, &Value)> {
    object.iter().filter(|(_, value)| !value.is_null())
}

/// A value as a flat list: an object's keys and values take turns.
fn items(value: &Value) -> Vec<Cow<'_, str>> {
    match value {
        Value::Array(items) => items.iter().map(text).collect(),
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
                visitor.visit_list().visit_items_and_finish(items.iter().map(text))
            }
            Value::Object(object) => visitor
                .visit_assoc()
                .visit_entries_and_finish(entries(object).map(|(key, value)| (key, text(value)))),
            single => visitor.visit_string(text(single)),
        }
    }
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
    let variable = Variable(value);
    let expanded = UriTemplateStr::new(template).and_then(|it| it.expand::<UriSpec, _>(&variable));
    let expanded = expanded.map_err(|cause| format!("cannot be written: {cause}"))?.to_string();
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

/// The names, and the escaped values, of a query, a form or a list of cookies.
#[derive(Clone, Default)]
pub(crate) struct Pairs(Vec<(String, Option<String>)>);

impl Pairs {
    /// `query` is part of a path in the document.
    pub(super) fn parse(query: &str) -> Self {
        let pairs = query.split('&').filter(|pair| !pair.is_empty()).map(|pair| {
            match pair.split_once('=') {
                Some((name, value)) => (name.to_owned(), Some(value.to_owned())),
                None => (pair.to_owned(), None),
            }
        });
        Self(pairs.collect())
    }

    pub(super) fn add(
        &mut self,
        name: &str,
        value: &Value,
        style: Style,
        reserved: &[String],
    ) -> Result<(), String> {
        let escaped = if style.allows_reserved { ALL_BUT_HARMLESS } else { ALL_BUT_UNRESERVED };
        for (key, items) in split(name, value, style) {
            check_key(&key, name, reserved)?;
            let delimiter = delimiter(style);
            // A comma in an item is escaped, and one between items is not. The others always are.
            let is_list = !style.explodes && (value.is_array() || value.is_object());
            if is_list && delimiter != "," && items.iter().any(|item| item.contains(delimiter)) {
                return Err(format!(
                    "cannot have {delimiter:?} in an item, since that separates them"
                ));
            }
            let delimiter = if delimiter == "," { delimiter.into() } else { encode(delimiter) };
            let items: Vec<Cow<'_, str>> =
                items.iter().map(|item| utf8_percent_encode(item, escaped).into()).collect();
            self.0.push((key, Some(items.join(&delimiter))));
        }
        Ok(())
    }

    /// Replaces any value of this name.
    pub(crate) fn set(&mut self, name: &str, value: &str) {
        self.remove(name);
        self.0.push((name.to_owned(), Some(encode(value).into_owned())));
    }

    pub(super) fn remove(&mut self, name: &str) {
        self.0.retain(|(own, _)| own != name);
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|(name, _)| name.as_str())
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn join(&self, separator: &str) -> String {
        let mut joined = String::new();
        for (name, value) in &self.0 {
            let separator = if joined.is_empty() { "" } else { separator };
            joined.extend([separator, &encode(name)]);
            value.iter().for_each(|value| joined.extend(["=", value]));
        }
        joined
    }
}

/// No key of an object may come out as one of the `reserved` names, which other values have.
/// Many servers ignore the case of a name.
pub(super) fn check_key(key: &str, own_name: &str, reserved: &[String]) -> Result<(), String> {
    let is_free = key == own_name || !reserved.iter().any(|name| name.eq_ignore_ascii_case(key));
    is_free.then_some(()).ok_or_else(|| format!("cannot have a key that stands for `{key}`"))
}

pub(super) fn delimiter(style: Style) -> &'static str {
    match style.name {
        StyleName::SpaceDelimited => " ",
        StyleName::PipeDelimited => "|",
        _ => ",",
    }
}

/// The keys that a value is sent under, and the items that each has.
pub(super) fn split<'v>(
    name: &str,
    value: &'v Value,
    style: Style,
) -> Vec<(String, Vec<Cow<'v, str>>)> {
    let each = |key: &str, value: &'v Value| -> Vec<_> {
        let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
        items.iter().map(|item| (key.to_owned(), vec![text(item)])).collect()
    };
    match value {
        _ if style.name == StyleName::DeepObject => {
            let mut pairs = Vec::new();
            split_deep(name.to_owned(), value, &mut pairs);
            pairs
        }
        Value::Object(object) if style.explodes => {
            entries(object).flat_map(|(key, value)| each(key, value)).collect()
        }
        _ if style.explodes => each(name, value),
        _ => Some(items(value))
            .filter(|items| !items.is_empty())
            .map(|items| (name.to_owned(), items))
            .into_iter()
            .collect(),
    }
}

/// OpenAPI defines one level. Deeper ones go on in the same way, as Rails, PHP and Stripe read them,
/// and there an empty value clears a field.
fn split_deep<'v>(key: String, value: &'v Value, pairs: &mut Vec<(String, Vec<Cow<'v, str>>)>) {
    match value {
        Value::Object(object) => {
            object
                .iter()
                .for_each(|(name, value)| split_deep(format!("{key}[{name}]"), value, pairs));
        }
        Value::Array(items) if items.is_empty() => pairs.push((key, Vec::new())),
        Value::Array(items) => {
            items
                .iter()
                .enumerate()
                .for_each(|(at, item)| split_deep(format!("{key}[{at}]"), item, pairs));
        }
        single => pairs.push((key, vec![text(single)])),
    }
}
