//! A server's definitions, checked and indexed. A catalog never changes; it is replaced whole.

pub(crate) mod compiler;
pub(crate) mod entry;
pub(crate) mod group;
pub(crate) mod page;

use std::{collections::BTreeMap, sync::Arc};

use crate::{
    prompt::PromptEntry,
    resource::{ResourceEntry, index::ResourceIndex},
    tool::ToolEntry,
};
use entry::{Entry, Listed};

/// Definitions by name or URI. The order is the same on every replica, which paging relies on.
pub(crate) type Table<T> = BTreeMap<String, Arc<T>>;

/// The checked definitions of one group, with those of the groups inside it.
#[derive(Clone, Default)]
pub(crate) struct Definitions {
    pub(crate) tools: Vec<Arc<ToolEntry>>,
    pub(crate) prompts: Vec<Arc<PromptEntry>>,
    pub(crate) resources: Vec<Arc<ResourceEntry>>,
}

pub(crate) struct Catalog {
    pub(crate) tools: Table<ToolEntry>,
    pub(crate) prompts: Table<PromptEntry>,
    pub(crate) resources: Table<ResourceEntry>,
    pub(crate) templates: Table<ResourceEntry>,
    pub(crate) resource_index: ResourceIndex,
    pub(crate) offers: Offers,
    pub(crate) anything_is_public: bool,
}

/// Which of the protocol's capabilities the server has.
#[derive(Clone, Copy)]
pub(crate) struct Offers {
    pub(crate) tools: bool,
    pub(crate) prompts: bool,
    pub(crate) resources: bool,
    pub(crate) completions: bool,
    pub(crate) list_changes: bool,
}

impl Catalog {
    /// Joins the fixed definitions and the replaceable groups.
    pub(crate) fn assemble(
        fixed: &Definitions,
        replaceable: &BTreeMap<String, Definitions>,
        mistakes: &mut Vec<String>,
    ) -> Self {
        let parts = || std::iter::once(fixed).chain(replaceable.values());
        let all_resources = || parts().flat_map(|part| &part.resources);
        let tools = table(parts().flat_map(|part| &part.tools), mistakes);
        let prompts = table(parts().flat_map(|part| &part.prompts), mistakes);
        let resources = table(all_resources().filter(|resource| !resource.is_template), mistakes);
        let templates = table(all_resources().filter(|resource| resource.is_template), mistakes);

        // Clients read the capabilities once, so a server that may gain a kind later has it now.
        let list_changes = !replaceable.is_empty();
        let offers = Offers {
            tools: list_changes || !tools.is_empty(),
            prompts: list_changes || !prompts.is_empty(),
            resources: list_changes || all_resources().next().is_some(),
            completions: list_changes
                || prompts.values().any(|prompt| prompt.completers.offers_any())
                || templates.values().any(|template| template.completers.offers_any()),
            list_changes,
        };
        let is_public = |entry: &Arc<Entry>| entry.access.is_public;
        let anything_is_public = tools.values().any(|tool| is_public(&tool.entry))
            || prompts.values().any(|prompt| is_public(&prompt.entry))
            || all_resources().any(|resource| is_public(&resource.entry));
        let resource_index = ResourceIndex::new(&templates, &resources, mistakes);
        Self { tools, prompts, resources, templates, resource_index, offers, anything_is_public }
    }

    /// The notifications that tell a client of what differs from `earlier`.
    pub(crate) fn changes_since(
        &self,
        earlier: &Self,
    ) -> impl Iterator<Item = &'static str> + use<> {
        let resources_differ = differ(&self.resources, &earlier.resources)
            || differ(&self.templates, &earlier.templates);
        [
            ("notifications/tools/list_changed", differ(&self.tools, &earlier.tools)),
            ("notifications/prompts/list_changed", differ(&self.prompts, &earlier.prompts)),
            ("notifications/resources/list_changed", resources_differ),
        ]
        .into_iter()
        .filter_map(|(method, differs)| differs.then_some(method))
    }
}

fn table<'a, T: Listed + 'a>(
    items: impl Iterator<Item = &'a Arc<T>>,
    mistakes: &mut Vec<String>,
) -> Table<T> {
    let mut table = Table::new();
    for item in items {
        if table.insert(item.entry().key.clone(), item.clone()).is_some() {
            mistakes.push(format!("{} is defined more than once", item.entry()));
        }
    }
    table
}

fn differ<T>(now: &Table<T>, earlier: &Table<T>) -> bool {
    !now.values().map(Arc::as_ptr).eq(earlier.values().map(Arc::as_ptr))
}
