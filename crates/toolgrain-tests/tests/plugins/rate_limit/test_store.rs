//! A store that fails when the test says so.

use std::{sync::Arc, time::Duration};

use bytes::Bytes;
use parking_lot::Mutex;
use toolgrain_core::store::{
    Count, Key, MemoryStore, Quota, Store, StoreError, StoreFuture, Subscriber, Write,
};

#[derive(Clone, Copy, Debug, Default)]
pub(super) enum Condition {
    #[default]
    Up,
    Down,
    Silent,
}

#[derive(Clone, Default)]
pub(super) struct TestStore {
    memory: MemoryStore,
    condition: Arc<Mutex<Condition>>,
    names: Arc<Mutex<Vec<String>>>,
}

impl TestStore {
    pub(super) fn set(&self, condition: Condition) {
        *self.condition.lock() = condition;
    }

    /// Removes and gives the counter's name of each addition that was tried.
    pub(super) fn take_tries(&self) -> Vec<String> {
        std::mem::take(&mut self.names.lock())
    }
}

impl Store for TestStore {
    fn add<'a>(
        &'a self,
        key: Key<'a>,
        amount: i32,
        ttl: Duration,
        quota: Quota,
    ) -> StoreFuture<'a, Count> {
        self.names.lock().push(key.name.into());
        match *self.condition.lock() {
            Condition::Up => self.memory.add(key, amount, ttl, quota),
            Condition::Down => Box::pin(async { Err(StoreError::Unavailable("unplugged".into())) }),
            Condition::Silent => Box::pin(std::future::pending()),
        }
    }

    fn get<'a>(&'a self, key: Key<'a>) -> StoreFuture<'a, Option<Bytes>> {
        self.memory.get(key)
    }

    fn swap<'a>(
        &'a self,
        key: Key<'a>,
        expected: Option<Bytes>,
        write: Write,
        quota: Quota,
    ) -> StoreFuture<'a, bool> {
        self.memory.swap(key, expected, write, quota)
    }

    fn claim<'a>(
        &'a self,
        space: &'a str,
        limit: u32,
        lease: Duration,
    ) -> StoreFuture<'a, Vec<String>> {
        self.memory.claim(space, limit, lease)
    }

    fn publish<'a>(&'a self, channel: Key<'a>, message: Bytes) -> StoreFuture<'a, ()> {
        self.memory.publish(channel, message)
    }

    fn subscribe<'a>(&'a self, channel: Key<'a>) -> StoreFuture<'a, Subscriber> {
        self.memory.subscribe(channel)
    }
}
