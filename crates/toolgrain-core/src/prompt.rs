//! Prompts: message templates that a user picks.

use std::{fmt, sync::Arc};

use bytes::Bytes;
use serde_json::{Value, json};

use crate::{
    auth::access::guarding_methods,
    call::{context::Context, entry::Entry, error::ToolError, rounds::respond},
    handler::{
        BoxHandler, Handler,
        extract::FromContext,
        reply::{IntoReply, replies},
    },
    protocol::{
        content::PromptMessage,
        error::{ErrorCode, ProtocolError},
        json::{self, Node, Writer},
        listing::{describing_methods, meta_method},
        method::MethodInfo,
        response::Response,
        revision::Revision,
    },
    registry::{
        compiler::{Compiler, Inherited, Spec},
        completers::{Completers, completing_method},
        page::list_method,
        shelf::{Listed, Shelf, write_item},
        table::{Capability, CapabilityKind, Incoming, MethodEntry, MethodTable, Plan},
    },
    schema::{
        self,
        input::{InputSchema, NO_ARGUMENTS},
        no_arguments,
    },
};

/// Messages that a user can pick, often as a slash command.
///
/// Clients send every argument as a string; the handler gets the types of its `Args`. It refuses
/// them with [`ToolError::new`](crate::ToolError::new), which the client gets as invalid params.
///
/// ```
/// use schemars::JsonSchema;
/// use serde::Deserialize;
/// use toolgrain_core::{Args, Prompt};
///
/// #[derive(Deserialize, JsonSchema)]
/// struct Summary {
///     topic: String,
///     words: Option<u32>,
/// }
///
/// async fn summarize(Args(input): Args<Summary>) -> String {
///     format!("Summarize {} in {} words.", input.topic, input.words.unwrap_or(100))
/// }
///
/// let prompt = Prompt::new("summarize", summarize).description("Summarize a topic.");
/// ```
#[must_use]
pub struct Prompt {
    spec: Spec,
    handler: BoxHandler<Vec<PromptMessage>>,
    completers: Completers,
}

impl Prompt {
    /// A prompt whose arguments are the fields of the handler's [`Args`](crate::Args).
    pub fn new<H, P>(name: impl Into<String>, handler: H) -> Self
    where
        H: Handler<P, Output: IntoReply<Vec<PromptMessage>>>,
        P: FromContext,
    {
        Self {
            spec: Spec::new(name.into()),
            handler: BoxHandler::new(handler),
            completers: Completers::default(),
        }
    }

    completing_method!();
    describing_methods!(spec.fields);
    meta_method!(spec.fields);
    guarding_methods!(spec);

    pub(crate) fn compile(
        mut self,
        inherited: &Inherited,
        compiler: &mut Compiler,
    ) -> Arc<PromptEntry> {
        let mut entry = compiler.entry("prompt", None, self.spec, inherited);
        compiler.check(&entry, &self.handler.requirements, 1);
        // Repair is what turns the strings into the fields' types, so it is always on.
        compiler.derive_input(&mut entry, &self.handler.requirements, true, true);
        let names =
            entry.input.iter().flat_map(|input| input.fields()).map(|(name, _)| name.clone());
        self.completers.compile(&entry, names.collect(), compiler);
        Arc::new(PromptEntry {
            entry: Arc::new(entry),
            handler: self.handler,
            completers: self.completers,
        })
    }
}

impl fmt::Debug for Prompt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Prompt").field("name", &self.spec.name).finish_non_exhaustive()
    }
}

pub(crate) struct PromptEntry {
    pub(crate) entry: Arc<Entry>,
    handler: BoxHandler<Vec<PromptMessage>>,
    pub(crate) completers: Completers,
}

impl Listed for PromptEntry {
    fn entry(&self) -> &Arc<Entry> {
        &self.entry
    }

    fn write_listing(&self, revision: Revision) -> Box<str> {
        write_item(&self.entry.listed_fields(), revision, |out| self.write_arguments(out, revision))
    }
}

impl PromptEntry {
    fn write_arguments(&self, out: &mut Writer, revision: Revision) {
        let Some(input) = &self.entry.input else { return };
        // Hosts fill arguments by position, so the required ones lead.
        let required = || schema::strings(input.root(), "required");
        let mut properties = input.fields();
        properties.sort_by_key(|(name, _)| required().take_while(|other| other != name).count());
        let arguments = properties.into_iter().map(|(name, property)| {
            let mut argument =
                json::object(json!({ "name": name, "required": input.requires(name) }));
            let described = ["title", "description"]
                .map(|key| Some((key.to_owned(), property.get(key)?.clone())));
            argument.extend(described.into_iter().flatten());
            Value::Object(revision.known_fields(&argument))
        });
        out.key("arguments").value(&arguments.collect());
    }
}

pub(crate) fn register(table: &mut MethodTable, prompts: &Arc<Shelf<PromptEntry>>) {
    table.add_capability(Capability::new("prompts", CapabilityKind::Plain));
    table.add_method(list_method("prompts/list", "prompts", prompts.clone()));
    let prompts = prompts.clone();
    let info = MethodInfo::calling("prompts/get", "name");
    table.add_method(MethodEntry::new(info, move |incoming| accept(incoming, &prompts)));
}

fn accept(incoming: Incoming<'_>, prompts: &Shelf<PromptEntry>) -> Result<Plan, ProtocolError> {
    let Incoming { message, mut request, admission, .. } = incoming;
    let prompt = prompts.find("prompt", &mut request)?.clone();
    let sent = message.param("arguments");
    let input = prompt.entry.input.as_deref().or_else(|| no_arguments::schema_for(sent, true));
    let arguments = match (input, sent) {
        (None, _) => Ok(NO_ARGUMENTS),
        (Some(input), None) => input.check_text(NO_ARGUMENTS),
        (Some(input), Some(sent))
            if json::members(sent).any(|(_, value)| json::is_empty_string(value)) =>
        {
            input.check_text(without_blanks(sent, input))
        }
        (Some(input), Some(sent)) => input.check(sent, message.slice(sent)),
    };
    let arguments = arguments.map_err(ProtocolError::invalid_params)?;
    let context = Context::begin(message, request, &prompt.entry, arguments, &admission)?;
    Ok(Plan::run(prompt.entry.clone(), async move {
        let start = || prompt.handler.start(context.clone());
        respond(&context, &admission, start, |result| reply(result, &context)).await
    }))
}

fn reply(result: Result<Vec<PromptMessage>, ToolError>, context: &Context) -> Response {
    let request = context.request();
    match result {
        Ok(messages) => request.reply(|out| {
            if let Some(description) = context.entry().fields.get("description") {
                out.key("description").value(description);
            }
            out.key("messages")
                .array(&messages, |out, message| message.write(out, request.revision));
        }),
        Err(error) => {
            request.refuse(error.to_protocol(ErrorCode::INVALID_PARAMS, error.read_only_text()))
        }
    }
}

/// A host's form sends an empty string for each field that the user left blank. So unlike a tool's
/// repair, this leaves out an optional field even where `""` would be valid.
fn without_blanks(sent: Node<'_>, input: &InputSchema) -> Bytes {
    let is_kept = |name: &str, value| !json::is_empty_string(value) || input.requires(name);
    json::object_text(json::members(sent).filter(|(name, value)| is_kept(name, *value)))
}

replies! {
    Vec<PromptMessage> {
        all: Vec<PromptMessage> => all,
        one: PromptMessage => vec![one],
        text: String => vec![PromptMessage::user(text)],
        text: &'static str => vec![PromptMessage::user(text)],
    }
}
