//! Completion of a prompt's arguments and a template's variables.

use std::{collections::BTreeMap, sync::Arc};

use jsonschema::json::Node as _;
use serde_json::Value;

use crate::{
    Context, FromContext, Message, ProtocolError, Response, ToolError,
    ask::dialogue::Dialogue,
    catalog::{Catalog, compiler::Compiler, entry::Entry},
    handler::{BoxHandler, Work, extract::look_up},
    protocol::json,
    resource::ResourceEntry,
    schema::{input::NO_ARGUMENTS, readings::readings},
    server::{request::Request, rounds::run, supervise::Holds},
};

/// The protocol's limit on the values in one reply.
const MAX_VALUES: usize = 100;

/// What the user has typed so far. An extractor for a completion's handler.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Partial {
    /// The start of the value to complete.
    pub value: String,
    /// The other arguments, as far as the user has filled them in. They are not validated.
    pub arguments: BTreeMap<String, String>,
}

impl FromContext for Partial {
    look_up!(
        |context| context.extensions().get().cloned(),
        "only a completion's handler can take `Partial`"
    );
}

/// The completer of each argument that has one.
#[derive(Default)]
pub(crate) struct Completers(pub(crate) BTreeMap<String, Arc<BoxHandler<Vec<String>>>>);

impl Completers {
    pub(crate) fn offers_any(&self) -> bool {
        !self.0.is_empty()
    }

    /// Checks the user's completers, and adds one for each other argument with a fixed set of values.
    pub(crate) fn compile(
        &mut self,
        entry: &Entry,
        arguments: Vec<String>,
        compiler: &mut Compiler,
    ) {
        for (name, handler) in &self.0 {
            compiler.check(entry, &handler.requirements, 0);
            if !arguments.contains(name) {
                compiler.mistake(
                    entry,
                    format!("it completes `{name}`, which is not one of its arguments"),
                );
            }
        }
        let Some(input) = &entry.input else { return };
        let schema = input.exact();
        for name in arguments {
            let choices: Arc<[String]> = choices(&schema, &name).into();
            if choices.is_empty() {
                continue;
            }
            let complete = move |partial: Partial| async move {
                let typed = partial.value.to_lowercase();
                choices
                    .iter()
                    .filter(|choice| choice.to_lowercase().starts_with(&typed))
                    .cloned()
                    .collect::<Vec<_>>()
            };
            self.0.entry(name).or_insert_with(|| Arc::new(BoxHandler::new(complete)));
        }
    }
}

fn choices(schema: &Value, argument: &str) -> Vec<String> {
    let options = readings(schema, schema["properties"].get(argument));
    let listed = options.iter().flat_map(|reading| match reading.choices() {
        Some(choices) => choices,
        None if reading.get("type").is_some_and(|name| name == "boolean") => {
            &[Value::Bool(true), Value::Bool(false)]
        }
        None => &[],
    });
    listed.map(|choice| choice.as_str().map_or_else(|| choice.to_string(), str::to_owned)).collect()
}

/// Defines the builder method for completion, on a type with a `completers` field.
macro_rules! completing_method {
    () => {
        /// Suggests values for `argument` while the user types. The handler takes
        /// [`Partial`](crate::Partial). Enums and booleans complete without one.
        pub fn complete<H, P>(mut self, argument: impl Into<String>, handler: H) -> Self
        where
            H: Handler<P, Output: IntoReply<Vec<String>>>,
            P: FromContext,
        {
            self.completers.0.insert(argument.into(), Arc::new(BoxHandler::new(handler)));
            self
        }
    };
}
pub(crate) use completing_method;

/// An accepted `completion/complete`.
pub(crate) struct CompletionCall {
    pub(crate) context: Context,
    completer: Option<Arc<BoxHandler<Vec<String>>>>,
    screen: Option<Arc<Screen>>,
}

/// Keeps a template from suggesting a URI that another definition keeps from the caller.
struct Screen {
    catalog: Arc<Catalog>,
    template: Arc<ResourceEntry>,
    variable: String,
    others: BTreeMap<String, String>,
}

impl Screen {
    fn passes(&self, value: &str, request: &Request) -> bool {
        let index = &self.catalog.resource_index;
        index.may_suggest(&self.template, (&self.variable, value), &self.others, request)
    }
}

impl CompletionCall {
    pub(crate) fn accept(
        message: &Message,
        mut request: Request,
        catalog: &Arc<Catalog>,
    ) -> Result<Self, ProtocolError> {
        let text = |param: &str, key: &str| {
            let found =
                message.param(param).and_then(|param| json::member(param, key)?.as_string());
            found.ok_or_else(|| {
                ProtocolError::invalid_params(format!("`params.{param}.{key}` must be a string."))
            })
        };
        let (entry, completers, template) = match &*text("ref", "type")? {
            "ref/prompt" => {
                request.target = text("ref", "name")?.into();
                let prompt = request.find("prompt", catalog.prompts.get(&request.target))?;
                (&prompt.entry, &prompt.completers, None)
            }
            "ref/resource" => {
                request.target = text("ref", "uri")?.into();
                let found = catalog
                    .templates
                    .get(&request.target)
                    .or(catalog.resources.get(&request.target));
                let resource = request.find("resource template", found)?;
                (&resource.entry, &resource.completers, Some(resource))
            }
            other => return Err(ProtocolError::unknown("kind of reference", other)),
        };
        let filled_in =
            message.param("context").and_then(|context| json::member(context, "arguments"));
        let arguments = filled_in.into_iter().flat_map(json::members);
        let partial = Partial {
            value: text("argument", "value")?.into(),
            arguments: arguments
                .filter_map(|(name, value)| Some((name.into(), value.as_string()?.into())))
                .collect(),
        };
        let name = text("argument", "name")?;
        let screen = template.filter(|_| request.server.guard().is_some()).map(|template| {
            Arc::new(Screen {
                catalog: catalog.clone(),
                template: template.clone(),
                variable: name.to_string(),
                others: partial.arguments.clone(),
            })
        });
        request.extensions.insert(partial);
        let context = Context::new(request, entry.clone(), NO_ARGUMENTS, Dialogue::default());
        Ok(Self { context, completer: completers.0.get(&*name).cloned(), screen })
    }

    pub(crate) async fn finish(self, holds: &Holds) -> Option<Response> {
        let Self { context, completer, screen } = &self;
        let start = || -> Work<Vec<String>> {
            let Some(completer) = completer else { return Box::pin(async { Ok(Vec::new()) }) };
            let work = completer.start(context.clone());
            let (context, screen) = (context.clone(), screen.clone());
            Box::pin(async move {
                let mut values = work.await?;
                if let Some(screen) = screen {
                    values.retain(|value| screen.passes(value, &context.0.request));
                }
                Ok(values)
            })
        };
        let request = &context.0.request;
        Some(run(context, holds, start).await?.reply(request, |values| {
            request.reply(|out| {
                out.key("completion").raw("{");
                out.key("values")
                    .array(values.iter().take(MAX_VALUES), |out, value| _ = out.string(value));
                out.key("total").integer(values.len());
                out.key("hasMore").value(&(values.len() > MAX_VALUES).into()).raw("}");
            })
        }))
    }
}
