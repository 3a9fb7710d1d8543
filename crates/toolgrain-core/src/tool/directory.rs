//! Tools that a plugin keeps out of the list, and offers in a way of its own.

use std::{fmt, sync::Arc};

use serde_json::{Map, Value};

use super::{ToolAnnotations, ToolEntry};
use crate::{
    auth::identity::Identity,
    protocol::revision::Revision,
    registry::shelf::{Listed, Shelf},
};

/// The tools of a group that was added with [`Registry::directory`](crate::plugin::Registry::directory).
#[derive(Clone)]
pub struct Directory(Arc<Shelf<ToolEntry>>);

impl Directory {
    pub(crate) fn new(tools: &[Arc<ToolEntry>]) -> Self {
        // The catalog has these tools too, and reports a name that is used twice.
        Self(Arc::new(Shelf::new(tools.iter(), &mut Vec::new())))
    }

    /// Every tool, sorted by name, whoever may see it. Show a caller only those that
    /// [`find`](Self::find) gives it.
    pub fn all(&self) -> impl Iterator<Item = ToolDefinition> {
        self.0.all().cloned().map(ToolDefinition)
    }

    /// The tool that `caller` sees under this name.
    pub fn find(&self, name: &str, caller: Option<&Identity>) -> Option<ToolDefinition> {
        self.0.visible_to(name, caller).cloned().map(ToolDefinition)
    }
}

impl fmt::Debug for Directory {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.all()).finish()
    }
}

/// A tool of a [`Directory`], with all that it inherits from its groups.
#[derive(Clone)]
pub struct ToolDefinition(Arc<ToolEntry>);

impl ToolDefinition {
    /// Its name, with its groups' prefixes.
    pub fn name(&self) -> &str {
        &self.0.entry.key
    }

    /// Its title.
    pub fn title(&self) -> Option<&str> {
        self.0.entry.fields.get("title")?.as_str()
    }

    /// Its description.
    pub fn description(&self) -> Option<&str> {
        self.0.entry.fields.get("description")?.as_str()
    }

    /// The names of the `properties` at the root of its input schema.
    pub fn argument_names(&self) -> impl Iterator<Item = &str> {
        let input = self.0.entry.input.as_ref();
        let properties = input.and_then(|input| input.root().get("properties"));
        properties.and_then(Value::as_object).into_iter().flat_map(Map::keys).map(String::as_str)
    }

    /// Its annotations.
    pub fn annotations(&self) -> ToolAnnotations {
        self.0.annotations
    }

    /// Whether callers with no credentials may use it on a protected server.
    pub fn is_public(&self) -> bool {
        self.0.entry.access.is_public
    }

    /// Whether its `visible_if` rules let `caller` see it. Only a tool with no rule is visible to `None`.
    pub fn is_visible_to(&self, caller: Option<&Identity>) -> bool {
        self.0.entry.access.is_visible_to(caller)
    }

    /// The JSON that `tools/list` would give for it in `revision`.
    pub fn json(&self, revision: Revision) -> &str {
        self.0.listing(revision)
    }
}

impl fmt::Debug for ToolDefinition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ToolDefinition").field("name", &self.name()).finish_non_exhaustive()
    }
}
