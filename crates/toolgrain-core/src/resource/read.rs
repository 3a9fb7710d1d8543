//! `resources/read`.

use std::sync::Arc;

use bytes::Bytes;
use serde_json::{Value, json};

use super::{ResourceEntry, index::ResourceIndex, reply::Contents};
use crate::{
    call::{context::Context, error::ToolError, request::Request, rounds::respond},
    protocol::{
        error::ProtocolError, json::clip, listing::CacheHint, method::MethodInfo,
        response::Response, uri::Uri,
    },
    registry::table::{Incoming, Plan},
    schema::input::NO_ARGUMENTS,
};

pub(super) const METHOD: MethodInfo = MethodInfo::calling("resources/read", "uri");

/// What a request's URI leads to.
pub(super) struct Found {
    pub(super) resource: Arc<ResourceEntry>,
    pub(super) arguments: Bytes,
    /// The caller must then be told [`not_found`].
    pub(super) is_hidden: bool,
}

pub(super) fn find(index: &ResourceIndex, request: &Request) -> Result<Found, ProtocolError> {
    let invalid = |text| ProtocolError::invalid_params(text).with_data(uri_data(request));
    let uri =
        Uri::parse(&request.target).map_err(|text| request.unless_anonymous(invalid(text)))?;
    let route = index.route(&uri, request);
    let Some(resource) = route.chosen.cloned() else {
        return Err(request.unless_anonymous(if uri.had_dot_segments {
            invalid("A URI must stay within its path: no `.` or `..` segment.".into())
        } else {
            not_found(request)
        }));
    };
    route.permit(request)?;
    let arguments = resource.arguments(&uri).map_err(invalid)?;
    Ok(Found { resource, arguments, is_hidden: route.is_hidden(request) })
}

pub(super) fn accept(incoming: Incoming<'_>, index: &ResourceIndex) -> Result<Plan, ProtocolError> {
    let Incoming { message, request, admission, .. } = incoming;
    let Found { resource, arguments, is_hidden } = find(index, &request)?;
    let context = Context::begin(message, request, &resource.entry, arguments, &admission)?;
    // This comes last, so that the answer is the one for a URI at which the handler finds nothing.
    if is_hidden {
        return Err(not_found(context.request()));
    }
    Ok(Plan::run(resource.entry.clone(), async move {
        let start = || resource.handler.start(context.clone());
        respond(&context, &admission, start, |result| reply(result, &resource, &context)).await
    }))
}

fn reply(
    result: Result<Contents, ToolError>,
    resource: &ResourceEntry,
    context: &Context,
) -> Response {
    let request = context.request();
    let contents = match result {
        Ok(Some(contents)) => contents,
        Ok(None) => return request.refuse(not_found(request)),
        Err(error) => return request.fail(&error),
    };
    let mime_type = resource.entry.fields.get("mimeType").and_then(Value::as_str);
    // What depends on a user's answers is not part of a cache's key.
    let cache = if context.has_answers() {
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

pub(super) fn not_found(request: &Request) -> ProtocolError {
    ProtocolError::new(request.revision.resource_not_found(), "Resource not found")
        .with_data(uri_data(request))
}

fn uri_data(request: &Request) -> Value {
    json!({ "uri": clip(&request.target, 2048) })
}
