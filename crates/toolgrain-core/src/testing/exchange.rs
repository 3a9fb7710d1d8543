//! The client's end of a request: it keeps notifications, and answers questions from its script.

use std::{collections::HashMap, future::ready};

use bytes::Bytes;
use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::sync::mpsc::UnboundedSender;

use crate::{
    call::{
        ask::{Answer, by_request::PeerRequest},
        peer::Peer,
    },
    protocol::{id::RequestId, message::Message},
};

/// One request's traffic besides its result.
pub(super) struct Exchange {
    pub(super) is_two_way: bool,
    pub(super) answers: HashMap<String, Answer<Value>>,
    pub(super) questions: Mutex<Vec<(String, Value)>>,
    pub(super) notifications: Mutex<Vec<Value>>,
    /// A session's answers, each of which the client must send as a request of its own.
    pub(super) to_post: UnboundedSender<Message>,
}

impl Exchange {
    pub(super) fn respond(&self, name: &str, request: &Value) -> Value {
        self.questions.lock().push((name.to_owned(), request.clone()));
        match (self.answers.get(name), request["method"].as_str()) {
            (Some(Answer::Accepted(text)), Some("sampling/createMessage")) => {
                json!({ "role": "assistant", "model": "scripted", "content": { "type": "text", "text": text } })
            }
            (Some(Answer::Accepted(roots)), Some("roots/list")) => json!({ "roots": roots }),
            (Some(Answer::Accepted(fields)), _) => json!({ "action": "accept", "content": fields }),
            (Some(Answer::Declined), _) => json!({ "action": "decline" }),
            (Some(Answer::Cancelled) | None, _) => json!({ "action": "cancel" }),
        }
    }

    fn response_to(&self, request: &PeerRequest, id: &RequestId) -> Option<Message> {
        let sent = parse(&request.to_bytes(id));
        let question = json!({ "method": sent["method"], "params": sent["params"] });
        let result = self.respond(&request.name, &question);
        Message::from_value(json!({ "jsonrpc": "2.0", "id": sent["id"], "result": result })).ok()
    }
}

impl Peer for Exchange {
    fn send(&self, notification: Bytes) {
        self.notifications.lock().push(parse(&notification));
    }

    fn is_two_way(&self) -> bool {
        self.is_two_way
    }

    fn send_question(&self, question: &PeerRequest, id: &RequestId) {
        if let Some(response) = self.response_to(question, id) {
            _ = self.to_post.send(response);
        }
    }

    fn ask(&self, request: PeerRequest) -> BoxFuture<'_, Option<Message>> {
        Box::pin(ready(self.response_to(&request, &RequestId::Number(1))))
    }
}

pub(super) fn parse(bytes: &[u8]) -> Value {
    serde_json::from_slice(bytes).expect("the server writes JSON")
}
