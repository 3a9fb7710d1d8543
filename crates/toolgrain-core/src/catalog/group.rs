//! Groups: definitions that share state, scopes and layers.

use std::{fmt, sync::Arc, time::Duration};

use http::Extensions;

use super::{Definitions, compiler::Compiler};
use crate::{
    Prompt, Resource, Tool, ToolLayer, ToolService,
    auth::access::{Access, guarding_methods},
};

/// Tools, resources and prompts that a module builds together, with their own state, scopes and
/// layers. What is set on a group applies to everything in it, in whatever order it was added.
///
/// ```
/// use toolgrain_core::{Group, Server, State, Tool};
///
/// fn weather() -> Group {
///     Group::new()
///         .state(String::from("Oslo"))
///         .tool(Tool::new("city", |State(city): State<String>| async move { city }))
/// }
///
/// let server = Server::builder("travel", "1.0.0").group(weather().prefix("weather_")).build()?;
/// # Ok::<(), toolgrain_core::BuildError>(())
/// ```
#[derive(Default)]
#[must_use]
pub struct Group {
    pub(crate) settings: Settings,
    tools: Vec<Tool>,
    resources: Vec<Resource>,
    prompts: Vec<Prompt>,
    groups: Vec<Group>,
}

#[derive(Default)]
pub(crate) struct Settings {
    prefix: String,
    state: Extensions,
    access: Access,
    pub(crate) timeout: Option<Duration>,
    layers: Option<ToolService>,
}

/// The settings of a group and of all the groups around it.
#[derive(Clone, Default)]
pub(crate) struct Inherited {
    pub(crate) prefix: String,
    pub(crate) state: Arc<Extensions>,
    pub(crate) access: Access,
    pub(crate) timeout: Option<Duration>,
    /// Outermost first.
    pub(crate) layers: Vec<Arc<ToolService>>,
}

impl Group {
    /// An empty group.
    pub fn new() -> Self {
        Self::default()
    }

    /// Puts `prefix` before each name, separator included: `"weather_"`. URIs stay as they are.
    pub fn prefix(mut self, prefix: impl Into<String>) -> Self {
        self.settings.prefix = prefix.into();
        self
    }

    /// Adds a value for [`State<T>`](crate::State). Within the group, it hides the server's value
    /// of the same type.
    pub fn state<T: Clone + Send + Sync + 'static>(mut self, state: T) -> Self {
        self.settings.state.insert(state);
        self
    }

    /// Adds a tool.
    pub fn tool(mut self, tool: Tool) -> Self {
        self.tools.push(tool);
        self
    }

    /// Adds a resource or a resource template.
    pub fn resource(mut self, resource: Resource) -> Self {
        self.resources.push(resource);
        self
    }

    /// Adds a prompt.
    pub fn prompt(mut self, prompt: Prompt) -> Self {
        self.prompts.push(prompt);
        self
    }

    /// Adds a group inside this one.
    pub fn group(mut self, group: Self) -> Self {
        self.groups.push(group);
        self
    }

    /// Wraps the calls of the group's tools in one shared [middleware](crate::middleware). A layer
    /// added later is further out.
    pub fn layer(mut self, layer: impl ToolLayer) -> Self {
        self.settings.layers = Some(layer.wrap(self.settings.layers.take().unwrap_or_default()));
        self
    }

    guarding_methods!(settings);

    /// Checks the group into `definitions`, and gives what a group inside it inherits.
    pub(crate) fn compile(
        self,
        outer: &Inherited,
        compiler: &mut Compiler,
        definitions: &mut Definitions,
    ) -> Inherited {
        let Settings { prefix, state, mut access, timeout, layers } = self.settings;
        access.inherit(&outer.access);
        let mut all_state = Extensions::clone(&outer.state);
        all_state.extend(state);
        let inherited = Inherited {
            prefix: format!("{}{prefix}", outer.prefix),
            state: Arc::new(all_state),
            access,
            timeout: timeout.or(outer.timeout),
            layers: outer.layers.iter().cloned().chain(layers.map(Arc::new)).collect(),
        };
        definitions
            .tools
            .extend(self.tools.into_iter().map(|tool| tool.compile(&inherited, compiler)));
        definitions
            .prompts
            .extend(self.prompts.into_iter().map(|prompt| prompt.compile(&inherited, compiler)));
        definitions.resources.extend(
            self.resources.into_iter().map(|resource| resource.compile(&inherited, compiler)),
        );
        for group in self.groups {
            group.compile(&inherited, compiler, definitions);
        }
        inherited
    }
}

impl fmt::Debug for Group {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Group")
            .field("prefix", &self.settings.prefix)
            .field("tools", &self.tools)
            .field("resources", &self.resources)
            .field("prompts", &self.prompts)
            .field("groups", &self.groups)
            .finish_non_exhaustive()
    }
}
