//! Registering plugins. What they add besides methods goes to the server's own group.

use std::{collections::BTreeSet, mem, sync::Arc};

use super::group::Group;
use crate::{
    call::environment::Settings,
    registry::{plugin::Registry, table::MethodTable},
    resource::Resource,
    store::Store,
    tool::{Tool, service::ToolLayer},
};

/// A plugin with its type erased.
pub(super) type BoxPlugin = Box<dyn FnOnce(&mut Registry) + Send>;

/// Lets each plugin add to `root`, and gives that back with all else that they added.
pub(super) fn register(
    plugins: Vec<BoxPlugin>,
    root: Group,
    store: Arc<dyn Store>,
    settings: &Settings,
) -> (Group, Registry) {
    let mut registry = Registry {
        methods: Vec::new(),
        table: MethodTable::default(),
        gates: Vec::new(),
        mistakes: Vec::new(),
        definitions: Box::new(root),
        errors: settings.errors.clone(),
        store,
        concerns: BTreeSet::new(),
        server_name: settings.name.clone(),
    };
    plugins.into_iter().for_each(|register| register(&mut registry));
    (mem::take(registry.root()), registry)
}

impl Registry {
    /// Adds a tool.
    pub fn tool(&mut self, tool: Tool) {
        self.change_root(|root| root.tool(tool));
    }

    /// Adds a resource or a resource template.
    pub fn resource(&mut self, resource: Resource) {
        self.change_root(|root| root.resource(resource));
    }

    /// Adds a group, which can also hold prompts.
    pub fn group(&mut self, group: Group) {
        self.change_root(|root| root.group(group));
    }

    /// Adds a value for [`State<T>`](crate::State) to the server. Use a type of the plugin's own,
    /// since it replaces any other value of its type.
    pub fn state<T: Clone + Send + Sync + 'static>(&mut self, state: T) {
        self.change_root(|root| root.state(state));
    }

    /// Wraps every tool's calls in [middleware](crate::middleware), outside the server's own layers.
    /// It can take a call over, and answer with an [`Outcome::Plugin`](crate::Outcome::Plugin).
    pub fn layer(&mut self, layer: impl ToolLayer) {
        self.change_root(|root| root.layer(layer));
    }

    fn change_root(&mut self, change: impl FnOnce(Group) -> Group) {
        let root = self.root();
        *root = change(mem::take(root));
    }

    fn root(&mut self) -> &mut Group {
        self.definitions.downcast_mut().expect("`register` put a group there")
    }
}
