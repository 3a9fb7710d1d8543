//! Prompts: message templates that a user picks.

use std::{fmt, sync::Arc};

use bytes::Bytes;
use serde_json::{Value, json};

use crate::{
    Context, FromContext, Handler, IntoReply, Message, PromptMessage, ProtocolError, Response,
    Revision,
    ask::dialogue::Dialogue,
    auth::access::guarding_methods,
    catalog::{
        Catalog,
        compiler::Compiler,
        entry::{Entry, Listed, Spec},
        group::Inherited,
    },
    completion::{Completers, completing_method},
    handler::BoxHandler,
    protocol::{
        json::{self, Node, Writer},
        listing::{describing_methods, meta_method},
    },
    schema::{
        self,
        input::{InputSchema, NO_ARGUMENTS},
    },
    server::{request::Request, rounds::run, supervise::Holds},
    tool::no_arguments,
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

    fn describe(&self, out: &mut Writer, revision: Revision) {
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

/// An accepted `prompts/get`.
pub(crate) struct PromptCall(pub(crate) Context, Arc<PromptEntry>);

impl PromptCall {
    pub(crate) fn name(&self) -> &str {
        &self.1.entry.key
    }

    pub(crate) fn accept(
        message: &Message,
        request: Request,
        catalog: &Catalog,
    ) -> Result<Self, ProtocolError> {
        let prompt = request.find("prompt", catalog.prompts.get(&request.target))?.clone();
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
        let dialogue = Dialogue::resume(message, &request, &arguments)?;
        Ok(Self(Context::new(request, prompt.entry.clone(), arguments, dialogue), prompt))
    }

    pub(crate) async fn finish(self, holds: &Holds) -> Option<Response> {
        let Self(context, prompt) = &self;
        let request = &context.0.request;
        let outcome = run(context, holds, || prompt.handler.start(context.clone())).await?;
        Some(outcome.reply(request, |messages| {
            request.reply(|out| {
                if let Some(description) = prompt.entry.fields.get("description") {
                    out.key("description").value(description);
                }
                out.key("messages")
                    .array(&messages, |out, message| message.write(out, request.revision));
            })
        }))
    }
}

/// A host's form sends an empty string for each field that the user left blank. So unlike a tool's
/// repair, this leaves out an optional field even where `""` would be valid.
fn without_blanks(sent: Node<'_>, input: &InputSchema) -> Bytes {
    let mut out = Writer::new();
    out.raw("{");
    for (name, value) in json::members(sent) {
        if !json::is_empty_string(value) || input.requires(&name) {
            out.element().string(&name).raw(":").raw(json::text(value));
        }
    }
    out.raw("}");
    out.into_bytes()
}
