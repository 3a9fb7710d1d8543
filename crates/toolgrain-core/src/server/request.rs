//! One request with its caller: what it may see and use, and how it is answered.

use std::sync::Arc;

use bytes::Bytes;
use http::Extensions;
use serde_json::{Map, Value};
use tokio_util::sync::CancellationToken;

use crate::{
    ErrorCode, Handshake, Peer, ProtocolError, RequestId, Response, Revision, Server, ToolError,
    ToolErrorKind,
    auth::scope::Caller,
    catalog::entry::{Entry, Listed},
    handler::progress::Sink,
    protocol::{json::Writer, meta_key, method::Method, revision::Feature},
};

#[derive(Clone)]
pub(crate) struct Request {
    pub(crate) server: Server,
    pub(crate) method: Method,
    pub(crate) id: RequestId,
    pub(crate) revision: Revision,
    /// The name or the URI that the method acts on; empty if it has none.
    pub(crate) target: String,
    /// The text of `_meta`, which is read again only for a handler that asks.
    pub(crate) meta: Option<Bytes>,
    pub(crate) caller: Caller,
    pub(crate) handshake: Option<Handshake>,
    pub(crate) extensions: Extensions,
    pub(crate) cancel: Option<CancellationToken>,
    pub(crate) progress: Option<(RequestId, Sink)>,
    pub(crate) peer: Option<Arc<dyn Peer>>,
}

impl Request {
    pub(crate) fn sees(&self, entry: &Entry) -> bool {
        entry.access.is_visible_to(self.caller.identity.as_ref())
    }

    /// Gives what was found under the request's target, if the caller sees it and may use it.
    pub(crate) fn find<'a, T: Listed>(
        &self,
        kind: &str,
        found: Option<&'a Arc<T>>,
    ) -> Result<&'a Arc<T>, ProtocolError> {
        let item = found
            .filter(|item| self.sees(item.entry()))
            .ok_or_else(|| self.unless_anonymous(ProtocolError::unknown(kind, &self.target)))?;
        self.permit(item.entry()).map(|()| item)
    }

    /// Checks that the caller may use a definition that it sees.
    pub(crate) fn permit(&self, entry: &Entry) -> Result<(), ProtocolError> {
        let Some(guard) = self.server.guard() else { return Ok(()) };
        Ok(guard.permit(self.caller.identity.as_ref(), &entry.access)?)
    }

    /// What an anonymous caller cannot find may exist for one who signs in.
    pub(crate) fn unless_anonymous(&self, error: ProtocolError) -> ProtocolError {
        let challenge = self
            .server
            .guard()
            .and_then(|guard| guard.require(self.caller.identity.as_ref(), &[]).err());
        challenge.map_or(error, Into::into)
    }

    pub(crate) fn reply(&self, write_members: impl FnOnce(&mut Writer)) -> Response {
        self.reply_with_meta("complete", None, write_members)
    }

    pub(crate) fn reply_with_meta(
        &self,
        result_type: &'static str,
        meta: Option<&Map<String, Value>>,
        write_members: impl FnOnce(&mut Writer),
    ) -> Response {
        let describes_itself = self.revision.has(Feature::SelfDescribingResults);
        Response::result(&self.id, |out| {
            if describes_itself {
                out.key("resultType").raw("\"").raw(result_type).raw("\"");
            }
            if describes_itself || meta.is_some() {
                out.key("_meta").raw("{");
                if describes_itself
                    && meta.is_none_or(|meta| !meta.contains_key(meta_key::SERVER_INFO))
                {
                    out.raw(&self.server.0.shared.about.signature);
                }
                meta.map(|meta| out.fields(meta));
                out.raw("}");
            }
            write_members(out);
        })
    }

    pub(crate) fn refuse(&self, error: ProtocolError) -> Response {
        Response::refusal(Some(&self.id), error)
    }

    /// A handler's failure as a JSON-RPC error, for the methods whose results cannot hold one.
    pub(crate) fn fail(&self, error: &ToolError) -> Response {
        let code = match error.kind() {
            ToolErrorKind::InvalidArguments => ErrorCode::INVALID_PARAMS,
            // Not for a read, where a client takes this code for "not found".
            ToolErrorKind::Shown if self.method == Method::GetPrompt => ErrorCode::INVALID_PARAMS,
            _ => ErrorCode::INTERNAL_ERROR,
        };
        self.refuse(ProtocolError::new(code, error.read_only_text()))
    }
}
