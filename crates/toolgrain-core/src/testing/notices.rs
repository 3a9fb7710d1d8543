//! Listening for notices, in each revision's way.

use std::sync::Arc;

use bytes::Bytes;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio_util::task::AbortOnDropHandle;

use super::{client::Client, exchange::parse, transport::Transport};
use crate::{
    call::peer::Peer,
    protocol::{
        error::{ErrorCode, ProtocolError},
        message::Message,
        response::Response,
    },
    relay::session::Session,
};

/// An open stream of notices, from [`Client::listen`]. Dropping it closes the stream.
#[derive(Debug)]
pub struct Notices {
    /// The URIs that the server let the client follow.
    pub following: Vec<String>,
    sent: UnboundedReceiver<Value>,
    _stream: AbortOnDropHandle<Option<Response>>,
}

impl Notices {
    /// Waits for the next notice, a whole JSON-RPC message. `None` once the stream has ended.
    pub async fn next(&mut self) -> Option<Value> {
        self.sent.recv().await
    }
}

impl Client {
    /// Follows those of `uris` that the server allows, and every list that can change.
    ///
    /// # Errors
    ///
    /// When the server refuses the stream. Before 2026-07-28, it does if the client has no session,
    /// or if it has nothing to announce.
    pub async fn listen<'a>(
        &self,
        uris: impl IntoIterator<Item = &'a str>,
    ) -> Result<Notices, ProtocolError> {
        let uris: Vec<_> = uris.into_iter().collect();
        if !self.revision.has_handshake() {
            let filter = json!({
                "toolsListChanged": true,
                "promptsListChanged": true,
                "resourcesListChanged": true,
                "resourceSubscriptions": uris,
            });
            let listen =
                self.message("subscriptions/listen", json!({ "notifications": filter }))?;
            return self.open_stream(listen).await;
        }
        if self.transport == Transport::Http {
            let text = "Before 2026-07-28, `listen` needs a session: give the test client \
                        `over_http_with_sessions()` or `over_stdio()`.";
            return Err(ProtocolError::new(ErrorCode::METHOD_NOT_FOUND, text));
        }
        let mut notices = self.open_stream(Session::stream_request()).await?;
        for uri in uris {
            if self.request("resources/subscribe", json!({ "uri": uri })).await.is_ok() {
                notices.following.push(uri.to_owned());
            }
        }
        Ok(notices)
    }

    async fn open_stream(&self, request: Message) -> Result<Notices, ProtocolError> {
        let (sender, mut sent) = unbounded_channel();
        let peer = Arc::new(StreamPeer { sender, is_two_way: self.transport == Transport::Stdio });
        let (server, options) = (self.server.clone(), self.options().await?.peer(peer));
        let stream = async move { server.handle(request, options).await };
        let stream = AbortOnDropHandle::new(tokio::spawn(stream));
        let Some(opening) = sent.recv().await else {
            let refusal = stream.await.ok().flatten().and_then(|it| it.error().cloned());
            return Err(refusal.unwrap_or_else(ProtocolError::closed));
        };
        let following = &opening["params"]["notifications"]["resourceSubscriptions"];
        let following = Vec::deserialize(following).unwrap_or_default();
        Ok(Notices { following, sent, _stream: stream })
    }
}

struct StreamPeer {
    sender: UnboundedSender<Value>,
    is_two_way: bool,
}

impl Peer for StreamPeer {
    fn send(&self, message: Bytes) {
        _ = self.sender.send(parse(&message));
    }

    // A session's stream has no acknowledgement, so this stands in for one.
    fn begin_stream(&self) {
        _ = self.sender.send(Value::Null);
    }

    fn is_two_way(&self) -> bool {
        self.is_two_way
    }
}
