//! Writing values as names and values, as a query, a form and cookies have them.

use std::borrow::Cow;

use percent_encoding::{AsciiSet, utf8_percent_encode};
use serde_json::Value;

use super::style::{elements, encode, entries, expand, items, text};
use crate::document::parameter::{Style, StyleName};

/// Even with `allowReserved`, these would end a value or change it when it is read.
const NEVER_RESERVED: &AsciiSet =
    &AsciiSet::EMPTY.add(b'&').add(b'#').add(b'+').add(b';').add(b'[').add(b']');
const NEVER_RESERVED_IN_LIST: &AsciiSet = &NEVER_RESERVED.add(b',');

/// Names, and their escaped values.
#[derive(Clone, Default)]
pub(crate) struct Pairs(Vec<(String, Option<String>)>);

impl Pairs {
    pub(super) fn add(
        &mut self,
        name: &str,
        value: &Value,
        style: Style,
        reserved: &[String],
    ) -> Result<(), String> {
        let is_list = !style.explodes && (value.is_array() || value.is_object());
        let delimiter = delimiter(style);
        let escape = |item: &str| match style.allows_reserved {
            // A comma in an item is escaped, and one between items is not. Other delimiters always are.
            _ if is_list && delimiter != "," && item.contains(delimiter) => {
                Err(format!("cannot have {delimiter:?} in an item, since that separates them"))
            }
            true => {
                let escaped = if is_list { NEVER_RESERVED_IN_LIST } else { NEVER_RESERVED };
                Ok(utf8_percent_encode(&expand("{+v}", &item.into())?, escaped).to_string())
            }
            false => Ok(encode(item).into_owned()),
        };
        let separator = if delimiter == "," { delimiter.into() } else { encode(delimiter) };
        for (key, items) in split(name, value, style) {
            check_key(&key, Some(name), reserved)?;
            let items = items.iter().map(|item| escape(item)).collect::<Result<Vec<_>, _>>()?;
            self.push_escaped(key, Some(items.join(&separator)));
        }
        Ok(())
    }

    pub(super) fn push_escaped(&mut self, name: String, value: Option<String>) {
        self.0.push((name, value));
    }

    /// Replaces any value of this name.
    pub(crate) fn set(&mut self, name: &str, value: &str) {
        self.remove(name);
        self.push_escaped(name.to_owned(), Some(encode(value).into_owned()));
    }

    pub(super) fn remove(&mut self, name: &str) {
        self.0.retain(|(own, _)| own != name);
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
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
pub(super) fn check_key(
    key: &str,
    own_name: Option<&str>,
    reserved: &[String],
) -> Result<(), String> {
    let is_own = |name| own_name.is_some_and(|own| stands_for(own, name));
    match reserved.iter().find(|name| stands_for(key, name) && !is_own(name)) {
        Some(name) if name == key => Err(format!("cannot have the key `{key}`")),
        Some(name) => Err(format!("cannot have the key `{key:.80}`, which stands for `{name}`")),
        None => Ok(()),
    }
}

/// Many servers ignore a name's case, and read `a[]` and `a[0]` as `a`.
fn stands_for(key: &str, name: &str) -> bool {
    let (key, name) = (key.trim(), name.trim());
    let parts = key.split_at_checked(name.len());
    parts.is_some_and(|(start, rest)| {
        start.eq_ignore_ascii_case(name) && (rest.is_empty() || rest.starts_with('['))
    })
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
        elements(items).map(|item| (key.to_owned(), vec![text(item)])).collect()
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
