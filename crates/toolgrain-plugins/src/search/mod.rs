//! A few tools that find and call the many of a large group.

mod finder;
mod index;
mod query;
mod results;
mod stand_ins;
mod words;

use toolgrain_core::{
    Group,
    plugin::{Plugin, Registry, ToolDefinition},
};

/// Keeps a large group's tools out of the list, and lists four that find and call them.
///
/// | Tool | Does |
/// |---|---|
/// | `search_tools` | Finds tools by words |
/// | `describe_tool` | Gives one tool's whole definition |
/// | `call_read_only_tool` | Calls a tool that is [`read_only`](toolgrain_core::Tool::read_only), and no other |
/// | `call_changing_tool` | Calls any other |
///
/// A call through them is a call of the real tool, with its scopes, validation, middleware, limits
/// and telemetry. A caller finds only the tools that it sees.
///
/// ```
/// use toolgrain_core::{Group, Server, Tool};
/// use toolgrain_plugins::Search;
///
/// let tracker = Group::new()
///     .tool(Tool::new("whoami", || async { "Ann" }).read_only())
///     .tool(Tool::new("close_stale_issues", || async { "Closed 3." }));
/// let search = Search::new(tracker).about("Issues and their labels.").keep_listed(["whoami"]);
/// let server = Server::builder("tracker", "1.0.0").plugin(search).build()?;
/// # Ok::<(), toolgrain_core::BuildError>(())
/// ```
#[derive(Debug)]
#[must_use]
pub struct Search {
    group: Group,
    listed: Vec<String>,
    prefix: String,
    about: Option<String>,
}

impl Search {
    /// Adds `group` to the server. Its resources and prompts are listed as usual.
    pub fn new(group: Group) -> Self {
        Self { group, listed: Vec::new(), prefix: String::new(), about: None }
    }

    /// Keeps these tools in the list too. A name includes its groups' prefixes, and `build()` fails
    /// if the group has no such tool.
    pub fn keep_listed(mut self, names: impl IntoIterator<Item: Into<String>>) -> Self {
        self.listed.extend(names.into_iter().map(Into::into));
        self
    }

    /// Says in a sentence what the tools are about, so that a model knows when to search them.
    pub fn about(mut self, sentence: impl Into<String>) -> Self {
        self.about = Some(sentence.into());
        self
    }

    /// Puts `prefix` before the names of the four tools, separator included: `"github_"`. A server's
    /// second search needs one. The group's own names stay as they are.
    pub fn prefix(mut self, prefix: impl Into<String>) -> Self {
        self.prefix = prefix.into();
        self
    }
}

impl Plugin for Search {
    fn register(self, registry: &mut Registry) {
        let Self { group, listed, prefix, about } = self;
        registry.directory(group, listed, move |directory| {
            stand_ins::group(&directory, Names::with(&prefix), about.as_deref())
        });
    }
}

/// The names of the tools that are listed.
struct Names {
    search: String,
    describe: String,
    read: String,
    change: String,
}

impl Names {
    fn with(prefix: &str) -> Self {
        Self {
            search: format!("{prefix}search_tools"),
            describe: format!("{prefix}describe_tool"),
            read: format!("{prefix}call_read_only_tool"),
            change: format!("{prefix}call_changing_tool"),
        }
    }

    /// The one through which `tool` is called.
    fn to_call(&self, tool: &ToolDefinition) -> &str {
        if is_read_only(tool) { &self.read } else { &self.change }
    }
}

fn is_read_only(tool: &ToolDefinition) -> bool {
    tool.annotations().read_only == Some(true)
}

/// The longest start of `text` that has at most `limit` bytes.
fn start_of(text: &str, limit: usize) -> &str {
    let end = (0..=limit.min(text.len())).rfind(|&end| text.is_char_boundary(end));
    &text[..end.unwrap_or(0)]
}
