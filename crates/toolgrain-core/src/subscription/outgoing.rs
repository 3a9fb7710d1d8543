//! A stream's waiting notices as messages, which its transport takes when the client has room.

use std::{
    sync::Arc,
    task::{Context, Poll, ready},
};

use bytes::Bytes;
use futures_util::stream::{BoxStream, poll_fn};

use super::LiveResources;
use crate::{
    call::request::Request,
    protocol::{id::RequestId, json::Writer, meta_key, response::server_message},
    relay::streams::{Stream, inbox::Notice},
    resource::follow,
};

struct Outgoing {
    stream: Arc<Stream>,
    subscription: Option<RequestId>,
    /// `None` on a server with no `auth`, where every caller reaches the same.
    caller: Option<Box<Request>>,
    resources: LiveResources,
}

/// It never ends.
pub(super) fn notices(
    stream: &Arc<Stream>,
    request: &Request,
    resources: &LiveResources,
) -> BoxStream<'static, Bytes> {
    let mut outgoing = Outgoing {
        stream: stream.clone(),
        subscription: subscription_id(request).cloned(),
        caller: request.guard().map(|_| Box::new(request.clone())),
        resources: resources.clone(),
    };
    Box::pin(poll_fn(move |cx| outgoing.poll_next(cx).map(Some)))
}

/// The id that each message of the request's stream repeats. A session's stream has none.
pub(super) fn subscription_id(request: &Request) -> Option<&RequestId> {
    request.session.is_none().then_some(&request.id)
}

pub(super) fn notification(
    subscription: Option<&RequestId>,
    method: &str,
    write_params: impl FnOnce(&mut Writer),
) -> Bytes {
    server_message(None, method, |out| {
        if let Some(id) = subscription {
            id.write(out.key("_meta").raw("{").key(meta_key::SUBSCRIPTION_ID));
            out.raw("}");
        }
        write_params(out);
    })
}

impl Outgoing {
    fn poll_next(&mut self, cx: &Context<'_>) -> Poll<Bytes> {
        loop {
            return Poll::Ready(match ready!(self.stream.poll_notice(cx)) {
                Notice::ListChanged(list) => {
                    let method = format!("notifications/{}/list_changed", list.capability());
                    notification(self.subscription.as_ref(), &method, |_| {})
                }
                Notice::Updated(uri) if !self.is_within_reach(&uri) => continue,
                Notice::Updated(uri) => notification(
                    self.subscription.as_ref(),
                    "notifications/resources/updated",
                    |out| _ = out.key("uri").string(&uri),
                ),
            });
        }
    }

    fn is_within_reach(&mut self, uri: &str) -> bool {
        let Some(request) = &mut self.caller else { return true };
        uri.clone_into(&mut request.target);
        let resources = self.resources.read().clone();
        follow::is_within_reach(&resources, request)
    }
}
