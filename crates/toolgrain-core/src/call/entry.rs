//! What a call knows of the definition that it runs.

use std::{
    fmt,
    sync::{Arc, OnceLock, atomic::AtomicBool},
    time::Duration,
};

use http::Extensions;
use serde_json::{Map, Value};

use crate::{auth::access::Access, protocol::revision::Revision, schema::input::InputSchema};

/// A definition, with all that it inherits from its groups.
pub(crate) struct Entry {
    /// `tool`, `prompt`, `resource` or `method`.
    pub(crate) kind: &'static str,
    /// The name, or a resource's URI or template.
    pub(crate) key: String,
    pub(crate) fields: Map<String, Value>,
    pub(crate) access: Access,
    pub(crate) timeout: Option<Duration>,
    pub(crate) state: Arc<Extensions>,
    pub(crate) input: Option<Arc<InputSchema>>,
    /// Set at the first large reply, and never cleared. Later calls then start only if memory has
    /// room.
    pub(crate) has_large_replies: AtomicBool,
    pub(crate) listings: [OnceLock<Box<str>>; Revision::ALL.len()],
}

impl fmt::Display for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {:?}", self.kind, self.key)
    }
}
