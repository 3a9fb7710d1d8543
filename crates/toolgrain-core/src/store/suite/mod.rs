//! The tests that every [`Store`] must pass.
//!
//! ```
//! use toolgrain_core::store::{MemoryStore, suite};
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() {
//! let store = MemoryStore::new();
//! suite::run(store.clone(), store).await;
//! # }
//! ```

mod counters;
mod deadlines;
mod messages;
mod quotas;
mod records;

use std::{
    hash::{BuildHasher, RandomState},
    sync::Arc,
    time::Duration,
};

use serde::{Deserialize, Serialize};
use tokio::task::JoinSet;

use super::{
    engine::Store,
    error::StoreError,
    lifetime::Lifetime,
    quota::Quota,
    record::Record,
    space::{Change, Space},
};

/// A lifetime that checks wait out. None relies on finishing within it, so a slow machine passes
/// too.
const SHORT: Duration = Duration::from_millis(100);
/// A lifetime that outlasts every check.
const LONG: Duration = Duration::from_secs(600);
const CHECK_TIMEOUT: Duration = Duration::from_secs(120);
const ROOMY: Quota = Quota { records: 10_000, bytes: 64 << 20 };

/// Texts that a careless engine would confuse, or read as syntax.
const AWKWARD: [&str; 16] = [
    "", "a", "A", "a ", "a:b", "a%3Ab", "a\0", "a\0b", "*", "[a]", "{a}", "}:", "'; --", "a\r\nb",
    "é", "e\u{301}",
];

/// Checks a store, in a few seconds. `replica` is the same store as another replica would open it,
/// or a clone if it serves only one process.
///
/// The checks write a few megabytes under a random server name, which expire in ten minutes. They
/// do not stop the engine, so test outages yourself.
///
/// # Panics
///
/// At the first check that fails, with its name.
pub async fn run(store: impl Store, replica: impl Store) {
    let stores: [Arc<dyn Store>; 2] = [Arc::new(store), Arc::new(replica)];
    let server = format!("suite-{:x}", RandomState::new().hash_one(()));

    macro_rules! check {
        ($($module:ident::$name:ident,)*) => {$(
            let concern = stringify!($name);
            let replicas = Replicas { stores: stores.clone(), server: server.clone(), concern };
            expect_pass(concern, $module::$name(replicas)).await;
        )*};
    }
    check! {
        records::records_are_written_read_and_deleted,
        records::records_expire,
        records::updates_are_atomic,
        records::one_rival_inserts_and_one_takes,
        records::names_stay_text,
        counters::additions_are_atomic,
        counters::counters_keep_their_first_expiry,
        quotas::records_past_the_quota_are_refused,
        quotas::bytes_past_the_quota_are_refused,
        quotas::expired_records_make_room,
        quotas::rivals_cannot_pass_the_quota,
        deadlines::due_records_are_claimed_earliest_first,
        deadlines::claims_are_atomic,
        deadlines::a_record_returns_after_its_lease,
        deadlines::a_deadline_follows_its_record,
        messages::messages_reach_every_replica_in_order,
        messages::channels_stay_apart,
        messages::a_slow_subscriber_is_told,
    }
}

type CheckResult = Result<(), StoreError>;

async fn expect_pass(name: &str, check: impl Future<Output = CheckResult> + Send + 'static) {
    let failure = match tokio::spawn(tokio::time::timeout(CHECK_TIMEOUT, check)).await {
        Ok(Ok(Ok(()))) => return,
        Ok(Ok(Err(error))) => error.to_string(),
        Ok(Err(_)) => "it never finished".into(),
        Err(panic) => panic.to_string(),
    };
    panic!("the store fails `{name}`: {failure}");
}

/// The two stores, and the names that one check has to itself.
struct Replicas {
    stores: [Arc<dyn Store>; 2],
    server: String,
    concern: &'static str,
}

impl Replicas {
    /// The check's space, as each replica sees it.
    fn spaces(&self, quota: Quota) -> [Space; 2] {
        self.stores.clone().map(|store| Space::new(store, &self.server, self.concern, quota))
    }

    /// Spaces whose names differ only in awkward ways.
    fn awkward_spaces(&self) -> Vec<Space> {
        let names = [("", "a:b"), (":a", "b"), ("", "a%3Ab"), ("", "a"), ("", "A"), ("", "*")];
        let space = |(suffix, concern)| {
            let server = format!("{}-{}{suffix}", self.server, self.concern);
            Space::new(self.stores[0].clone(), &server, concern, ROOMY)
        };
        names.map(space).into()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Text(String);

impl Record for Text {
    const VERSION: u32 = 1;
}

fn text(value: impl ToString) -> Text {
    Text(value.to_string())
}

async fn change(space: &Space, key: &str, change: Change<Text>) -> CheckResult {
    space.update(key, |_| (change.clone(), ())).await
}

async fn put(space: &Space, key: &str, value: &str, lifetime: impl Into<Lifetime>) -> CheckResult {
    change(space, key, Change::Put(text(value), lifetime.into())).await
}

async fn outlast_short() {
    tokio::time::sleep(2 * SHORT).await;
}

/// Runs `count` tasks at once, half of them on each replica.
async fn race<F>(spaces: &[Space; 2], count: usize, task: fn(Space, usize) -> F) -> Vec<F::Output>
where
    F: Future<Output: Send> + Send + 'static,
{
    let tasks: JoinSet<_> = (0..count).map(|n| task(spaces[n % 2].clone(), n)).collect();
    tasks.join_all().await
}
