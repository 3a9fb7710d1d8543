//! A group whose tools a plugin keeps out of the list, and what is listed in their place.

use std::{collections::BTreeSet, sync::Arc};

use super::{
    catalog::Definitions,
    group::{Group, Surroundings},
};
use crate::{registry::compiler::Compiler, tool::directory::Directory};

pub(super) struct Unlisted {
    pub(super) group: Group,
    /// The names of the tools that stay in the list.
    pub(super) listed: BTreeSet<String>,
    pub(super) stand_ins: Box<dyn FnOnce(Directory) -> Group + Send + Sync>,
}

impl Unlisted {
    pub(super) fn compile(
        self,
        outer: &Surroundings,
        compiler: &mut Compiler,
        definitions: &mut Definitions,
    ) {
        let (listed, first) = (Arc::new(self.listed), definitions.tools.len());
        let mut inner = outer.clone();
        inner.1.listed = Some(listed.clone());
        self.group.compile(&inner, compiler, definitions);

        let tools = &definitions.tools[first..];
        for name in listed.iter().filter(|name| tools.iter().all(|it| it.entry.key != **name)) {
            compiler.mistakes.push(format!(
                "the tool {name:?} is to stay listed, but its group has none of that name, prefixes included"
            ));
        }
        (self.stand_ins)(Directory::new(tools)).compile(outer, compiler, definitions);
    }
}
