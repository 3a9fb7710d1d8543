//! The questions that the provider has yet to answer: one for each token, however many wait.

use std::{collections::HashMap, sync::Arc};

use parking_lot::Mutex;
use tokio::sync::watch;

use crate::{cache::Key, error::ProviderError};

type Answers<T> = Arc<Mutex<HashMap<Key, watch::Receiver<Option<T>>>>>;

pub(super) struct Pending<T>(Answers<T>);

impl<T: Clone + Send + Sync + 'static> Pending<T> {
    pub(super) fn new() -> Self {
        Self(Arc::default())
    }

    /// The answer to come about `key`, if someone has asked.
    pub(super) fn join(&self, key: &Key) -> Option<Answer<T>> {
        self.0.lock().get(key).cloned().map(Answer)
    }

    /// The answer to come about `key`. Runs `ask` for it unless someone else already has.
    pub(super) fn join_or_begin(
        &self,
        key: Key,
        ask: impl Future<Output = T> + Send + 'static,
    ) -> Answer<T> {
        let (sender, ours) = watch::channel(None);
        let answer = self.0.lock().entry(key.clone()).or_insert_with(|| ours.clone()).clone();
        if answer.same_channel(&ours) {
            let listing = Listing { answers: self.0.clone(), key };
            // A task of its own, so that it outlives the request that began it.
            tokio::spawn(async move {
                let answer = ask.await;
                drop(listing);
                sender.send_replace(Some(answer));
            });
        }
        Answer(answer)
    }
}

pub(super) struct Answer<T>(watch::Receiver<Option<T>>);

impl<T: Clone> Answer<T> {
    pub(super) async fn wait(mut self) -> Result<T, ProviderError> {
        let answer = self.0.wait_for(Option::is_some).await;
        answer.ok().and_then(|answer| answer.clone()).ok_or_else(ProviderError::interrupted)
    }
}

/// Takes a question off the list when its task ends, in whatever way.
struct Listing<T> {
    answers: Answers<T>,
    key: Key,
}

impl<T> Drop for Listing<T> {
    fn drop(&mut self) {
        self.answers.lock().remove(&self.key);
    }
}
