//! Replacing a group while the server runs, and telling clients.

use std::{collections::BTreeMap, fmt, sync::Arc};

use bytes::Bytes;
use parking_lot::Mutex;
use tokio::sync::watch;

use super::{
    Server,
    catalog::{Catalog, Definitions, PermanentParts},
    group::{Group, Surroundings},
};
use crate::{
    protocol::{method::MethodInfo, response::server_message},
    registry::compiler::{BuildError, Compiler},
};

pub(super) struct LiveCatalog {
    current: watch::Sender<Arc<Catalog>>,
    permanent: PermanentParts,
    /// Locked for the whole of a replacement, so that two cannot undo each other.
    replaceable: Mutex<BTreeMap<String, Definitions>>,
    surroundings: Surroundings,
    repair: bool,
}

impl LiveCatalog {
    /// `surroundings` is what the replaceable `groups` inherit from the server.
    pub(super) fn new(
        permanent: PermanentParts,
        surroundings: Surroundings,
        groups: Vec<(String, Group)>,
        compiler: &mut Compiler,
    ) -> Self {
        let mut replaceable = BTreeMap::new();
        for (name, group) in groups {
            if replaceable.contains_key(&name) {
                compiler
                    .mistakes
                    .push(format!("the replaceable group {name:?} is defined more than once"));
            }
            group.compile(&surroundings, compiler, replaceable.entry(name).or_default());
        }
        let catalog = Catalog::assemble(&permanent, &replaceable, &mut compiler.mistakes);
        Self {
            current: watch::Sender::new(Arc::new(catalog)),
            permanent,
            replaceable: Mutex::new(replaceable),
            surroundings,
            repair: compiler.repair,
        }
    }
}

impl Server {
    /// Replaces a [replaceable group](crate::ServerBuilder::replaceable_group) in one step, on this
    /// server and its forks. The new group brings its own prefix, state, scopes and layers.
    ///
    /// Calls in flight finish on the old definitions. Clients that made a handshake on a message
    /// connection are told which lists changed.
    ///
    /// # Errors
    ///
    /// As [`build`](crate::ServerBuilder::build), or when there is no such group. Nothing changes then.
    pub fn replace_group(&self, name: &str, group: Group) -> Result<(), BuildError> {
        let live = &self.0.shared.catalog;
        let mut compiler = Compiler::new(self.protection().is_some(), live.repair);
        let mut definitions = Definitions::default();
        group.compile(&live.surroundings, &mut compiler, &mut definitions);

        let mut replaceable = live.replaceable.lock();
        let mut proposed = replaceable.clone();
        if proposed.insert(name.to_owned(), definitions).is_none() {
            compiler.mistakes.push(format!("no `replaceable_group` has the name {name:?}"));
        }
        let catalog = Catalog::assemble(&live.permanent, &proposed, &mut compiler.mistakes);
        compiler.finish()?;
        *replaceable = proposed;
        live.current.send_replace(Arc::new(catalog));
        Ok(())
    }

    /// Follows [`replace_group`](Self::replace_group) from now on. Adapters use this.
    pub fn list_changes(&self) -> ListChanges {
        let mut receiver = self.0.shared.catalog.current.subscribe();
        let seen = receiver.borrow_and_update().clone();
        ListChanges { receiver, seen }
    }

    /// What the method of this name has declared, if the server has it. Adapters use this.
    pub fn method_info(&self, name: &str) -> Option<MethodInfo> {
        self.0.shared.catalog.current.borrow().table.method(name).map(|method| method.info)
    }

    pub(super) fn catalog(&self) -> Arc<Catalog> {
        self.0.shared.catalog.current.borrow().clone()
    }
}

/// The changes to a server's lists. See [`Server::list_changes`].
pub struct ListChanges {
    receiver: watch::Receiver<Arc<Catalog>>,
    seen: Arc<Catalog>,
}

impl ListChanges {
    /// Waits for a replacement, and gives a notification for each list that it changed; `None` when
    /// the server is gone. Safe to cancel.
    pub async fn next(&mut self) -> Option<Vec<Bytes>> {
        self.receiver.changed().await.ok()?;
        let earlier = std::mem::replace(&mut self.seen, self.receiver.borrow_and_update().clone());
        Some(
            self.seen
                .changes_since(&earlier)
                .map(|method| server_message(None, method, |_| {}))
                .collect(),
        )
    }
}

impl fmt::Debug for ListChanges {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ListChanges").finish_non_exhaustive()
    }
}
