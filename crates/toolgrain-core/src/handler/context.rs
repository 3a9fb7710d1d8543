//! The call, as a handler sees it.

use std::{fmt, sync::Arc};

use bytes::Bytes;
use http::Extensions;
use jsonschema::json::JsonText;
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use super::progress::Reporter;
use crate::{
    ClientInfo, Identity, Progress, RequestId, Revision, ToolError,
    ask::dialogue::Dialogue,
    catalog::entry::Entry,
    protocol::{handshake::Client, json, meta_key},
    server::request::Request,
};

/// The call in progress: its cancellation, progress, questions, revision and client. An extractor,
/// and cheap to clone.
///
/// ```
/// use toolgrain_core::{Context, Progress};
///
/// async fn count(context: Context) -> &'static str {
///     for step in 1..=10 {
///         if context.is_cancelled() {
///             return "Stopped.";
///         }
///         context.progress(Progress::new(step.into()).total(10.0));
///     }
///     "Done."
/// }
/// ```
#[derive(Clone)]
pub struct Context(pub(crate) Arc<Call>);

pub(crate) struct Call {
    pub(crate) request: Request,
    pub(crate) entry: Arc<Entry>,
    pub(crate) arguments: Bytes,
    pub(crate) cancellation: CancellationToken,
    pub(crate) reporter: Option<Box<Reporter>>,
    pub(crate) dialogue: Mutex<Dialogue>,
}

impl Context {
    pub(crate) fn new(
        mut request: Request,
        entry: Arc<Entry>,
        arguments: Bytes,
        dialogue: Dialogue,
    ) -> Self {
        // A child, so that a timeout does not fire a token that the caller shares between calls.
        let cancellation =
            request.cancel.as_ref().map(CancellationToken::child_token).unwrap_or_default();
        let reporter = request
            .progress
            .take()
            .map(|(token, sink)| Box::new(Reporter::new(token, sink, request.revision)));
        Self(Arc::new(Call {
            request,
            entry,
            arguments,
            cancellation,
            reporter,
            dialogue: Mutex::new(dialogue),
        }))
    }

    /// The id of the request. Clients share ids, and the id of a call's next round differs.
    pub fn request_id(&self) -> &RequestId {
        &self.0.request.id
    }

    /// The revision in which the call is served.
    pub fn revision(&self) -> Revision {
        self.0.request.revision
    }

    /// The name of the tool or the prompt, or the URI that is being read.
    pub fn target(&self) -> &str {
        &self.0.request.target
    }

    /// The caller, on a protected server, unless the caller is anonymous.
    pub fn identity(&self) -> Option<&Identity> {
        self.0.request.caller.identity.as_ref()
    }

    /// What the client says it is. Over HTTP, only clients of 2026-07-28 say so with each call.
    pub fn client_info(&self) -> Option<ClientInfo> {
        self.client().info.clone()
    }

    /// An entry of the request's `_meta`. One that holds over 50,000 values counts as absent.
    pub fn meta(&self, key: &str) -> Option<Value> {
        let scan = JsonText::parse(self.0.request.meta.as_ref()?).ok()?;
        json::small_tree(json::member(scan.root(), key)?)
    }

    /// What layers and the transport attached to the request.
    pub fn extensions(&self) -> &Extensions {
        &self.0.request.extensions
    }

    /// Whether nobody waits for the result any more. The handler then has the
    /// [grace period](crate::ServerBuilder::grace_period) to return.
    pub fn is_cancelled(&self) -> bool {
        self.0.cancellation.is_cancelled()
    }

    /// Waits until the call is cancelled.
    pub async fn cancelled(&self) {
        self.0.cancellation.cancelled().await;
    }

    /// Tells the client how far the call has come, if it asked to know.
    ///
    /// Call it as often as you like: reports are paced, the latest is always sent before the
    /// result, and one that does not exceed the last is ignored.
    pub fn progress(&self, progress: Progress) {
        if let Some(reporter) = &self.0.reporter
            && !self.is_cancelled()
        {
            reporter.report(progress);
        }
    }

    pub(crate) fn arguments<T: DeserializeOwned>(&self) -> Result<T, ToolError> {
        match &self.0.entry.input {
            Some(input) => input.read(&self.0.arguments).map_err(ToolError::invalid_arguments),
            None => Err("an extractor reads `Args` but does not `declare` it".into()),
        }
    }

    pub(crate) fn client(&self) -> Arc<Client> {
        let request = &self.0.request;
        if let Some(handshake) =
            request.handshake.as_ref().filter(|_| request.revision.has_handshake())
        {
            return handshake.client.clone();
        }
        let scan = request.meta.as_ref().and_then(|meta| JsonText::parse(meta).ok());
        let entry = |key| json::member(scan.as_ref()?.root(), key);
        Arc::new(Client::read(entry(meta_key::CLIENT_INFO), entry(meta_key::CAPABILITIES)))
    }
}

impl fmt::Debug for Context {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Context")
            .field("request_id", self.request_id())
            .field("revision", &self.revision())
            .field("identity", &self.identity())
            .finish_non_exhaustive()
    }
}
