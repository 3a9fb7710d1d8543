//! A plugin's method: a handler like any other, whose `Args` are the request's parameters.

use std::{fmt, sync::Arc};

use bytes::Bytes;
use serde::Serialize;

use super::{
    compiler::{Compiler, Inherited, Spec},
    table::{Incoming, MethodEntry, Plan},
};
use crate::{
    auth::access::guarding_methods,
    call::{
        context::Context, entry::Entry, error::ToolError, outcome::PluginResult, rounds::respond,
    },
    handler::{
        BoxHandler, Handler,
        extract::FromContext,
        reply::{IntoReply, Structured},
    },
    protocol::{
        error::{ErrorCode, ProtocolError},
        json,
        message::Message,
        method::MethodInfo,
        revision::Revision,
    },
    schema::input::NO_ARGUMENTS,
};

/// The parameters that carry the rounds of a method that can ask.
const OF_ROUNDS: [&str; 2] = ["inputResponses", "requestState"];

/// A JSON-RPC method that a [`Plugin`](crate::plugin::Plugin) adds.
///
/// The handler takes any extractors. Its [`Args`](crate::Args) are the request's `params`, checked
/// against their schema; unknown ones are ignored, as the protocol asks.
///
/// | The handler returns | The client gets |
/// |---|---|
/// | [`Structured<T>`], where `T` is serialized as an object | A result with its fields |
/// | `()` | An empty result |
/// | [`PluginResult`] | That result |
/// | `Err(ToolError::new(text))` | -32602 with that text |
/// | `Err(ToolError::refusal(error))` | That error |
/// | Any other error, or a panic | -32603 with a fixed text; the cause goes to `on_error` |
#[must_use]
pub struct Method {
    spec: Spec,
    info: MethodInfo,
    since: Revision,
    handler: BoxHandler<PluginResult>,
}

impl Method {
    /// The method `name`, such as `clock/now`.
    pub fn new<H, P>(name: &'static str, handler: H) -> Self
    where
        H: Handler<P, Output: IntoReply<PluginResult>>,
        P: FromContext,
    {
        Self {
            spec: Spec::new(name.into()),
            info: MethodInfo::plain(name),
            since: Revision::OLDEST,
            handler: BoxHandler::new(handler),
        }
    }

    /// Says that the string parameter `key` names what the method acts on. It is then required, it
    /// is the call's [`target`](Context::target), and over HTTP `Mcp-Name` must agree with it.
    pub fn target(mut self, key: &'static str) -> Self {
        self.info.target_key = Some(key);
        self
    }

    /// Lets the handler [`ask`](Context::ask).
    pub fn can_ask(mut self) -> Self {
        self.info.can_ask = true;
        self
    }

    /// Lets the handler [`notify`](Context::notify). Over HTTP, its response can then be an event
    /// stream.
    pub fn streams(mut self) -> Self {
        self.info.streams = true;
        self
    }

    /// Serves it only from this revision on.
    pub fn since(mut self, revision: Revision) -> Self {
        self.since = revision;
        self
    }

    /// Lets anonymous callers use it, but only on a server that lets them in for something else
    /// that is [`public`](Self::public).
    pub fn open_to_any_caller(mut self) -> Self {
        self.spec.access.is_open = true;
        self
    }

    guarding_methods!(spec);

    /// Gives the method for the table, and its definition.
    pub(crate) fn compile(
        self,
        inherited: &Inherited,
        compiler: &mut Compiler,
    ) -> (MethodEntry, Arc<Entry>) {
        let Self { spec, info, since, handler } = self;
        let mut entry = compiler.entry("method", Some(info.name.into()), spec, inherited);
        let is_reserved =
            ["notifications/", "rpc."].iter().any(|start| info.name.starts_with(start));
        if is_reserved || !info.name.bytes().all(|byte| byte.is_ascii_graphic()) {
            compiler.mistake(&entry, "a method's name is visible ASCII, and begins with neither `notifications/` nor `rpc.`");
        }
        compiler.check(&entry, &handler.requirements, 1);
        compiler.derive_input(&mut entry, &handler.requirements, compiler.repair, false);
        let (entry, handler) = (Arc::new(entry), Arc::new(handler));
        let compiled = entry.clone();
        let method =
            MethodEntry::new(info, move |incoming| accept(incoming, &compiled, handler.clone()));
        let method = MethodEntry { definition: Some(entry.clone()), ..method };
        (method.only_in(since..=Revision::LATEST), entry)
    }
}

fn accept(
    Incoming { message, request, admission, .. }: Incoming<'_>,
    entry: &Arc<Entry>,
    handler: Arc<BoxHandler<PluginResult>>,
) -> Result<Plan, ProtocolError> {
    request.permit(entry)?;
    let arguments = match &entry.input {
        Some(input) => input
            .check_text(arguments_of(message, request.method))
            .map_err(ProtocolError::invalid_params)?,
        None => NO_ARGUMENTS,
    };
    let context = Context::begin(message, request, entry, arguments, &admission)?;
    Ok(Plan::run(entry.clone(), async move {
        let request = context.request();
        let reply = |result: Result<PluginResult, ToolError>| match result {
            Ok(result) => result.reply_to(request),
            Err(error) => {
                request.refuse(error.to_protocol(ErrorCode::INVALID_PARAMS, error.text()))
            }
        };
        respond(&context, &admission, || handler.start(context.clone()), reply).await
    }))
}

fn arguments_of(message: &Message, method: MethodInfo) -> Bytes {
    let params = json::member(message.root(), "params").into_iter().flat_map(json::members);
    let is_protocols =
        |name: &str| name == "_meta" || (method.can_ask && OF_ROUNDS.contains(&name));
    json::object_text(params.filter(|(name, _)| !is_protocols(name)))
}

impl<T: Serialize> IntoReply<PluginResult> for Structured<T> {
    fn into_reply(self) -> Result<PluginResult, ToolError> {
        PluginResult::new("complete", &self.0)
    }
}

impl IntoReply<PluginResult> for () {
    fn into_reply(self) -> Result<PluginResult, ToolError> {
        Structured(serde_json::json!({})).into_reply()
    }
}

impl IntoReply<PluginResult> for PluginResult {
    fn into_reply(self) -> Result<Self, ToolError> {
        Ok(self)
    }
}

impl fmt::Debug for Method {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Method").field(&self.info).finish()
    }
}
