//! The way of a session's answer, from the request that brings it to the call that asked.

use std::{collections::BTreeMap, convert::Infallible, sync::Arc, time::Duration};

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
pub(super) type OpenQuestions = BTreeMap<Address, (Settles, oneshot::Sender<Message>)>;

/// Whether a response ends a question. A malformed one does not.
type Settles = Arc<dyn Fn(&Message) -> bool + Send + Sync>;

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
    settles: Settles,
    direct: oneshot::Receiver<Message>,
    /// `None` if there is no other replica.
    from_store: Option<Subscription<Answer>>,
}

pub(crate) fn new_question_id() -> RequestId {
    RequestId::String([ID_PREFIX, &unique_text()].concat())
}

impl Relay {
    pub(crate) async fn open_question(
        &self,
        address: Address,
        settles: Settles,
    ) -> Result<OpenQuestion<'_>, StoreError> {
        let from_store = match self.is_shared() {
            true => Some(self.answers.subscribe(&address.to_channel()).await?),
            false => None,
        };
        let (sender, direct) = oneshot::channel();
        self.questions.lock().insert(address, (settles.clone(), sender));
        Ok(OpenQuestion { relay: self, address, settles, direct, from_store })
    }

    /// Passes a response to the call that waits for it. If none does, nothing happens.
    pub(crate) async fn answer(
        &self,
        address: Address,
        response: Message,
    ) -> Result<(), StoreError> {
        // Even for a call on this replica, or a repeated answer could overtake the first.
        if self.is_shared() {
            match self.publish_answer(address, &response).await {
                // No other replica could have passed this one on.
                Err(StoreError::MessageTooLarge { .. })
                    if self.questions.lock().contains_key(&address) => {}
                published => return published,
            }
        }
        let mut questions = self.questions.lock();
        if questions.get(&address).is_some_and(|(settles, _)| settles(&response))
            && let Some((_, call)) = questions.remove(&address)
        {
            _ = call.send(response);
        }
        Ok(())
    }

    async fn publish_answer(&self, address: Address, response: &Message) -> Result<(), StoreError> {
        let is_ours = |id: &str| id.starts_with(ID_PREFIX) && id.len() <= MAX_ID_BYTES;
        match (response.id(), str::from_utf8(response.text())) {
            (Some(RequestId::String(id)), Ok(answer)) if is_ours(id) => {
                self.answers.publish(&address.to_channel(), &Answer(answer.to_owned())).await
            }
            _ => Ok(()),
        }
    }
}

impl OpenQuestion<'_> {
    /// Waits for the first response that settles it. It fails as soon as one may have been lost.
    pub(crate) async fn answer(&mut self) -> Result<Option<Message>, StoreError> {
        let Some(from_store) = &mut self.from_store else {
            return Ok((&mut self.direct).await.ok());
        };
        tokio::select! {
            biased;
            answer = first_answer(from_store, &self.settles) => answer.map(Some),
            answer = &mut self.direct => Ok(answer.ok()),
            Err(outage) = Box::pin(watch_for_outage(self.relay)) => Err(outage),
        }
    }
}

impl Drop for OpenQuestion<'_> {
    fn drop(&mut self) {
        self.relay.questions.lock().remove(&self.address);
    }
}

async fn first_answer(
    responses: &mut Subscription<Answer>,
    settles: &Settles,
) -> Result<Message, StoreError> {
    while let Delivery::Message(Answer(text)) = responses.recv().await {
        if let Some(answer) = Message::parse(text).ok().filter(|response| settles(response)) {
            return Ok(answer);
        }
    }
    Err(StoreError::Unavailable("an answer may have been lost".into()))
}

async fn watch_for_outage(relay: &Relay) -> Result<Infallible, StoreError> {
    loop {
        tokio::time::sleep(PROBE_INTERVAL).await;
        relay.answers.get::<Answer>("probe").await?;
    }
}
