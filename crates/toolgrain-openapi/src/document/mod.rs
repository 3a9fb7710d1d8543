//! An OpenAPI document, kept as JSON text and read only where it is needed. Most of a large one is
//! examples and responses, which never become a tree.

pub(crate) mod parameter;
pub(crate) mod server;
mod text;
mod yaml;

use std::{
    cell::RefCell,
    collections::{BTreeMap, HashMap},
};

use percent_encoding::percent_decode_str;
use serde::de::DeserializeOwned;
use serde_json::{Value, value::RawValue};

use crate::ApiError;

/// A longer chain of references, one straight to the next, is taken for a loop.
const MAX_HOPS: usize = 32;

pub(crate) struct Document {
    json: String,
    /// The children of each object or array that a reference has led through.
    children: RefCell<HashMap<Span, HashMap<String, Span>>>,
}

/// Where a value is in the document.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Span {
    start: usize,
    end: usize,
}

/// An object's members. One of the wrong type counts as absent.
#[derive(Clone)]
pub(crate) struct Object<'d> {
    document: &'d Document,
    members: BTreeMap<String, Span>,
}

impl Document {
    pub(crate) fn parse(bytes: &[u8]) -> Result<Self, ApiError> {
        text::to_json(bytes).map(Self::of_json)
    }

    pub(crate) fn of_json(json: String) -> Self {
        Self { json, children: RefCell::default() }
    }

    /// The document's own members, if it is OpenAPI 3.
    pub(crate) fn root(&self) -> Result<Object<'_>, ApiError> {
        let root = self.try_object(self.whole()).map_err(|cause| {
            ApiError::new(format!("the OpenAPI document is not a valid JSON object: {cause}"))
        })?;
        let version = root.get("openapi").map(|span| self.text(span).trim_matches('"'));
        match version {
            Some(version) if version.split('.').next() == Some("3") => Ok(root),
            Some(version) => Err(ApiError::new(format!(
                "the document is OpenAPI {version:.20}, and only 3.0 and 3.1 are read"
            ))),
            None if root.get("swagger").is_some() => Err(ApiError::new(
                "the document is Swagger 2.0, and only OpenAPI 3.0 and 3.1 are read: convert it first",
            )),
            None => Err(ApiError::new("the document is not OpenAPI: it has no `openapi` member")),
        }
    }

    pub(crate) fn value(&self, span: Span) -> Result<Value, serde_json::Error> {
        serde_json::from_str(self.text(span))
    }

    /// Empty if the value is no object.
    pub(crate) fn object(&self, span: Option<Span>) -> Object<'_> {
        let object = span.and_then(|span| self.try_object(span).ok());
        object.unwrap_or(Object { document: self, members: BTreeMap::new() })
    }

    /// Empty if the value is no array.
    pub(crate) fn list(&self, span: Option<Span>) -> Vec<Span> {
        let items = span.and_then(|span| serde_json::from_str::<Vec<_>>(self.text(span)).ok());
        items.unwrap_or_default().into_iter().map(|item| self.span_of(item)).collect()
    }

    pub(crate) fn is_object(&self, span: Span) -> bool {
        self.text(span).starts_with('{')
    }

    pub(crate) fn is_list(&self, span: Span) -> bool {
        self.text(span).starts_with('[')
    }

    /// The object at `span`, or the one that it refers to. Members beside a `$ref` win.
    pub(crate) fn resolved(&self, span: Span) -> Result<Object<'_>, String> {
        let read = |span| {
            let wrong = |_| format!("`{:.40}` stands where an object must", self.text(span));
            self.try_object(span).map_err(wrong)
        };
        let mut object = read(span)?;
        for _ in 0..MAX_HOPS {
            let Some(reference) = object.text("$ref") else { return Ok(object) };
            let mut target = read(self.target(&reference)?)?;
            object.members.remove("$ref");
            target.members.append(&mut object.members);
            object = target;
        }
        Err("its references form a loop".into())
    }

    /// What a `$ref` points to. Nothing outside the document is ever read.
    pub(crate) fn target(&self, reference: &str) -> Result<Span, String> {
        let Some(pointer) = reference.strip_prefix("#/") else {
            return Err(format!(
                "the reference {reference:.200} is not a path within the document, and no other is followed"
            ));
        };
        let mut children = self.children.borrow_mut();
        let step = |span: Span, name: &str| {
            let name = percent_decode_str(name).decode_utf8_lossy();
            let name = name.replace("~1", "/").replace("~0", "~");
            children.entry(span).or_insert_with(|| self.children_of(span)).get(&name).copied()
        };
        let target = pointer.split('/').try_fold(self.whole(), step);
        target.ok_or_else(|| format!("the reference {reference:.200} points to nothing"))
    }

    fn children_of(&self, span: Span) -> HashMap<String, Span> {
        let items = self.list(Some(span)).into_iter().enumerate();
        let items = items.map(|(index, item)| (index.to_string(), item));
        items.chain(self.object(Some(span)).members).collect()
    }

    fn try_object(&self, span: Span) -> Result<Object<'_>, serde_json::Error> {
        let members: BTreeMap<String, &RawValue> = serde_json::from_str(self.text(span))?;
        let members = members.into_iter().map(|(key, value)| (key, self.span_of(value)));
        Ok(Object { document: self, members: members.collect() })
    }

    fn whole(&self) -> Span {
        Span { start: 0, end: self.json.len() }
    }

    fn text(&self, span: Span) -> &str {
        &self.json[span.start..span.end]
    }

    /// `value` is borrowed from the document's text.
    fn span_of(&self, value: &RawValue) -> Span {
        let start = value.get().as_ptr().addr() - self.json.as_ptr().addr();
        Span { start, end: start + value.get().len() }
    }
}

impl<'d> Object<'d> {
    pub(crate) fn get(&self, key: &str) -> Option<Span> {
        self.members.get(key).copied().filter(|span| self.document.text(*span) != "null")
    }

    pub(crate) fn read<T: DeserializeOwned>(&self, key: &str) -> Option<T> {
        serde_json::from_str(self.document.text(self.get(key)?)).ok()
    }

    /// A string that is not blank. YAML makes a number of a name such as `2024`.
    pub(crate) fn text(&self, key: &str) -> Option<String> {
        match self.read(key)? {
            Value::String(text) => Some(text).filter(|text| !text.trim().is_empty()),
            Value::Number(number) => Some(number.to_string()),
            _ => None,
        }
    }

    pub(crate) fn flag(&self, key: &str) -> Option<bool> {
        self.document.text(self.get(key)?).trim_matches('"').parse().ok()
    }

    pub(crate) fn object(&self, key: &str) -> Object<'d> {
        self.document.object(self.get(key))
    }

    pub(crate) fn members(&self) -> impl Iterator<Item = (&str, Span)> {
        self.members.iter().map(|(key, span)| (key.as_str(), *span))
    }
}
