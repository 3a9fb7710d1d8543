//! What tools, resources and prompts have in common, before and after `build()`.

use std::{
    fmt,
    sync::{Arc, OnceLock, atomic::AtomicBool},
    time::Duration,
};

use http::Extensions;
use serde_json::{Map, Value};

use crate::{Revision, auth::access::Access, protocol::json::Writer, schema::input::InputSchema};

/// What a user said of a definition.
pub(crate) struct Spec {
    pub(crate) name: String,
    pub(crate) fields: Map<String, Value>,
    pub(crate) access: Access,
    pub(crate) timeout: Option<Duration>,
}

impl Spec {
    pub(crate) fn new(name: String) -> Self {
        Self { name, fields: Map::new(), access: Access::default(), timeout: None }
    }
}

/// A definition, with all that it inherits from its groups.
pub(crate) struct Entry {
    /// `tool`, `prompt` or `resource`.
    pub(crate) kind: &'static str,
    /// The name, or a resource's URI or template.
    pub(crate) key: String,
    pub(crate) fields: Map<String, Value>,
    pub(crate) access: Access,
    pub(crate) timeout: Option<Duration>,
    pub(crate) state: Arc<Extensions>,
    pub(crate) input: Option<Arc<InputSchema>>,
    /// Set for good by its first reply that is not small.
    pub(crate) has_large_replies: AtomicBool,
    pub(crate) listings: [OnceLock<Box<str>>; Revision::ALL.len()],
}

impl fmt::Display for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {:?}", self.kind, self.key)
    }
}

/// A definition that appears in a list.
pub(crate) trait Listed {
    fn entry(&self) -> &Arc<Entry>;

    /// Writes the members that only this kind has.
    fn describe(&self, _out: &mut Writer, _revision: Revision) {}

    /// The list's item, serialized once for each revision.
    fn listing(&self, revision: Revision) -> &str {
        self.entry().listings[revision as usize].get_or_init(|| {
            let mut out = Writer::new();
            self.describe(
                out.raw("{").fields(&revision.known_fields(&self.entry().fields)),
                revision,
            );
            out.raw("}");
            String::from_utf8_lossy(&out.into_bytes()).into()
        })
    }
}
