//! One request to the provider that any number of callers wait for.

use tokio::sync::watch;

use crate::error::ProviderError;

/// The outcome to come of some work. Each clone can wait for it.
#[derive(Clone)]
pub(crate) struct Flight<T>(watch::Receiver<Option<T>>);

impl<T: Clone + Send + Sync + 'static> Flight<T> {
    /// Runs `work` in a task of its own, so that it outlives the request that began it.
    pub(crate) fn begin(work: impl Future<Output = T> + Send + 'static) -> Self {
        let (sender, outcome) = watch::channel(None);
        tokio::spawn(async move { sender.send_replace(Some(work.await)) });
        Self(outcome)
    }

    /// False once the task has ended, in whatever way.
    pub(crate) fn is_running(&self) -> bool {
        self.0.has_changed().is_ok()
    }

    pub(crate) async fn wait(mut self) -> Result<T, ProviderError> {
        let outcome = self.0.wait_for(Option::is_some).await;
        outcome.ok().and_then(|outcome| outcome.clone()).ok_or_else(ProviderError::interrupted)
    }
}
