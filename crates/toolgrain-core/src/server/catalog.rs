//! A server's definitions, and the table of methods that serves them. A catalog never changes; it
//! is replaced whole.

use std::{collections::BTreeMap, sync::Arc};

use super::about::About;
use crate::{
    completion,
    prompt::{self, PromptEntry},
    registry::{shelf::Shelf, table::MethodTable},
    resource::{self, ResourceEntry, Resources},
    tool::{self, ToolEntry},
};

/// The checked definitions of one group, with those of the groups inside it.
#[derive(Clone, Default)]
pub(super) struct Definitions {
    pub(super) tools: Vec<Arc<ToolEntry>>,
    pub(super) prompts: Vec<Arc<PromptEntry>>,
    pub(super) resources: Vec<Arc<ResourceEntry>>,
}

/// The parts of a catalog that no replacement changes.
pub(super) struct PermanentParts {
    pub(super) about: Arc<About>,
    pub(super) definitions: Definitions,
    pub(super) plugins: MethodTable,
    pub(super) has_public_method: bool,
}

pub(super) struct Catalog {
    pub(super) table: MethodTable,
    pub(super) anything_is_public: bool,
    tools: Arc<Shelf<ToolEntry>>,
    prompts: Arc<Shelf<PromptEntry>>,
    resources: Arc<Resources>,
}

impl Catalog {
    pub(super) fn assemble(
        permanent: &PermanentParts,
        replaceable: &BTreeMap<String, Definitions>,
        mistakes: &mut Vec<String>,
    ) -> Self {
        let parts = || std::iter::once(&permanent.definitions).chain(replaceable.values());
        let tools = Arc::new(Shelf::new(parts().flat_map(|part| &part.tools), mistakes));
        let prompts = Arc::new(Shelf::new(parts().flat_map(|part| &part.prompts), mistakes));
        let resources =
            Arc::new(Resources::new(parts().flat_map(|part| &part.resources), mistakes));

        // Clients read the capabilities once, so a server that may gain a kind later has it now.
        let may_change = !replaceable.is_empty();
        let mut table = MethodTable::default();
        if may_change || !tools.is_empty() {
            tool::register(&mut table, &tools);
        }
        if may_change || resources.all().next().is_some() {
            resource::register(&mut table, &resources);
        }
        if may_change || !prompts.is_empty() {
            prompt::register(&mut table, &prompts);
        }
        if may_change
            || prompts.all().any(|prompt| prompt.completers.offers_any())
            || resources.all().any(|resource| resource.completers.offers_any())
        {
            completion::register(&mut table, &prompts, &resources);
        }
        table.extend(&permanent.plugins);
        permanent.about.register(&mut table, may_change);
        table.check(mistakes);

        let anything_is_public = permanent.has_public_method
            || tools.all().any(|tool| tool.entry.access.is_public)
            || prompts.all().any(|prompt| prompt.entry.access.is_public)
            || resources.all().any(|resource| resource.entry.access.is_public);
        Self { table, anything_is_public, tools, prompts, resources }
    }

    /// The notifications that tell a client of what differs from `earlier`.
    pub(super) fn changes_since(
        &self,
        earlier: &Self,
    ) -> impl Iterator<Item = &'static str> + use<> {
        let (now, before) = (&self.resources, &earlier.resources);
        let resources_differ =
            now.fixed.differs_from(&before.fixed) || now.templates.differs_from(&before.templates);
        [
            ("notifications/tools/list_changed", self.tools.differs_from(&earlier.tools)),
            ("notifications/prompts/list_changed", self.prompts.differs_from(&earlier.prompts)),
            ("notifications/resources/list_changed", resources_differ),
        ]
        .into_iter()
        .filter_map(|(method, differs)| differs.then_some(method))
    }
}
