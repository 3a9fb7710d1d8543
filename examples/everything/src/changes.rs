//! A resource and two lists that change, and the tools that change them.

use std::sync::{
    Arc, OnceLock,
    atomic::{AtomicU64, Ordering},
};

use toolgrain_core::{Group, Notifier, Prompt, Resource, Server, State, Tool, ToolError};

/// The names of the replaceable groups.
pub const TOOLS: &str = "tools";
pub const PROMPTS: &str = "prompts";

const WATCHED_URI: &str = "test://watched-resource";

pub fn group(changes: Changes) -> Group {
    Group::new()
        .state(changes)
        .resource(
            Resource::new(WATCHED_URI, "watched-resource", watched)
                .description("Text that `touch` changes.")
                .mime_type("text/plain")
                .subscribable(),
        )
        .tool(Tool::new("touch", touch).description("Change the watched resource."))
        .tool(Tool::new("test_trigger_tool_change", change_tools).description("Replace a tool."))
        .tool(
            Tool::new("test_trigger_prompt_change", change_prompts)
                .description("Replace a prompt."),
        )
}

#[derive(Clone, Default)]
pub struct Changes {
    /// Set after `build()`, since the server's own tools replace its groups.
    server: Arc<OnceLock<Server>>,
    replacements: Arc<AtomicU64>,
    touches: Arc<AtomicU64>,
}

impl Changes {
    pub fn apply_to(&self, server: Server) {
        self.server.get_or_init(|| server);
    }

    /// Gives the group a definition with a new name, and returns that name.
    fn replace(&self, group: &str, define: fn(String) -> Group) -> Result<String, ToolError> {
        let name = format!("version_{}", self.replacements.fetch_add(1, Ordering::Relaxed));
        let server = self.server.get().expect("it is set before the server serves");
        server.replace_group(group, define(name.clone()))?;
        Ok(name)
    }
}

async fn watched(State(changes): State<Changes>) -> String {
    format!("Touches: {}.", changes.touches.load(Ordering::Relaxed))
}

async fn touch(State(changes): State<Changes>, notifier: Notifier) -> &'static str {
    changes.touches.fetch_add(1, Ordering::Relaxed);
    notifier.resource_updated(WATCHED_URI);
    "Touched."
}

async fn change_tools(State(changes): State<Changes>) -> Result<String, ToolError> {
    changes.replace(TOOLS, |name| Group::new().tool(Tool::new(name, greet).description("Greet.")))
}

async fn change_prompts(State(changes): State<Changes>) -> Result<String, ToolError> {
    changes.replace(PROMPTS, |name| {
        Group::new().prompt(Prompt::new(name, greet).description("Greet."))
    })
}

async fn greet() -> &'static str {
    "Hello!"
}
