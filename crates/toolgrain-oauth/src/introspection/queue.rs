//! Taking turns to ask the provider.

use std::{sync::Arc, time::Duration};

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::{
    error::ProviderError,
    provider::{WaitingRoom, within},
};

/// Anyone can cause a question by making up a token; this keeps them from using up our sockets.
const MAX_QUESTIONS_AT_ONCE: usize = 64;

pub(super) struct Queue {
    pub(super) room: WaitingRoom,
    turns: Arc<Semaphore>,
}

impl Queue {
    pub(super) fn new() -> Self {
        Self { room: WaitingRoom::new(), turns: Arc::new(Semaphore::new(MAX_QUESTIONS_AT_ONCE)) }
    }

    /// The right to ask one question. Dropping the future gives up its place in the queue.
    pub(super) async fn turn(
        &self,
        timeout: Duration,
    ) -> Result<OwnedSemaphorePermit, ProviderError> {
        let turn = async { self.turns.clone().acquire_owned().await.map_err(ProviderError::new) };
        within(timeout, "waiting behind other introspections", turn).await
    }
}
