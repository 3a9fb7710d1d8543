//! A limit on each caller's requests.

mod caller;
mod counters;
mod health;
mod limiter;
mod rule;

use std::{fmt, time::Duration};

use toolgrain_core::plugin::{Arrival, Plugin, Registry};

use self::{caller::KeyFn, limiter::Limiter, rule::Rule};

const DEFAULT_MAX_CALLERS: u32 = 100_000;
const MIN_WINDOW: Duration = Duration::from_millis(1);
const MAX_WINDOW: Duration = Duration::from_secs(366 * 24 * 60 * 60);

/// Limits each caller's requests, of every method, over all replicas that share the server's
/// [store](toolgrain_core::ServerBuilder::store).
///
/// ```
/// use toolgrain_core::Server;
/// use toolgrain_plugins::RateLimit;
///
/// let server = Server::builder("notes", "1.0.0")
///     .plugin(RateLimit::per_second(20))
///     .plugin(RateLimit::per_hour(5000))
///     .build()?;
/// # Ok::<(), toolgrain_core::BuildError>(())
/// ```
///
/// A caller is a [subject](toolgrain_core::Identity::subject), whichever client it uses. Callers
/// with no identity share one allowance, unless [`key`](Self::key) tells them apart.
///
/// A window opens with the caller's first request. Past the limit, a request does not run, and gets
/// an error that says when the window ends. Over HTTP, that is a 429 with `Retry-After`.
///
/// While the store is down or slow, each process counts by itself.
#[must_use]
pub struct RateLimit {
    rule: Rule,
    key: Option<KeyFn>,
    max_callers: u32,
}

impl RateLimit {
    /// Allows each caller `count` requests in a `window`, which is from 1 ms to 366 days.
    pub fn new(count: u32, window: Duration) -> Self {
        let rule = Rule { count, window, key_name: None };
        Self { rule, key: None, max_callers: DEFAULT_MAX_CALLERS }
    }

    /// Allows each caller `count` requests a second.
    pub fn per_second(count: u32) -> Self {
        Self::new(count, Duration::from_secs(1))
    }

    /// Allows each caller `count` requests a minute.
    pub fn per_minute(count: u32) -> Self {
        Self::new(count, Duration::from_secs(60))
    }

    /// Allows each caller `count` requests an hour.
    pub fn per_hour(count: u32) -> Self {
        Self::new(count, Duration::from_secs(60 * 60))
    }

    /// Counts by a key of your own, which is any text. A request that gets `None` counts by its
    /// subject, as usual.
    ///
    /// `name` says what the key is. A refusal shows it, as in "for each client", and it keeps the
    /// counters apart from those of a limit with another key. Never take a key from what a client
    /// can choose, such as a header: it would get a new allowance whenever it liked.
    ///
    /// ```
    /// use toolgrain_plugins::RateLimit;
    ///
    /// let limit = RateLimit::per_minute(6000)
    ///     .key("client", |request| Some(request.identity?.client()?.to_owned()));
    /// ```
    pub fn key(
        mut self,
        name: impl Into<String>,
        key: impl Fn(Arrival<'_>) -> Option<String> + Send + Sync + 'static,
    ) -> Self {
        self.rule.key_name = Some(name.into());
        self.key = Some(Box::new(key));
        self
    }

    /// How many subjects, and how many [keys](Self::key), can have an open window of their own:
    /// 100,000 of each by default. Further ones are spread over 4,096 shared counters.
    pub fn max_callers(mut self, callers: u32) -> Self {
        self.max_callers = callers;
        self
    }

    fn mistakes(&self) -> impl Iterator<Item = &'static str> {
        let Rule { count, window, key_name } = &self.rule;
        [
            (*count == 0, "a rate limit's count must be at least 1"),
            (
                !(MIN_WINDOW..=MAX_WINDOW).contains(window),
                "a rate limit's window must be from 1 ms to 366 days",
            ),
            (self.max_callers == 0, "a rate limit's `max_callers` must be at least 1"),
            (key_name.as_deref() == Some(""), "a rate limit's key needs a name"),
        ]
        .into_iter()
        .filter_map(|(is_wrong, mistake)| is_wrong.then_some(mistake))
    }
}

impl Plugin for RateLimit {
    fn register(self, registry: &mut Registry) {
        self.mistakes().for_each(|mistake| registry.mistake(mistake));
        let limiter = Limiter::new(self, registry);
        registry.gate(limiter);
    }
}

impl fmt::Debug for RateLimit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RateLimit")
            .field("rule", &self.rule)
            .field("max_callers", &self.max_callers)
            .finish_non_exhaustive()
    }
}
