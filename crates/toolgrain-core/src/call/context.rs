//! The call, as a handler sees it.

use std::{
    fmt,
    future::pending,
    sync::{Arc, OnceLock},
};

use bytes::Bytes;
use http::Extensions;
use jsonschema::json::JsonText;
use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::sync::OnceCell;
use tokio_util::sync::CancellationToken;

use super::{
    admission::{Admission, Slot},
    ask::dialogue::Dialogue,
    entry::Entry,
    error::ToolError,
    notifications::Notifications,
    outcome::Outcome,
    progress::Progress,
    request::Request,
};
use crate::{
    auth::identity::Identity,
    protocol::{
        error::ProtocolError,
        handshake::{Client, ClientInfo},
        id::RequestId,
        json,
        log_level::LogLevel,
        message::Message,
        meta_key,
        response::server_message,
        revision::Revision,
    },
    relay::cancellations::Cancellable,
    schema::input::NO_ARGUMENTS,
};

#[doc = include_str!("../docs/context.md")]
#[derive(Clone)]
pub struct Context {
    call: Arc<Call>,
    /// The request's extensions, once middleware has added to them.
    extended: Option<Arc<Extensions>>,
}

struct Call {
    request: Request,
    entry: Arc<Entry>,
    arguments: Bytes,
    /// Made on first use, since most calls end before anything waits for it or fires it.
    cancellation: OnceLock<CancellationToken>,
    /// `None` if the call can send none.
    notifications: Option<Box<Notifications>>,
    /// `None` until the call asks, or keeps a value for its next round.
    dialogue: Mutex<Option<Box<Dialogue>>>,
    /// `None` while it only waits, and for a job.
    slot: Mutex<Option<Slot>>,
    locals: Mutex<Extensions>,
    /// Read from the store by the first log message.
    session_log_level: OnceCell<LogLevel>,
    _cancellable: Option<Cancellable>,
}

impl Context {
    /// The call that `message` begins, or takes up again with answers. `arguments` are checked.
    pub(crate) fn begin(
        message: &Message,
        request: Request,
        entry: &Arc<Entry>,
        arguments: Bytes,
        admission: &Admission,
    ) -> Result<Self, ProtocolError> {
        // Repair can find JSON in a string whose escapes hid its cost.
        if !message.holds(&arguments) {
            admission.memory.lock().grow_to_parse(&arguments)?;
        }
        let dialogue = Dialogue::resume(message, &request, &arguments, admission)?;
        Ok(Self::new(request, entry, arguments, dialogue))
    }

    /// A call of a handler that takes no `Args`, and cannot ask.
    pub(crate) fn bare(request: Request, entry: &Arc<Entry>) -> Self {
        Self::with_arguments(request, entry, NO_ARGUMENTS)
    }

    /// A call that continues no earlier round.
    pub(crate) fn with_arguments(request: Request, entry: &Arc<Entry>, arguments: Bytes) -> Self {
        Self::new(request, entry, arguments, None)
    }

    pub(crate) fn new(
        request: Request,
        entry: &Arc<Entry>,
        arguments: Bytes,
        dialogue: Option<Box<Dialogue>>,
    ) -> Self {
        let cancellation = OnceLock::new();
        let _cancellable = request.address(&request.id).map(|address| {
            let token = cancellation.get_or_init(|| own_token(&request));
            request.settings().relay.make_cancellable(address, token)
        });
        let may_notify =
            request.progress_token.is_some() || request.method.streams || request.may_log();
        let notifications = request.peer.as_ref().filter(|_| may_notify).map(|peer| {
            Box::new(Notifications::new(
                peer.clone(),
                request.progress_token.clone(),
                request.revision,
            ))
        });
        let (entry, dialogue) = (entry.clone(), Mutex::new(dialogue));
        let call = Call {
            request,
            entry,
            arguments,
            cancellation,
            notifications,
            dialogue,
            slot: Mutex::default(),
            locals: Mutex::default(),
            session_log_level: OnceCell::new(),
            _cancellable,
        };
        Self { call: Arc::new(call), extended: None }
    }

    /// The id of the request. Clients share ids, and the id of a call's next round differs.
    pub fn request_id(&self) -> &RequestId {
        &self.call.request.id
    }

    /// The revision in which the call is served.
    pub fn revision(&self) -> Revision {
        self.call.request.revision
    }

    /// The name of the tool or the prompt, or the URI that is being read.
    pub fn target(&self) -> &str {
        &self.call.request.target
    }

    /// The caller, on a protected server, unless the caller is anonymous.
    pub fn identity(&self) -> Option<&Identity> {
        self.call.request.caller.identity.as_ref()
    }

    /// What the client says it is. Over HTTP before 2026-07-28, only a session keeps that.
    pub fn client_info(&self) -> Option<ClientInfo> {
        self.client().info.clone()
    }

    /// What the client says it can do, as the protocol's JSON. Over HTTP before 2026-07-28, it is
    /// `None` with no session, and a session keeps only `elicitation`, `sampling`, `roots` and
    /// whether the client shows views.
    pub fn client_capabilities(&self) -> Option<Value> {
        Some(self.client().capabilities.clone()).filter(Value::is_object)
    }

    /// An entry of the request's `_meta`. One that holds over 50,000 values counts as absent.
    pub fn meta(&self, key: &str) -> Option<Value> {
        let scan = JsonText::parse(self.call.request.meta.as_ref()?).ok()?;
        json::small_tree(json::member(scan.root(), key)?)
    }

    /// The JSON text of the arguments, after any repair, for a handler that only passes them on.
    pub fn argument_text(&self) -> &[u8] {
        &self.call.arguments
    }

    /// What the transport, and layers around HTTP or around the tool, attached to the request.
    pub fn extensions(&self) -> &Extensions {
        self.extended.as_deref().unwrap_or(&self.call.request.extensions)
    }

    /// Whether nobody waits for the result any more. The handler then has the
    /// [grace period](crate::ServerBuilder::grace_period) to return.
    pub fn is_cancelled(&self) -> bool {
        let token = self.call.cancellation.get().or(self.call.request.cancel.as_ref());
        token.is_some_and(CancellationToken::is_cancelled)
    }

    /// Waits until the call is cancelled.
    pub async fn cancelled(&self) {
        self.cancellation().cancelled().await;
    }

    /// Tells the client how far the call has come, if it asked to know.
    ///
    /// Call it as often as you like: reports are paced, the latest is always sent before the
    /// result, and one that does not exceed the last is ignored.
    pub fn progress(&self, progress: Progress) {
        match (&self.call.notifications, &self.call.request.detached) {
            (Some(notifications), _) if !self.is_cancelled() => notifications.report(progress),
            (_, Some(detached)) if !self.is_cancelled() => detached.journal.progress(progress),
            _ => {}
        }
    }

    /// For a plugin: the value of type `T` that lasts as long as this request, through all the
    /// rounds that run in it. The first use makes it.
    pub fn local<T: Clone + Send + Sync + 'static>(&self, make: impl FnOnce() -> T) -> T {
        self.call.locals.lock().get_or_insert_with(make).clone()
    }

    /// For a plugin: gives `error`, or to an anonymous caller of a protected server the challenge
    /// to sign in. What such a caller cannot find may exist for one who does.
    pub fn unless_anonymous(&self, error: ProtocolError) -> ProtocolError {
        self.call.request.unless_anonymous(error)
    }

    /// Sends the client a notification, ahead of the result. It waits while the client does not
    /// read; over HTTP, for up to `write_timeout`, after which the call is cancelled. `params` is a
    /// JSON object.
    ///
    /// # Errors
    ///
    /// When the method has not declared that it [`streams`](crate::plugin::Method::streams), the
    /// client takes no stream, or the call is cancelled.
    pub async fn notify(&self, method: &str, params: Value) -> Result<(), ToolError> {
        let (true, Value::Object(params)) = (self.call.request.method.streams, params) else {
            return Err("`notify` takes an object, in a method that declares `streams`".into());
        };
        self.send(server_message(None, method, |out| _ = out.fields(&params))).await
    }

    pub(super) async fn send(&self, notification: Bytes) -> Result<(), ToolError> {
        let Some(notifications) = &self.call.notifications else {
            return Err(ToolError::new(
                "This needs a client whose Accept header names text/event-stream.",
            ));
        };
        tokio::select! {
            biased;
            () = self.cancelled() => Err(ToolError::new("The call was cancelled.")),
            () = notifications.send(notification) => Ok(()),
        }
    }
}

// What the rest of core needs of a call.
impl Context {
    pub(crate) fn request(&self) -> &Request {
        &self.call.request
    }

    pub(crate) fn entry(&self) -> &Entry {
        &self.call.entry
    }

    pub(crate) fn dialogue(&self) -> MappedMutexGuard<'_, Dialogue> {
        MutexGuard::map(self.call.dialogue.lock(), |it| &mut **it.get_or_insert_default())
    }

    pub(crate) fn is_asking(&self) -> bool {
        self.call.dialogue.lock().as_ref().is_some_and(|it| it.is_asking())
    }

    pub(crate) fn has_answers(&self) -> bool {
        self.call.dialogue.lock().as_ref().is_some_and(|it| it.has_answers())
    }

    pub(super) fn slot(&self) -> MutexGuard<'_, Option<Slot>> {
        self.call.slot.lock()
    }

    pub(super) fn session_log_level(&self) -> &OnceCell<LogLevel> {
        &self.call.session_log_level
    }

    /// Only this clone of the context, and those made from it, see what is added.
    pub(crate) fn extensions_mut(&mut self) -> &mut Extensions {
        let original = || Arc::new(self.call.request.extensions.clone());
        Arc::make_mut(self.extended.get_or_insert_with(original))
    }

    /// Reports what is hidden in `error`, and gives back what the client may see.
    pub(crate) fn report(&self, error: ToolError) -> ToolError {
        self.call.request.report(&self.call.entry, error)
    }

    /// A question that is open decides how a run ends, whatever the handler made of it.
    pub(crate) fn outcome_of<T>(
        &self,
        result: Result<Outcome<T>, ToolError>,
    ) -> Result<Outcome<T>, ToolError> {
        let needs_input =
            self.call.dialogue.lock().as_mut().is_some_and(|it| it.interrupts(&result));
        if needs_input { Ok(Outcome::NeedsInput) } else { result }
    }

    pub(super) fn cancel(&self) {
        self.cancellation().cancel();
    }

    fn cancellation(&self) -> &CancellationToken {
        self.call.cancellation.get_or_init(|| own_token(&self.call.request))
    }

    /// Never returns.
    pub(super) async fn send_held_back_progress(&self) {
        match &self.call.notifications {
            Some(notifications) => notifications.send_held_back().await,
            None => pending().await,
        }
    }

    /// Ends the call's notifications, and cancels it if nobody waits for its result.
    pub(super) fn end(&self, is_awaited: bool) {
        *self.slot() = None;
        if let Some(notifications) = &self.call.notifications {
            notifications.end(is_awaited);
        }
        if !is_awaited {
            self.cancel();
        }
    }

    pub(crate) fn arguments<T: DeserializeOwned>(&self) -> Result<T, ToolError> {
        match &self.call.entry.input {
            Some(input) => input.read(&self.call.arguments).map_err(ToolError::invalid_arguments),
            None => Err("an extractor reads `Args` but does not `declare` it".into()),
        }
    }

    pub(crate) fn client(&self) -> Arc<Client> {
        let request = self.request();
        if let Some(handshake) = request.client_handshake() {
            return handshake.client;
        }
        let scan = request.meta.as_ref().and_then(|meta| JsonText::parse(meta).ok());
        let entry = |key| json::member(scan.as_ref()?.root(), key);
        Arc::new(Client::read(entry(meta_key::CLIENT_INFO), entry(meta_key::CAPABILITIES)))
    }
}

/// A child, so that a timeout does not fire a token that the caller shares between calls.
fn own_token(request: &Request) -> CancellationToken {
    request.cancel.as_ref().map(CancellationToken::child_token).unwrap_or_default()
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
