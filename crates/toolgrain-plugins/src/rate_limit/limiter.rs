//! The gate that counts requests: in the server's store, and in this process in case that fails.

use std::sync::{
    Arc,
    atomic::{AtomicU32, Ordering::SeqCst},
};

use tokio::time::timeout;
use toolgrain_core::{
    ProtocolError,
    plugin::{Arrival, ErrorSink, Gate, Registry},
    store::{Count, MemoryStore, Space},
};

use super::{
    RateLimit,
    caller::Caller,
    counters::Counters,
    health::{Breaker, STORE_TIMEOUT, Throttle},
};

const AREA: &str = "rate limit";

pub(super) struct Limiter {
    settings: RateLimit,
    shared: Counters,
    local: Counters,
    /// How many requests have begun to be counted in `local`. It wraps around.
    local_turns: AtomicU32,
    breaker: Breaker,
    errors: ErrorSink,
    outage_reports: Throttle,
    full_reports: Throttle,
}

impl Limiter {
    pub(super) fn new(settings: RateLimit, registry: &mut Registry) -> Self {
        let memory = Arc::new(MemoryStore::new());
        Self {
            shared: Counters::new(settings.max_callers, |part, quota| {
                registry.store(&settings.rule.concern(part), quota)
            }),
            local: Counters::new(settings.max_callers, |part, quota| {
                Space::new(memory.clone(), "local", part, quota)
            }),
            local_turns: AtomicU32::new(0),
            settings,
            breaker: Breaker::default(),
            errors: registry.errors(),
            outage_reports: Throttle::default(),
            full_reports: Throttle::default(),
        }
    }

    /// Counts a request in the server's store, unless that is down or slow.
    async fn count_shared(&self, caller: Caller) -> Option<Count> {
        if !self.breaker.allows_try() {
            return None;
        }
        let rule = &self.settings.rule;
        let add = self.shared.add_or_overflow(caller, rule.window, || self.report_full());
        let added = match timeout(STORE_TIMEOUT, add).await {
            Ok(added) => added.map_err(|error| error.to_string()),
            Err(_) => Err(format!("the store did not answer in {STORE_TIMEOUT:?}")),
        };
        self.breaker.record(added.is_ok());
        if let Err(cause) = &added
            && self.outage_reports.allows_report()
        {
            self.errors.report(AREA, format!("each process counts {rule} by itself: {cause}"));
        }
        added.ok()
    }

    fn report_full(&self) {
        if self.full_reports.allows_report() {
            let RateLimit { rule, max_callers, .. } = &self.settings;
            let text = format!(
                "the limit of {rule} has reached its `max_callers`, {max_callers}, so new callers \
                 share counters"
            );
            self.errors.report(AREA, text);
        }
    }
}

impl Gate for Limiter {
    async fn admit(&self, request: Arrival<'_>) -> Result<(), ProtocolError> {
        if self.settings.applies.as_ref().is_some_and(|applies| !applies(request)) {
            return Ok(());
        }
        let RateLimit { rule, key, .. } = &self.settings;
        let caller = Caller::of(request, key.as_ref());
        let turns_before = self.local_turns.load(SeqCst);
        let shared = self.count_shared(caller).await;
        self.local_turns.fetch_add(1, SeqCst);
        let local = match shared {
            // Counting here too, in the store's window, means that this process gives no new
            // allowance when an outage begins or ends. If there is no room here, the store's count decides.
            Some(shared) => self.local.add(caller, shared.expires_in).await.map(|mut local| {
                // A request that the store counted after this one may have been counted here first.
                let others = self.local_turns.load(SeqCst).wrapping_sub(turns_before) - 1;
                local.total -= i64::from(others);
                local
            }),
            None => self.local.add_or_overflow(caller, rule.window, || self.report_full()).await,
        };
        let wait = shared.into_iter().chain(local).filter_map(|count| rule.wait(count)).max();
        wait.map_or(Ok(()), |wait| Err(rule.refusal(wait)))
    }
}
