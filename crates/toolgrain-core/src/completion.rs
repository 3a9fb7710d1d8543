//! `completion/complete`, for a prompt's arguments and a template's variables.

use std::{borrow::Cow, collections::BTreeMap, sync::Arc};

use jsonschema::json::Node as _;

use crate::{
    call::{context::Context, error::ToolError, request::Request, rounds::respond},
    prompt::PromptEntry,
    protocol::{
        error::ProtocolError, json, message::Message, method::MethodInfo, panic::catch,
        response::Response, revision::Revision,
    },
    registry::{
        completers::Partial,
        shelf::Shelf,
        table::{Capability, CapabilityKind, Incoming, MethodEntry, MethodTable, Plan},
    },
    resource::{ResourceEntry, Resources},
};

/// The protocol's limit on the values in one reply.
const MAX_VALUES: usize = 100;

pub(crate) fn register(
    table: &mut MethodTable,
    prompts: &Arc<Shelf<PromptEntry>>,
    resources: &Arc<Resources>,
) {
    let capability = Capability::new("completions", CapabilityKind::Plain);
    table.add_capability(Capability { since: Revision::V2025_03_26, ..capability });
    let (prompts, resources) = (prompts.clone(), resources.clone());
    let info = MethodInfo::plain("completion/complete");
    table
        .add_method(MethodEntry::new(info, move |incoming| accept(incoming, &prompts, &resources)));
}

fn accept(
    incoming: Incoming<'_>,
    prompts: &Shelf<PromptEntry>,
    resources: &Arc<Resources>,
) -> Result<Plan, ProtocolError> {
    let Incoming { message, mut request, admission, .. } = incoming;
    let (entry, completers, template) = match &*text(message, "ref", "type")? {
        "ref/prompt" => {
            request.target = text(message, "ref", "name")?.into();
            let prompt = prompts.find("prompt", &mut request)?;
            (&prompt.entry, &prompt.completers, None)
        }
        "ref/resource" => {
            request.target = text(message, "ref", "uri")?.into();
            let is_template = resources.templates.has(&request.target);
            let shelf = if is_template { &*resources.templates } else { &resources.fixed };
            let resource = shelf.find("resource template", &mut request)?;
            (&resource.entry, &resource.completers, Some(resource))
        }
        other => return Err(ProtocolError::unknown("kind of reference", other)),
    };
    let filled_in = message.param("context").and_then(|context| json::member(context, "arguments"));
    let arguments = filled_in.into_iter().flat_map(json::members);
    let partial = Partial {
        value: text(message, "argument", "value")?.into(),
        arguments: arguments
            .filter_map(|(name, value)| Some((name.into(), value.as_string()?.into())))
            .collect(),
    };
    let name = text(message, "argument", "name")?;
    let Some(completer) = completers.0.get(&*name).cloned() else {
        return Ok(Plan::Reply(reply(Ok(Vec::new()), &request)));
    };
    let filter = template.filter(|_| request.guard().is_some()).map(|template| UriFilter {
        resources: resources.clone(),
        template: template.clone(),
        variable: name.into(),
        others: partial.arguments.clone(),
    });
    request.extensions.insert(partial);
    let context = Context::bare(request, entry);
    Ok(Plan::run(entry.clone(), async move {
        let finish = |result: Result<Vec<String>, ToolError>| {
            let allowed = result.and_then(|values| match &filter {
                Some(filter) => filter.apply(values, &context),
                None => Ok(values),
            });
            reply(allowed, context.request())
        };
        respond(&context, &admission, || completer.start(context.clone()), finish).await
    }))
}

fn text<'m>(message: &'m Message, param: &str, key: &str) -> Result<Cow<'m, str>, ProtocolError> {
    let found = message.param(param).and_then(|param| json::member(param, key)?.as_string());
    found.ok_or_else(|| {
        ProtocolError::invalid_params(format!("`params.{param}.{key}` must be a string."))
    })
}

fn reply(result: Result<Vec<String>, ToolError>, request: &Request) -> Response {
    let values = match result {
        Ok(values) => values,
        Err(error) => return request.fail(&error),
    };
    request.reply(|out| {
        out.key("completion").raw("{");
        out.key("values").array(values.iter().take(MAX_VALUES), |out, value| _ = out.string(value));
        out.key("total").integer(values.len());
        out.key("hasMore").value(&(values.len() > MAX_VALUES).into()).raw("}");
    })
}

/// Keeps a template from suggesting a URI that another definition keeps from the caller.
struct UriFilter {
    resources: Arc<Resources>,
    template: Arc<ResourceEntry>,
    variable: String,
    others: BTreeMap<String, String>,
}

impl UriFilter {
    fn apply(&self, mut values: Vec<String>, context: &Context) -> Result<Vec<String>, ToolError> {
        let passes = |value: &String| {
            let variable = (&*self.variable, &**value);
            self.resources.index.may_suggest(
                &self.template,
                variable,
                &self.others,
                context.request(),
            )
        };
        // Users' visibility rules run in here.
        catch(|| values.retain(passes)).map_err(|panic| context.report(panic.into()))?;
        Ok(values)
    }
}
