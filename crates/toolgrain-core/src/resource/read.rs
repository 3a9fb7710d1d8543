//! `resources/read`.

use std::sync::Arc;

use bytes::Bytes;
use serde_json::{Value, json};

use super::{ResourceEntry, uri::Uri};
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
        let invalid = |text| ProtocolError::invalid_params(text).with_data(uri_data(&request));
        let uri =
            Uri::parse(&request.target).map_err(|text| request.unless_anonymous(invalid(text)))?;
        let route = catalog.resource_index.route(&uri, &request);
        let Some(resource) = route.chosen.cloned() else {
            return Err(request.unless_anonymous(if uri.had_dot_segments {
                invalid("A URI must stay within its path: no `.` or `..` segment.".into())
            } else {
                not_found(&request)
            }));
        };
        route.permit(&request)?;
        let arguments = resource.arguments(&uri).map_err(invalid)?;
        let dialogue = Dialogue::resume(message, &request, &arguments)?;
        // This comes last, so that the answer is the one for a URI at which the handler finds nothing.
        if route.is_hidden(&request) {
            return Err(not_found(&request));
        }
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

impl ResourceEntry {
    fn arguments(&self, uri: &Uri<'_>) -> Result<Bytes, String> {
        if !self.is_template {
            return Ok(NO_ARGUMENTS);
        }
        let values = self.template.read(uri)?;
        match &self.entry.input {
            Some(input) => self.variables.arguments(&values, input),
            None => Ok(NO_ARGUMENTS),
        }
    }
}

fn not_found(request: &Request) -> ProtocolError {
    ProtocolError::new(request.revision.resource_not_found(), "Resource not found")
        .with_data(uri_data(request))
}

fn uri_data(request: &Request) -> Value {
    json!({ "uri": clip(&request.target, 2048) })
}
