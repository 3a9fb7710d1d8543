//! `resources/read`.

use std::sync::Arc;

use serde_json::{Value, json};

use super::ResourceEntry;
use crate::{
    CacheHint, Context, Message, ProtocolError, Response,
    ask::dialogue::Dialogue,
    catalog::Catalog,
    protocol::json::clip,
    schema::input::NO_ARGUMENTS,
    server::{request::Request, rounds::run, supervise::Holds},
};

/// An accepted `resources/read`.
pub(crate) struct ReadCall(pub(crate) Context, Arc<ResourceEntry>);

impl ReadCall {
    pub(crate) fn accept(
        message: &Message,
        request: Request,
        catalog: &Catalog,
    ) -> Result<Self, ProtocolError> {
        let uri = &request.target;
        let is_seen = |resource: &&Arc<ResourceEntry>| request.sees(&resource.entry);
        let found = catalog
            .resources
            .get(uri)
            .filter(is_seen)
            .or_else(|| catalog.template_index.fitting(uri).find(is_seen));
        let resource = request.permit(found, || not_found(&request))?.clone();

        let variables = resource.template.as_ref().map(|template| template.read(uri)).transpose();
        let arguments = variables.and_then(|variables| match (variables, &resource.entry.input) {
            (Some(variables), Some(input)) => input.check_text(Value::from(variables).to_string()),
            _ => Ok(NO_ARGUMENTS),
        });
        let arguments = arguments
            .map_err(|text| ProtocolError::invalid_params(text).with_data(uri_data(&request)))?;
        let dialogue = Dialogue::resume(message, &request, &arguments)?;
        Ok(Self(Context::new(request, resource.entry.clone(), arguments, dialogue), resource))
    }

    pub(crate) async fn finish(self, holds: &Holds) -> Option<Response> {
        let Self(context, resource) = &self;
        let request = &context.0.request;
        let outcome = run(context, holds, || resource.handler.start(context.clone())).await?;
        Some(outcome.reply(request, |contents| {
            let Some(contents) = contents else { return request.refuse(not_found(request)) };
            let mime_type = resource.entry.fields.get("mimeType").and_then(Value::as_str);
            // What depends on a user's answers is not part of a cache's key.
            let cache = if context.0.dialogue.lock().has_answers() {
                CacheHint::default()
            } else {
                resource.cache.private_if(context.identity().is_some())
            };
            request.reply(|out| {
                out.key("contents").array(contents, |out, mut contents| {
                    contents.complete(&request.target, mime_type);
                    contents.write(out, request.revision);
                });
                cache.write(out, request.revision);
            })
        }))
    }
}

fn not_found(request: &Request) -> ProtocolError {
    ProtocolError::new(request.revision.resource_not_found(), "Resource not found")
        .with_data(uri_data(request))
}

fn uri_data(request: &Request) -> Value {
    json!({ "uri": clip(&request.target, 2048) })
}
