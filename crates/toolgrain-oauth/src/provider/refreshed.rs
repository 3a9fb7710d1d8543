//! A value from the provider that is kept fresh, by one fetch at a time and at a bounded rate.

use std::{pin::Pin, sync::Arc, time::Duration};

use parking_lot::Mutex;
use tokio::time::Instant;

use super::Flight;
use crate::error::ProviderError;

/// From this age, a use starts a fetch and does not wait for it.
const RENEW_AGE: Duration = Duration::from_secs(4 * 60);
/// From this age, a use waits for the fetch, unless the provider is known to be failing.
const STALE_AGE: Duration = Duration::from_secs(5 * 60);
/// From this age, the value is not used.
const MAX_AGE: Duration = Duration::from_secs(60 * 60);

// Anyone can cause a fetch by making up a token. A burst, rather than a pause after each fetch,
// lets a new key be found at once even if some other fetch has only just happened.
const FETCH_BURST: u32 = 10;
const FETCH_INTERVAL: Duration = Duration::from_secs(5);

type Fetch<T> = Pin<Box<dyn Future<Output = Result<T, ProviderError>> + Send>>;

pub(crate) struct Refreshed<T> {
    fetch: Box<dyn Fn() -> Fetch<T> + Send + Sync>,
    state: Arc<Mutex<State<T>>>,
}

/// What one fetch gave.
pub(crate) struct Version<T> {
    pub(crate) value: T,
    /// Fetches are numbered from 1.
    pub(crate) number: u64,
    fetched_at: Instant,
}

impl<T> Version<T> {
    pub(crate) fn new(value: T, number: u64) -> Arc<Self> {
        Arc::new(Self { value, number, fetched_at: Instant::now() })
    }
}

struct State<T> {
    latest: Option<Arc<Version<T>>>,
    /// Set while the last fetch to finish is one that failed.
    failure: Option<ProviderError>,
    last_begun: u64,
    last_finished: u64,
    last_fetch: Option<Flight<()>>,
    /// When the fetches made so far will have been paid for, at one for each interval.
    paid_up_at: Instant,
}

impl<T: Send + Sync + 'static> Refreshed<T> {
    pub(crate) fn new<F>(fetch: impl Fn() -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<T, ProviderError>> + Send + 'static,
    {
        let state = State {
            latest: None,
            failure: None,
            last_begun: 0,
            last_finished: 0,
            last_fetch: None,
            paid_up_at: Instant::now(),
        };
        Self { fetch: Box::new(move || Box::pin(fetch())), state: Arc::new(Mutex::new(state)) }
    }

    /// The version in force, which is fetched if need be.
    pub(crate) async fn get(&self) -> Result<Arc<Version<T>>, ProviderError> {
        self.newer_than(0).await
    }

    /// The version in force, unless it would have to be fetched.
    pub(crate) fn at_hand(&self) -> Option<Arc<Version<T>>> {
        self.usable(&mut self.state.lock(), 0)
    }

    /// How many fetches have begun. A version with a higher number is fetched after this call.
    pub(crate) fn fetches_begun(&self) -> u64 {
        self.state.lock().last_begun
    }

    /// A version with a higher number than `number`. Fails if it is too soon to fetch one.
    pub(crate) async fn newer_than(&self, number: u64) -> Result<Arc<Version<T>>, ProviderError> {
        let mut has_waited = false;
        loop {
            let fetch = {
                let mut state = self.state.lock();
                if let Some(version) = self.usable(&mut state, number) {
                    return Ok(version);
                }
                if has_waited && let Some(failure) = &state.failure {
                    return Err(failure.clone());
                }
                let fetch = self.join_or_begin(&mut state);
                fetch.ok_or_else(|| state.failure.clone().unwrap_or_else(too_soon))?
            };
            // A fetch that was interrupted leaves no failure, so the next pass begins another.
            _ = fetch.wait().await;
            has_waited = true;
        }
    }

    /// The latest version, if it can be used without waiting.
    fn usable(&self, state: &mut State<T>, newer_than: u64) -> Option<Arc<Version<T>>> {
        let latest = state.latest.as_ref()?;
        let age = latest.fetched_at.elapsed();
        let limit = if state.failure.is_some() { MAX_AGE } else { STALE_AGE };
        let latest = (age < limit && latest.number > newer_than).then(|| latest.clone())?;
        if age >= RENEW_AGE {
            self.join_or_begin(state);
        }
        Some(latest)
    }

    /// The fetch that is running, or a new one; `None` if it is too soon for another.
    fn join_or_begin(&self, state: &mut State<T>) -> Option<Flight<()>> {
        if state.last_finished < state.last_begun
            && let Some(fetch) = state.last_fetch.as_ref().filter(|fetch| fetch.is_running())
        {
            return Some(fetch.clone());
        }

        let now = Instant::now();
        if state.paid_up_at > now + FETCH_INTERVAL * (FETCH_BURST - 1) {
            return None;
        }
        state.paid_up_at = state.paid_up_at.max(now) + FETCH_INTERVAL;
        state.last_begun += 1;

        let (fetch, number, shared) = ((self.fetch)(), state.last_begun, self.state.clone());
        let fetch = Flight::begin(async move {
            let outcome = fetch.await;
            if let Err(error) = &outcome {
                tracing::warn!(%error, "could not fetch from the identity provider");
            }
            shared.lock().finish(number, outcome);
        });
        Some(state.last_fetch.insert(fetch).clone())
    }
}

impl<T> State<T> {
    fn finish(&mut self, number: u64, outcome: Result<T, ProviderError>) {
        self.last_finished = number;
        match outcome {
            Ok(value) => {
                self.latest = Some(Version::new(value, number));
                self.failure = None;
            }
            Err(error) => self.failure = Some(error),
        }
    }
}

fn too_soon() -> ProviderError {
    ProviderError::new(format!(
        "it is too soon for another fetch from the provider: after a burst of {FETCH_BURST}, there \
         is one every {FETCH_INTERVAL:?}"
    ))
}
