//! The connection as its calls' way out: notifications, and requests with the ids by which their
//! answers come back.

use std::collections::HashMap;

use bytes::Bytes;
use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use tokio::sync::oneshot;
use toolgrain_core::{
    Message, RequestId,
    adapter::{Peer, PeerRequest},
};

use super::driver::Driver;

#[derive(Default)]
pub(super) struct OpenQuestions(Mutex<State>);

#[derive(Default)]
struct State {
    open: HashMap<RequestId, (PeerRequest, oneshot::Sender<Message>)>,
    asked: i128,
    has_ended: bool,
}

impl OpenQuestions {
    /// A malformed answer, or one to no open question, is dropped: a response is never answered.
    pub(super) fn answer(&self, response: Message) {
        let Some(id) = response.id() else { return };
        let mut state = self.0.lock();
        if state.open.get(id).is_some_and(|(question, _)| question.is_settled_by(&response))
            && let Some((_, asker)) = state.open.remove(id)
        {
            _ = asker.send(response);
        }
    }

    /// The question counts as cancelled, since its answer could not be read.
    pub(super) fn give_up(&self, id: &RequestId) {
        self.take(id);
    }

    /// No answer can come any more.
    pub(super) fn end(&self) {
        let mut state = self.0.lock();
        state.has_ended = true;
        state.open.clear();
    }

    /// Gives the question's id, its text and its answer.
    fn open(
        &self,
        question: PeerRequest,
    ) -> Option<(RequestId, Bytes, oneshot::Receiver<Message>)> {
        let mut state = self.0.lock();
        if state.has_ended {
            return None;
        }
        state.asked += 1;
        let id = RequestId::Number(state.asked);
        let (sender, answer) = oneshot::channel();
        let text = question.to_bytes(&id);
        state.open.insert(id.clone(), (question, sender));
        Some((id, text, answer))
    }

    fn take(&self, id: &RequestId) -> Option<oneshot::Sender<Message>> {
        self.0.lock().open.remove(id).map(|(_, asker)| asker)
    }
}

impl Peer for Driver {
    fn send(&self, notification: Bytes) {
        self.outbox.push(notification);
    }

    fn has_room(&self) -> bool {
        !self.outbox.is_full()
    }

    fn room(&self) -> BoxFuture<'_, ()> {
        Box::pin(self.until(Self::has_room))
    }

    fn input_ended(&self) -> BoxFuture<'_, ()> {
        Box::pin(self.input_ended.cancelled())
    }

    fn is_two_way(&self) -> bool {
        true
    }

    fn ask(&self, request: PeerRequest) -> BoxFuture<'_, Option<Message>> {
        Box::pin(async move {
            let (id, text, answer) = self.questions.open(request)?;
            self.outbox.push(text);
            let _withdraws_on_drop = Asked { driver: self, id };
            answer.await.ok()
        })
    }

    fn while_idle<'a>(&'a self, wait: BoxFuture<'a, ()>) -> BoxFuture<'a, ()> {
        Box::pin(self.lend_slot_during(wait))
    }
}

/// Lets the client take down a form that nobody waits for.
struct Asked<'a> {
    driver: &'a Driver,
    id: RequestId,
}

impl Drop for Asked<'_> {
    fn drop(&mut self) {
        if self.driver.questions.take(&self.id).is_some() {
            self.driver.outbox.push(PeerRequest::withdrawal(&self.id));
        }
    }
}
