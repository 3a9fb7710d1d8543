//! What a request in process gets of the MCP request that caused it.

use std::net::SocketAddr;

use axum::extract::ConnectInfo;
use http::{
    Extensions, HeaderValue,
    header::{AUTHORIZATION, COOKIE, HOST},
};
use toolgrain_core::{Context, FromContext, ToolError, VerifiedCaller};
use toolgrain_http::HttpParts;

use super::{RequestSettings, Secrets};
use crate::request::Draft;

pub(crate) type CopyExtension = fn(&Extensions, &mut Extensions);

pub(crate) fn copy_extension<T: Clone + Send + Sync + 'static>(
    from: &Extensions,
    to: &mut Extensions,
) {
    from.get::<T>().into_iter().for_each(|value| _ = to.insert(value.clone()));
}

pub(super) async fn forward(
    context: &Context,
    settings: &RequestSettings,
    draft: &mut Draft,
    secrets: &mut Secrets,
) -> Result<(), ToolError> {
    let (headers, mcp_request) = (&mut draft.headers, context.extensions().get::<HttpParts>());
    if let Some(mcp_request) = mcp_request {
        for name in [HOST, AUTHORIZATION, COOKIE].iter().chain(&settings.forwarded_headers) {
            if !headers.contains_key(name) {
                mcp_request
                    .headers
                    .get_all(name)
                    .iter()
                    .for_each(|it| _ = headers.append(name, it.clone()));
            }
        }
    }
    // HTTP/2 has the host in the URL, and stdio has none.
    if !headers.contains_key(HOST) {
        let authority = mcp_request.and_then(|it| it.uri.authority());
        headers.insert(HOST, authority.map_or("localhost", |it| it.as_str()).parse()?);
    }
    // The endpoint takes a token that it has checked out of the headers.
    let caller = VerifiedCaller::from_context(context).await?;
    if let Some(token) = caller.token() {
        secrets.add(token.expose());
        let mut value = HeaderValue::try_from(["Bearer ", token.expose()].concat())?;
        value.set_sensitive(true);
        headers.insert(AUTHORIZATION, value);
    }

    // Only these, since axum keeps the MCP request's routing among the extensions.
    copy_extension::<ConnectInfo<SocketAddr>>(context.extensions(), &mut draft.extensions);
    settings
        .forwarded_extensions
        .iter()
        .for_each(|copy| copy(context.extensions(), &mut draft.extensions));
    draft.extensions.insert(caller);
    Ok(())
}
