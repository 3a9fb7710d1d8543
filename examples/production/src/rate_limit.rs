//! A limit on each caller's tool calls. Each replica counts by itself.

use std::{
    num::NonZeroU32,
    sync::{Arc, Weak},
    time::Duration,
};

use governor::{DefaultKeyedRateLimiter, Quota, RateLimiter, clock::Clock};
use toolgrain_core::{
    ToolCall, ToolError, ToolLayer,
    middleware::{self, Next},
};

/// Keyed by subject. Without sign-in, all callers share one allowance.
type Limiter = DefaultKeyedRateLimiter<Option<String>>;

pub fn layer(calls_per_minute: NonZeroU32) -> impl ToolLayer {
    let limiter = Arc::new(RateLimiter::keyed(Quota::per_minute(calls_per_minute)));
    tokio::spawn(forget_idle_callers(Arc::downgrade(&limiter)));

    middleware::from_fn(move |call: ToolCall, next: Next| async move {
        let caller = call.identity().map(|identity| identity.subject().to_owned());
        if let Err(refusal) = limiter.check_key(&caller) {
            let seconds = refusal.wait_time_from(limiter.clock().now()).as_secs() + 1;
            return Err(ToolError::new(format!(
                "The limit is {calls_per_minute} calls a minute, and this one did not run. \
                 Try again in {seconds} s."
            )));
        }
        next.run(call).await
    })
}

/// The limiter would otherwise keep an entry for everyone who has ever called.
async fn forget_idle_callers(limiter: Weak<Limiter>) {
    loop {
        tokio::time::sleep(Duration::from_secs(60)).await;
        let Some(limiter) = limiter.upgrade() else { return };
        limiter.retain_recent();
        limiter.shrink_to_fit();
    }
}
