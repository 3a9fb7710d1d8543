//! Telling clients of changes.

use std::{fmt, sync::Arc};

use super::{
    Relay,
    signal::{List, MAX_NAME_BYTES, Signal},
};
use crate::protocol::uri::normal_key;

/// Tells clients that a resource or a list has changed, on every replica that shares the server's
/// [store](crate::ServerBuilder::store).
///
/// Take it as an extractor, or from [`Server::notifier`](crate::Server::notifier). It is cheap to
/// clone. Its methods never wait or fail, and any thread may call them. A notice has no content:
/// the client reads again.
///
/// ```
/// use toolgrain_core::{Identity, Notifier};
///
/// async fn archive_all(caller: Identity, notifier: Notifier) {
///     // Each caller has an inbox of its own at this URI.
///     notifier.only(caller.subject()).resource_updated("notes://inbox");
/// }
/// ```
#[derive(Clone)]
pub struct Notifier {
    relay: Arc<Relay>,
    only: Option<String>,
}

impl Notifier {
    pub(crate) fn new(relay: Arc<Relay>) -> Self {
        Self { relay, only: None }
    }

    /// A notifier that reaches only the caller with this [subject](crate::Identity::subject).
    #[must_use]
    pub fn only(&self, subject: impl Into<String>) -> Self {
        Self { relay: self.relay.clone(), only: Some(subject.into()) }
    }

    /// Tells those who follow `uri`, in any of its spellings. Its resource must be
    /// [`subscribable`](crate::Resource::subscribable).
    pub fn resource_updated(&self, uri: impl AsRef<str>) {
        // Nobody can follow a URI that is invalid or too long.
        if let Some(uri) = normal_key(uri.as_ref()).filter(|key| key.len() <= 3 * MAX_NAME_BYTES) {
            self.relay.send(Signal::Updated { uri, only: self.only.clone() });
        }
    }

    /// Says that a resource's [`list`](crate::Resource::list) handler, or a `visible_if` rule, now
    /// gives something else.
    pub fn resources_changed(&self) {
        self.list_changed(List::Resources);
    }

    /// Says that a tool's `visible_if` rule now gives something else.
    /// [`replace_group`](crate::Server::replace_group) needs no such call.
    pub fn tools_changed(&self) {
        self.list_changed(List::Tools);
    }

    /// As [`tools_changed`](Self::tools_changed), for prompts.
    pub fn prompts_changed(&self) {
        self.list_changed(List::Prompts);
    }

    fn list_changed(&self, list: List) {
        self.relay.send(Signal::ListChanged { list, only: self.only.clone() });
    }
}

impl fmt::Debug for Notifier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Notifier").field("only", &self.only).finish_non_exhaustive()
    }
}
