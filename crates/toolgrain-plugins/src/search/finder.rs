//! The handlers of the tools that are listed.

use std::sync::Arc;

use serde_json::Value;
use toolgrain_core::{
    Args, Context, Identity, State, ToolError,
    plugin::{Directory, ToolDefinition},
};

use super::{Names, index::Index, results};

pub(super) const DEFAULT_MATCHES: usize = 10;

/// How many names a caller is shown when what it asked for is not there.
const SUGGESTIONS: usize = 5;

pub(super) struct Finder {
    directory: Directory,
    index: Index,
    names: Names,
}

impl Finder {
    pub(super) fn new(directory: Directory, names: Names) -> Self {
        Self { index: Index::new(&directory), directory, names }
    }

    /// Whether `tool` is the one that `caller` reaches under its name.
    fn is_seen(&self, tool: &ToolDefinition, caller: Option<&Identity>) -> bool {
        tool.is_visible_to(caller) && self.directory.find(tool.name(), caller).is_some()
    }

    fn matches(&self, query: &str, caller: Option<&Identity>) -> Vec<&ToolDefinition> {
        self.index.matches(query, |tool| self.is_seen(tool, caller))
    }

    /// A tool that is hidden from the caller gets the same error as one that does not exist.
    fn find(&self, name: &str, caller: Option<&Identity>) -> Result<ToolDefinition, ToolError> {
        self.directory.find(name, caller).ok_or_else(|| {
            let search = &self.names.search;
            let mut text = format!("{name:?} is not one of the tools that `{search}` finds.");
            let closest = self.matches(name, caller);
            if !closest.is_empty() {
                text += &format!(" The closest are: {}.", some_names(closest));
            }
            ToolError::new(text)
        })
    }

    /// Names from all over the group, which show the words and the language that it uses.
    fn samples(&self, caller: Option<&Identity>) -> String {
        let seen: Vec<_> = self.directory.all().filter(|it| self.is_seen(it, caller)).collect();
        some_names(seen.iter().step_by(seen.len().div_ceil(SUGGESTIONS).max(1)))
    }
}

fn some_names<'a>(tools: impl IntoIterator<Item = &'a ToolDefinition>) -> String {
    tools.into_iter().take(SUGGESTIONS).map(ToolDefinition::name).collect::<Vec<_>>().join(", ")
}

/// A string that the schema requires.
fn text<'a>(arguments: &'a Value, key: &str) -> &'a str {
    arguments[key].as_str().unwrap_or_default()
}

pub(super) async fn search(
    State(finder): State<Arc<Finder>>,
    context: Context,
    Args(arguments): Args<Value>,
) -> Result<String, ToolError> {
    let (query, caller) = (text(&arguments, "query").trim(), context.identity());
    if query.is_empty() {
        return Err(ToolError::new(format!(
            "`query` is empty. Say in a few words what the tool should do. Some of the tools are: {}.",
            finder.samples(caller)
        )));
    }
    let matches = finder.matches(query, caller);
    if matches.is_empty() {
        return results::no_match(&finder.samples(caller));
    }
    let limit = arguments["limit"].as_f64().map_or(DEFAULT_MATCHES, |limit| limit as usize);
    results::matches(&matches, limit, &finder.names, context.revision())
}

pub(super) async fn describe(
    State(finder): State<Arc<Finder>>,
    context: Context,
    Args(arguments): Args<Value>,
) -> Result<String, ToolError> {
    let tool = finder.find(text(&arguments, "name"), context.identity())?;
    results::definition(&tool, &finder.names, context.revision())
}

/// Gets the calls that were not forwarded.
pub(super) async fn refuse(
    State(finder): State<Arc<Finder>>,
    context: Context,
    Args(arguments): Args<Value>,
) -> Result<(), ToolError> {
    let tool = finder.find(text(&arguments, "name"), context.identity())?;
    Err(ToolError::new(format!(
        "`{}` is not read-only, so it did not run. Call it with `{}`.",
        tool.name(),
        finder.names.change
    )))
}
