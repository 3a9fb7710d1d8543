//! Registering plugins. What they add besides methods goes to the server's own group.

use std::{any::type_name, collections::BTreeSet, mem, sync::Arc};

use super::{group::Group, unlisted::Unlisted};
use crate::{
    call::environment::Settings,
    registry::{plugin::Registry, table::MethodTable},
    resource::Resource,
    store::Store,
    tool::{Tool, directory::Directory, service::ToolLayer},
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

    /// Adds a group whose tools `tools/list` leaves out, but for those named in `listed`. They can
    /// still be called by name.
    ///
    /// `stand_ins` gets the tools once they are checked, and gives the group that is listed in their
    /// place. It is added beside `group`, and inherits nothing from it.
    pub fn directory(
        &mut self,
        group: Group,
        listed: impl IntoIterator<Item: Into<String>>,
        stand_ins: impl FnOnce(Directory) -> Group + Send + Sync + 'static,
    ) {
        let listed = listed.into_iter().map(Into::into).collect();
        self.root().unlisted.push(Unlisted { group, listed, stand_ins: Box::new(stand_ins) });
    }

    /// Adds a value for [`State<T>`](crate::State) to the server. Use a type of the plugin's own:
    /// `build()` fails if the server has a value of this type already.
    pub fn state<T: Clone + Send + Sync + 'static>(&mut self, state: T) {
        if self.root().has_state::<T>() {
            let name = type_name::<T>();
            self.mistake(format!("a plugin adds a second state of type `{name}`; it must wrap it in a type of its own"));
        }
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
