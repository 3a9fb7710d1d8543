//! The questions that the provider has yet to answer: one for each token, however many wait.

use std::{collections::HashMap, sync::Arc};

use parking_lot::Mutex;

use crate::{cache::Key, provider::Flight};

type Answers<T> = Arc<Mutex<HashMap<Key, Flight<T>>>>;

pub(super) struct Pending<T>(Answers<T>);

impl<T: Clone + Send + Sync + 'static> Pending<T> {
    pub(super) fn new() -> Self {
        Self(Arc::default())
    }

    /// The answer to come about `key`, if someone has asked.
    pub(super) fn join(&self, key: &Key) -> Option<Flight<T>> {
        self.0.lock().get(key).filter(|answer| answer.is_running()).cloned()
    }

    /// The answer to come about `key`. Runs `ask` for it unless someone else already has.
    pub(super) fn join_or_begin(
        &self,
        key: Key,
        ask: impl Future<Output = T> + Send + 'static,
    ) -> Flight<T> {
        let mut answers = self.0.lock();
        if let Some(answer) = answers.get(&key).filter(|answer| answer.is_running()) {
            return answer.clone();
        }
        let (listed, listed_key) = (self.0.clone(), key.clone());
        let answer = Flight::begin(async move {
            // Made inside the task: a runtime that is shutting down drops this future under the lock.
            let _listing = Listing { answers: listed, key: listed_key };
            ask.await
        });
        answers.insert(key, answer.clone());
        answer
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
