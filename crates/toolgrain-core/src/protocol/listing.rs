//! The descriptive fields that tools, resources, prompts and the server itself share.

use std::time::Duration;

use serde_json::{Map, Value, json};

use super::{
    json::Writer,
    revision::{Feature, Revision},
};

/// An icon that a host may show.
#[derive(Clone, Debug)]
#[must_use]
pub struct Icon(Value);

impl Icon {
    /// An icon at an `https:` or `data:` URI.
    pub fn new(uri: impl Into<String>) -> Self {
        Self(json!({ "src": uri.into() }))
    }

    /// Sets the image's media type.
    pub fn mime_type(mut self, mime_type: impl Into<String>) -> Self {
        self.0["mimeType"] = mime_type.into().into();
        self
    }

    /// Sets the sizes at which it looks right, such as `48x48` or `any`.
    pub fn sizes(mut self, sizes: impl IntoIterator<Item: Into<String>>) -> Self {
        self.0["sizes"] = sizes.into_iter().map(Into::<String>::into).collect();
        self
    }

    /// Says that it is drawn for a dark background, or for a light one.
    pub fn for_dark_theme(mut self, dark: bool) -> Self {
        self.0["theme"] = if dark { "dark" } else { "light" }.into();
        self
    }

    pub(crate) fn add_to(self, icons: &mut Value) {
        match icons {
            Value::Array(icons) => icons.push(self.0),
            _ => *icons = json!([self.0]),
        }
    }
}

/// What holds descriptive fields.
pub(crate) trait Described {
    /// The field of this name, which begins as `null`.
    fn field(&mut self, name: &'static str) -> &mut Value;
}

impl Described for Map<String, Value> {
    fn field(&mut self, name: &'static str) -> &mut Value {
        self.entry(name).or_insert(Value::Null)
    }
}

/// A definition's descriptive fields. Most have one or two, for which a `Map` takes 600 bytes.
#[derive(Default)]
pub(crate) struct DescriptiveFields(Vec<(&'static str, Value)>);

impl DescriptiveFields {
    pub(crate) fn get(&self, name: &str) -> Option<&Value> {
        self.0.iter().find(|(known, _)| *known == name).map(|(_, value)| value)
    }

    pub(crate) fn to_map(&self) -> Map<String, Value> {
        self.0.iter().map(|(name, value)| ((*name).to_owned(), value.clone())).collect()
    }
}

impl Described for DescriptiveFields {
    fn field(&mut self, name: &'static str) -> &mut Value {
        let at = self.0.iter().position(|(known, _)| *known == name).unwrap_or_else(|| {
            self.0.reserve_exact(1);
            self.0.push((name, Value::Null));
            self.0.len() - 1
        });
        &mut self.0[at].1
    }
}

/// How long a result stays fresh, and whether callers may share it. Sent from 2026-07-28.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct CacheHint {
    fresh_for: Duration,
    is_public: bool,
}

impl CacheHint {
    /// The result may be reused for the same caller only.
    pub fn private(fresh_for: Duration) -> Self {
        Self { fresh_for, is_public: false }
    }

    /// The result holds nobody's data, so a shared cache may give it to anyone.
    pub fn public(fresh_for: Duration) -> Self {
        Self { fresh_for, is_public: true }
    }

    pub(crate) fn private_if(self, depends_on_caller: bool) -> Self {
        Self { is_public: self.is_public && !depends_on_caller, ..self }
    }

    pub(crate) fn write(self, out: &mut Writer, revision: Revision) {
        if revision.has(Feature::CacheHints) {
            // JavaScript clients refuse an integer that an `f64` cannot hold.
            out.key("ttlMs").integer(self.fresh_for.as_millis().min((1 << 53) - 1));
            out.key("cacheScope").raw(if self.is_public { r#""public""# } else { r#""private""# });
        }
    }
}

/// Defines the builder methods for descriptive fields, on a type that keeps them at `self.$fields`.
macro_rules! describing_methods {
    ($($fields:tt).+) => {
        /// Sets the name that people see.
        pub fn title(mut self, title: impl Into<String>) -> Self {
            *$crate::protocol::listing::Described::field(&mut self.$($fields).+, "title") = title.into().into();
            self
        }

        /// Sets the description, which a model reads to decide when to use this.
        pub fn description(mut self, description: impl Into<String>) -> Self {
            *$crate::protocol::listing::Described::field(&mut self.$($fields).+, "description") =
                description.into().into();
            self
        }

        /// Adds an icon.
        pub fn icon(mut self, icon: $crate::protocol::listing::Icon) -> Self {
            icon.add_to($crate::protocol::listing::Described::field(&mut self.$($fields).+, "icons"));
            self
        }
    };
}

/// Defines the builder method for `_meta`, on a type that keeps its fields at `self.$fields`.
macro_rules! meta_method {
    ($($fields:tt).+) => {
        /// Adds an entry to `_meta`.
        pub fn meta(mut self, key: impl Into<String>, value: impl Into<serde_json::Value>) -> Self {
            let meta = $crate::protocol::listing::Described::field(&mut self.$($fields).+, "_meta");
            meta[key.into()] = value.into();
            self
        }
    };
}

/// Defines the builder methods for annotations, on a type that keeps its fields at `self.$fields`.
macro_rules! annotating_methods {
    ($($fields:tt).+) => {
        /// Says whom this is meant for.
        pub fn audience(self, roles: impl IntoIterator<Item = $crate::protocol::content::Role>) -> Self {
            self.annotate("audience", roles.into_iter().map($crate::protocol::content::Role::as_str).collect())
        }

        /// Says how much this matters, from 0 (optional) to 1 (required).
        pub fn priority(self, priority: f64) -> Self {
            let priority = if priority.is_nan() { 0.0 } else { priority.clamp(0.0, 1.0) };
            self.annotate("priority", priority.into())
        }

        /// Says when this last changed, as an ISO 8601 time.
        pub fn last_modified(self, time: impl Into<String>) -> Self {
            self.annotate("lastModified", time.into().into())
        }

        fn annotate(mut self, key: &str, value: serde_json::Value) -> Self {
            $crate::protocol::listing::Described::field(&mut self.$($fields).+, "annotations")[key] = value;
            self
        }
    };
}

pub(crate) use {annotating_methods, describing_methods, meta_method};
