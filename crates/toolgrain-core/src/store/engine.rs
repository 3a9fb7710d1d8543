//! What a storage engine must do.

use std::{pin::Pin, sync::Arc, time::Duration};

use bytes::Bytes;

use super::{error::StoreError, lifetime::Lifetime, quota::Quota, subscribers::Subscriber};

/// What each method of a [`Store`] returns.
pub type StoreFuture<'a, T> = Pin<Box<dyn Future<Output = Result<T, StoreError>> + Send + 'a>>;

/// Keeps records that expire, and carries messages between replicas.
///
/// Implement it to bring your own engine, and check it with `store::suite` (in the `testing`
/// feature). To use a store, go through a [`Space`](super::Space).
///
/// - Each method is atomic, across all replicas, and goes by the engine's clock.
/// - An expired record is the same as none, and does not count toward a quota.
/// - A record's size is the length of its name and its value. A counter's value counts as 8 bytes.
/// - Durations are whole milliseconds, up to ten years. Only a deadline can be zero.
/// - While the engine is down, each method gives [`StoreError::Unavailable`] within seconds.
pub trait Store: Send + Sync + 'static {
    /// A record's value.
    fn get<'a>(&'a self, key: Key<'a>) -> StoreFuture<'a, Option<Bytes>>;

    /// Compare-and-swap: makes the write only if the record's value is `expected`, and says whether
    /// it did. A write that [`Quota::admit`] refuses changes nothing.
    fn swap<'a>(
        &'a self,
        key: Key<'a>,
        expected: Option<Bytes>,
        write: Write,
        quota: Quota,
    ) -> StoreFuture<'a, bool>;

    /// Adds to a counter. A new one starts from zero and expires after `ttl`, which later additions
    /// do not extend. It counts as a record toward the quota. No other method is ever called with
    /// its key.
    fn add<'a>(
        &'a self,
        key: Key<'a>,
        amount: i32,
        ttl: Duration,
        quota: Quota,
    ) -> StoreFuture<'a, Count>;

    /// The names of up to `limit` records of a space whose deadlines have come, earliest first.
    /// Their deadlines move to `lease` from now.
    fn claim<'a>(
        &'a self,
        space: &'a str,
        limit: u32,
        lease: Duration,
    ) -> StoreFuture<'a, Vec<String>>;

    /// Sends a message to the channel's subscribers on every replica, this one included.
    fn publish<'a>(&'a self, channel: Key<'a>, message: Bytes) -> StoreFuture<'a, ()>;

    /// Follows a channel. The subscriber gets each message that is published after this returns, or
    /// is told that it may have missed some. [`Subscribers`](super::Subscribers) makes one.
    fn subscribe<'a>(&'a self, channel: Key<'a>) -> StoreFuture<'a, Subscriber>;
}

/// Names a record or a channel.
#[derive(Clone, Copy, Debug)]
pub struct Key<'a> {
    /// The server and the concern. It holds only ASCII letters, digits and `-_.%:`.
    pub space: &'a str,
    /// Any text.
    pub name: &'a str,
}

/// What [`Store::swap`] does to a record.
#[derive(Clone, Debug)]
pub enum Write {
    /// Sets its value, its expiry and its deadline.
    Put(Bytes, Lifetime),
    /// Sets only its value. It does nothing if there is no record.
    Edit(Bytes),
    /// Removes it.
    Delete,
}

/// A counter, just after an addition.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Count {
    /// The sum of its additions.
    pub total: i64,
    /// How long until it starts from zero again.
    pub expires_in: Duration,
}

/// Lets a program choose its store at run time, as an `Arc<dyn Store>`.
impl<S: Store + ?Sized> Store for Arc<S> {
    fn get<'a>(&'a self, key: Key<'a>) -> StoreFuture<'a, Option<Bytes>> {
        S::get(self, key)
    }

    fn swap<'a>(
        &'a self,
        key: Key<'a>,
        expected: Option<Bytes>,
        write: Write,
        quota: Quota,
    ) -> StoreFuture<'a, bool> {
        S::swap(self, key, expected, write, quota)
    }

    fn add<'a>(
        &'a self,
        key: Key<'a>,
        amount: i32,
        ttl: Duration,
        quota: Quota,
    ) -> StoreFuture<'a, Count> {
        S::add(self, key, amount, ttl, quota)
    }

    fn claim<'a>(
        &'a self,
        space: &'a str,
        limit: u32,
        lease: Duration,
    ) -> StoreFuture<'a, Vec<String>> {
        S::claim(self, space, limit, lease)
    }

    fn publish<'a>(&'a self, channel: Key<'a>, message: Bytes) -> StoreFuture<'a, ()> {
        S::publish(self, channel, message)
    }

    fn subscribe<'a>(&'a self, channel: Key<'a>) -> StoreFuture<'a, Subscriber> {
        S::subscribe(self, channel)
    }
}
