//! The methods that a server answers, and the capabilities that it names.

use std::{ops::RangeInclusive, sync::Arc};

use futures_util::future::BoxFuture;
use serde_json::Value;

use crate::{
    auth::scope::Caller,
    call::{admission::Admission, entry::Entry, request::Request},
    protocol::{
        error::ProtocolError, message::Message, method::MethodInfo, response::Response,
        revision::Revision,
    },
    schema::mirror::ParamHeaders,
};

/// Built-in methods and plugins' are all in here, and dispatch knows no others.
#[derive(Clone, Default)]
pub(crate) struct MethodTable {
    methods: Vec<MethodEntry>,
    capabilities: Vec<Capability>,
}

type Accept = dyn Fn(Incoming<'_>) -> Result<Plan, ProtocolError> + Send + Sync;

/// One method.
#[derive(Clone)]
pub(crate) struct MethodEntry {
    pub(crate) info: MethodInfo,
    pub(crate) revisions: RangeInclusive<Revision>,
    /// A plugin's method can be hidden from some callers.
    pub(crate) definition: Option<Arc<Entry>>,
    /// Makes the method's own checks. It runs nothing of a handler's.
    pub(crate) accept: Arc<Accept>,
}

#[derive(Clone)]
pub(crate) struct Capability {
    pub(crate) name: &'static str,
    pub(crate) settings: Value,
    pub(crate) kind: CapabilityKind,
    pub(crate) since: Revision,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum CapabilityKind {
    Plain,
    /// Settings that are added to a capability for a client that the server can push messages to.
    Pushed,
    /// It stands under `extensions`.
    Extension,
}

/// A request that has passed the checks which every method gets.
pub(crate) struct Incoming<'a> {
    pub(crate) message: &'a Message,
    pub(crate) request: Request,
    pub(crate) admission: Admission,
    pub(crate) param_headers: Option<&'a ParamHeaders>,
}

/// What is left to do for a request that has passed every check.
pub(crate) enum Plan {
    /// A finished reply. No handler ran to make it, so it can still be replaced by a refusal.
    Reply(Response),
    Run {
        /// The definition that runs, if it is one.
        entry: Option<Arc<Entry>>,
        /// Gives `None` if the call is cancelled.
        response: BoxFuture<'static, Option<Response>>,
    },
}

impl MethodEntry {
    pub(crate) fn new(
        info: MethodInfo,
        accept: impl Fn(Incoming<'_>) -> Result<Plan, ProtocolError> + Send + Sync + 'static,
    ) -> Self {
        Self {
            info,
            revisions: Revision::OLDEST..=Revision::LATEST,
            definition: None,
            accept: Arc::new(accept),
        }
    }

    pub(crate) fn exists_for(&self, caller: &Caller, revision: Revision) -> bool {
        let is_visible = |it: &Arc<Entry>| it.access.is_visible_to(caller.identity.as_ref());
        self.revisions.contains(&revision) && self.definition.as_ref().is_none_or(is_visible)
    }

    pub(crate) fn only_in(self, revisions: RangeInclusive<Revision>) -> Self {
        Self { revisions, ..self }
    }
}

impl Capability {
    pub(crate) fn new(name: &'static str, kind: CapabilityKind) -> Self {
        Self { name, settings: serde_json::json!({}), kind, since: Revision::OLDEST }
    }
}

impl Plan {
    pub(crate) fn run(
        entry: Arc<Entry>,
        response: impl Future<Output = Option<Response>> + Send + 'static,
    ) -> Self {
        Self::Run { entry: Some(entry), response: Box::pin(response) }
    }
}

impl MethodTable {
    pub(crate) fn add_method(&mut self, method: MethodEntry) {
        self.methods.push(method);
    }

    pub(crate) fn add_capability(&mut self, capability: Capability) {
        self.capabilities.push(capability);
    }

    pub(crate) fn extend(&mut self, other: &Self) {
        self.methods.extend_from_slice(&other.methods);
        self.capabilities.extend_from_slice(&other.capabilities);
    }

    // A table holds a dozen methods, so a scan is quicker than a hash.
    pub(crate) fn method(&self, name: &str) -> Option<&MethodEntry> {
        self.methods.iter().find(|method| method.info.name == name)
    }

    pub(crate) fn capabilities(&self) -> &[Capability] {
        &self.capabilities
    }

    pub(crate) fn check(&self, mistakes: &mut Vec<String>) {
        let methods = self.methods.iter().map(|method| ("method", method.info.name));
        let capabilities = self.capabilities.iter().filter(|it| it.kind != CapabilityKind::Pushed);
        let capabilities = capabilities.map(|it| ("capability", it.name));
        let names: Vec<_> = methods.chain(capabilities).collect();
        for (at, named @ (kind, name)) in names.iter().enumerate() {
            if names[..at].contains(named) {
                mistakes.push(format!("the {kind} {name:?} is defined more than once"));
            }
        }
    }
}
