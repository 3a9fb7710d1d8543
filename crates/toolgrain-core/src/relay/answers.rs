//! The way of a session's answer, from the request that brings it to the call that asked.

use std::{convert::Infallible, time::Duration};

use serde::{Deserialize, Serialize};

use super::{Relay, signal::unique_text};
use crate::{
    protocol::{id::RequestId, message::Message},
    store::{self, Delivery, Record, StoreError, Subscription},
};

/// Each of our questions' ids begins with this, so other responses never reach the store.
const ID_PREFIX: &str = "ask-";
const MAX_ID_BYTES: usize = 32;
/// A call that waits looks this often whether an answer could still reach it.
const PROBE_INTERVAL: Duration = Duration::from_secs(2);

/// The client's whole response.
#[derive(Serialize, Deserialize)]
struct Answer(String);

impl Record for Answer {
    const VERSION: u32 = 1;
}

/// A question that has an id, and whose answer would be heard.
pub(crate) struct OpenQuestion<'r> {
    pub(crate) id: RequestId,
    answers: Subscription<Answer>,
    relay: &'r Relay,
}

impl Relay {
    pub(crate) async fn open_question(
        &self,
        session: &str,
    ) -> Result<OpenQuestion<'_>, StoreError> {
        let id = [ID_PREFIX, &unique_text()].concat();
        let answers = self.answers.subscribe(&store::key([session, &id])).await?;
        Ok(OpenQuestion { id: RequestId::String(id), answers, relay: self })
    }

    /// Passes a response to the call that waits for it. If none does, nothing happens.
    pub(crate) async fn answer(&self, session: &str, response: &Message) -> Result<(), StoreError> {
        let is_ours = |id: &str| id.starts_with(ID_PREFIX) && id.len() <= MAX_ID_BYTES;
        match (response.id(), str::from_utf8(response.text())) {
            (Some(RequestId::String(id)), Ok(answer)) if is_ours(id) => {
                self.answers.publish(&store::key([session, id]), &Answer(answer.to_owned())).await
            }
            _ => Ok(()),
        }
    }
}

impl OpenQuestion<'_> {
    /// Waits for the first answer. It fails as soon as one may have been lost.
    pub(crate) async fn answer(mut self) -> Result<Option<Message>, StoreError> {
        let delivery = tokio::select! {
            biased;
            delivery = self.answers.recv() => delivery,
            Err(outage) = watch_for_outage(self.relay) => return Err(outage),
        };
        match delivery {
            Delivery::Message(Answer(text)) => Ok(Message::parse(text).ok()),
            Delivery::Missed => Err(StoreError::Unavailable("an answer may have been lost".into())),
        }
    }
}

async fn watch_for_outage(relay: &Relay) -> Result<Infallible, StoreError> {
    loop {
        tokio::time::sleep(PROBE_INTERVAL).await;
        relay.answers.get::<Answer>("probe").await?;
    }
}
