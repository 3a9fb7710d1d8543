//! What a call knows of the definition that it runs.

use std::{
    fmt,
    sync::{Arc, OnceLock, atomic::AtomicBool},
    time::Duration,
};

use http::Extensions;
use serde_json::{Map, Value};

use crate::{
    auth::access::Access,
    protocol::{listing::DescriptiveFields, revision::Revision},
    schema::input::InputSchema,
};

/// A definition, with all that it inherits from its groups.
pub(crate) struct Entry {
    /// `tool`, `prompt`, `resource` or `method`.
    pub(crate) kind: &'static str,
    /// The name, or a resource's URI or template.
    pub(crate) key: String,
    /// They lack the name if that is the key.
    pub(crate) fields: DescriptiveFields,
    pub(crate) access: Access,
    pub(crate) timeout: Option<Duration>,
    pub(crate) state: Arc<Extensions>,
    pub(crate) input: Option<Arc<InputSchema>>,
    /// Set at the first large reply, and never cleared. Later calls then start only if memory has
    /// room.
    pub(crate) has_large_replies: AtomicBool,
    pub(crate) listings: Listings,
}

impl Entry {
    /// Its descriptive fields, with its name.
    pub(crate) fn listed_fields(&self) -> Map<String, Value> {
        let mut fields = self.fields.to_map();
        fields.entry("name").or_insert_with(|| self.key.as_str().into());
        fields
    }
}

/// A definition's item in a list, for each revision that has asked for it.
#[derive(Default)]
pub(crate) struct Listings(OnceLock<Box<[OnceLock<Box<str>>; Revision::ALL.len()]>>);

impl Listings {
    pub(crate) fn get_or_write(
        &self,
        revision: Revision,
        write: impl FnOnce() -> Box<str>,
    ) -> &str {
        self.0.get_or_init(Box::default)[revision as usize].get_or_init(write)
    }
}

impl fmt::Display for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {:?}", self.kind, self.key)
    }
}
