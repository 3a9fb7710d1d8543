//! A store in a SQLite file.

mod file;
mod table;
mod worker;

use std::{fmt, path::Path, sync::Arc, time::Duration};

use toolgrain_core::{
    Bytes,
    store::{Count, Key, MemoryStore, Quota, Store, StoreError, StoreFuture, Subscriber, Write},
};

use self::{
    table::Table,
    worker::{Survives, Worker},
};

/// A store in a SQLite file, for one process. Clones share it.
///
/// A record is on disk before its write returns. Counters and claims do not wait for the disk, so a
/// power cut can undo the latest of them. Messages stay in the process, and reach the subscribers
/// of this store and its clones.
///
/// Its tables' names begin with `toolgrain_`, so it can share a file with your own.
#[derive(Clone)]
pub struct SqliteStore {
    path: Arc<Path>,
    worker: Worker,
    channels: MemoryStore,
}

impl SqliteStore {
    /// Opens or creates the file, puts it in WAL mode, and starts a thread for its queries. On Unix,
    /// only its owner can read a new file.
    ///
    /// This blocks, so call it at start-up. It needs no runtime.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, StoreError> {
        let path = path.as_ref();
        let worker = file::open(path).and_then(|connection| Ok(Worker::start(connection)?));
        let worker = worker.map_err(|error| {
            StoreError::Open(format!("SQLite at `{}`: {error}", path.display()).into())
        })?;
        Ok(Self { path: path.into(), worker, channels: MemoryStore::new() })
    }

    async fn with_table<T: Send + 'static>(
        &self,
        space: &str,
        survives: Survives,
        work: impl FnOnce(Table<'_>) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<T, StoreError> {
        let space = space.to_owned();
        self.worker.run(survives, move |connection| work(Table::new(connection, &space))).await
    }
}

impl Store for SqliteStore {
    fn get<'a>(&'a self, key: Key<'a>) -> StoreFuture<'a, Option<Bytes>> {
        let name = key.name.to_owned();
        Box::pin(self.with_table(key.space, Survives::Crash, move |table| {
            Ok(table.get(&name)?.map(|row| row.value.into()))
        }))
    }

    fn swap<'a>(
        &'a self,
        key: Key<'a>,
        expected: Option<Bytes>,
        write: Write,
        quota: Quota,
    ) -> StoreFuture<'a, bool> {
        let name = key.name.to_owned();
        let swapped = self.with_table(key.space, Survives::PowerLoss, move |table| {
            table.swap(&name, expected.as_deref(), write, quota)
        });
        Box::pin(async { swapped.await? })
    }

    fn add<'a>(
        &'a self,
        key: Key<'a>,
        amount: i32,
        ttl: Duration,
        quota: Quota,
    ) -> StoreFuture<'a, Count> {
        let name = key.name.to_owned();
        let added = self.with_table(key.space, Survives::Crash, move |table| {
            table.add(&name, amount, ttl, quota)
        });
        Box::pin(async { added.await? })
    }

    fn claim<'a>(
        &'a self,
        space: &'a str,
        limit: u32,
        lease: Duration,
    ) -> StoreFuture<'a, Vec<String>> {
        Box::pin(self.with_table(space, Survives::Crash, move |table| table.claim(limit, lease)))
    }

    fn publish<'a>(&'a self, channel: Key<'a>, message: Bytes) -> StoreFuture<'a, ()> {
        self.channels.publish(channel, message)
    }

    fn subscribe<'a>(&'a self, channel: Key<'a>) -> StoreFuture<'a, Subscriber> {
        self.channels.subscribe(channel)
    }
}

impl fmt::Debug for SqliteStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SqliteStore").field("path", &self.path).finish_non_exhaustive()
    }
}
