//! The one way out to a call's client, besides its result.

use std::future::{pending, ready};

use bytes::Bytes;
use futures_util::{StreamExt, future::BoxFuture, stream::BoxStream};

use super::ask::by_request::PeerRequest;
use crate::protocol::{id::RequestId, message::Message};

/// The client, as a transport lets a call reach it. Progress, notifications and requests all go
/// through this. The server skips progress while there is no room, and nothing else.
pub trait Peer: Send + Sync + 'static {
    /// Queues a message, which is one line of JSON. It must not block, nor drop the message.
    fn send(&self, message: Bytes);

    /// Queues a session's question, whose answer another request brings.
    fn send_question(&self, question: &PeerRequest, id: &RequestId) {
        self.send(question.to_bytes(id));
    }

    /// A session's stream of notices is open, though it may have nothing to send for long.
    fn begin_stream(&self) {}

    /// Sends each of `notices` when the client has room, until the future is dropped. They merge while
    /// they wait, so take one only to send it.
    fn forward(&self, mut notices: BoxStream<'static, Bytes>) -> BoxFuture<'_, ()> {
        Box::pin(async move {
            loop {
                self.room().await;
                let Some(notice) = notices.next().await else { return };
                self.send(notice);
            }
        })
    }

    /// Waits until the client will send no more. Streams of notices then end.
    fn input_ended(&self) -> BoxFuture<'_, ()> {
        Box::pin(pending())
    }

    /// Whether the client keeps up with what is queued.
    fn has_room(&self) -> bool {
        true
    }

    /// Waits until it [has room](Self::has_room).
    fn room(&self) -> BoxFuture<'_, ()> {
        Box::pin(ready(()))
    }

    /// Whether it is a message connection, on which [`ask`](Self::ask) works.
    fn is_two_way(&self) -> bool {
        false
    }

    /// Sends `request` and waits for a response that [settles](PeerRequest::is_settled_by) it; `None`
    /// if there will be none. The future is dropped when the server stops waiting.
    fn ask(&self, _request: PeerRequest) -> BoxFuture<'_, Option<Message>> {
        Box::pin(ready(None))
    }

    /// Awaits `wait`, during which one of the connection's calls only waits for answers. A
    /// connection that limits its calls lends that call's slot out, and returns when it has one again.
    fn while_idle<'a>(&'a self, wait: BoxFuture<'a, ()>) -> BoxFuture<'a, ()> {
        wait
    }
}

/// A peer that gives each notification to a function.
pub(crate) struct FnPeer<F>(pub(crate) F);

impl<F: Fn(Bytes) + Send + Sync + 'static> Peer for FnPeer<F> {
    fn send(&self, notification: Bytes) {
        self.0(notification);
    }
}
