//! The way of a session's answer, from the request that brings it to the call that asked.

use std::{collections::BTreeMap, convert::Infallible, time::Duration};

use serde::{Deserialize, Serialize};
use tokio::sync::oneshot;

use super::{Relay, address::Address, signal::unique_text};
use crate::{
    protocol::{id::RequestId, message::Message},
    store::{Delivery, Record, StoreError, Subscription},
};

/// Each of our questions' ids begins with this, so other responses never reach the store.
const ID_PREFIX: &str = "ask-";
const MAX_ID_BYTES: usize = 32;
/// A call that waits looks this often whether an answer could still reach it.
const PROBE_INTERVAL: Duration = Duration::from_secs(2);

/// The questions that this replica's calls wait on.
pub(super) type OpenQuestions = BTreeMap<Address, oneshot::Sender<Message>>;

/// The client's whole response.
#[derive(Serialize, Deserialize)]
struct Answer(String);

impl Record for Answer {
    const VERSION: u32 = 1;
}

/// A question whose answer would be heard, until this drops.
pub(crate) struct OpenQuestion<'r> {
    relay: &'r Relay,
    address: Address,
    from_here: oneshot::Receiver<Message>,
    /// `None` if there is no other replica.
    from_others: Option<Subscription<Answer>>,
}

pub(crate) fn new_question_id() -> RequestId {
    RequestId::String([ID_PREFIX, &unique_text()].concat())
}

impl Relay {
    pub(crate) async fn open_question(
        &self,
        address: Address,
    ) -> Result<OpenQuestion<'_>, StoreError> {
        let from_others = match self.is_shared() {
            true => Some(self.answers.subscribe(&address.to_channel()).await?),
            false => None,
        };
        let (sender, from_here) = oneshot::channel();
        self.questions.lock().insert(address, sender);
        Ok(OpenQuestion { relay: self, address, from_here, from_others })
    }

    /// Passes a response to the call that waits for it. If none does, nothing happens.
    pub(crate) async fn answer(
        &self,
        address: Address,
        response: Message,
    ) -> Result<(), StoreError> {
        if let Some(call) = self.questions.lock().remove(&address) {
            _ = call.send(response);
            return Ok(());
        }
        let is_ours = |id: &str| id.starts_with(ID_PREFIX) && id.len() <= MAX_ID_BYTES;
        match (response.id(), str::from_utf8(response.text())) {
            (Some(RequestId::String(id)), Ok(answer)) if self.is_shared() && is_ours(id) => {
                self.answers.publish(&address.to_channel(), &Answer(answer.to_owned())).await
            }
            _ => Ok(()),
        }
    }
}

impl OpenQuestion<'_> {
    /// Waits for the first answer. It fails as soon as one may have been lost.
    pub(crate) async fn answer(&mut self) -> Result<Option<Message>, StoreError> {
        let Some(from_others) = &mut self.from_others else {
            return Ok((&mut self.from_here).await.ok());
        };
        let delivery = tokio::select! {
            biased;
            answer = &mut self.from_here => return Ok(answer.ok()),
            delivery = from_others.recv() => delivery,
            Err(outage) = Box::pin(watch_for_outage(self.relay)) => return Err(outage),
        };
        match delivery {
            Delivery::Message(Answer(text)) => Ok(Message::parse(text).ok()),
            Delivery::Missed => Err(StoreError::Unavailable("an answer may have been lost".into())),
        }
    }
}

impl Drop for OpenQuestion<'_> {
    fn drop(&mut self) {
        self.relay.questions.lock().remove(&self.address);
    }
}

async fn watch_for_outage(relay: &Relay) -> Result<Infallible, StoreError> {
    loop {
        tokio::time::sleep(PROBE_INTERVAL).await;
        relay.answers.get::<Answer>("probe").await?;
    }
}
