//! The client's end of a request: it keeps notifications, and answers questions from its script.

use std::collections::HashMap;

use bytes::Bytes;
use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use serde_json::{Value, json};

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
}

impl Peer for Exchange {
    fn send(&self, notification: Bytes) {
        self.notifications.lock().push(parse(&notification));
    }

    fn is_two_way(&self) -> bool {
        self.is_two_way
    }

    fn ask(&self, request: PeerRequest) -> BoxFuture<'_, Option<Message>> {
        let sent = parse(&request.to_bytes(&RequestId::Number(1)));
        let question = json!({ "method": sent["method"], "params": sent["params"] });
        let result = self.respond(&request.name, &question);
        Box::pin(async move {
            Message::from_value(json!({ "jsonrpc": "2.0", "id": 1, "result": result })).ok()
        })
    }
}

pub(super) fn parse(bytes: &[u8]) -> Value {
    serde_json::from_slice(bytes).expect("the server writes JSON")
}
