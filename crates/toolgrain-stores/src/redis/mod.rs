//! A store in Redis.

mod address;
mod link;
mod names;

use std::{
    fmt,
    sync::{Arc, LazyLock},
    time::Duration,
};

use redis::{Cmd, FromRedisValue, InfoDict, Script, ScriptInvocation, Value, cmd};
use tokio_util::task::AbortOnDropHandle;
use toolgrain_core::{
    Bytes,
    store::{Count, Key, Quota, Store, StoreError, StoreFuture, Subscriber, Write},
};

use self::{address::Address, link::Link};

static SCRIPT: LazyLock<Script> = LazyLock::new(|| Script::new(include_str!("store.lua")));

/// A store in Redis 6.2 or later, which replicas share.
///
/// It holds two connections, one for commands and one for all subscriptions, and clones share them.
/// A command has 2 s to be answered. While Redis is known to be down, operations fail at once, and
/// a task tries to reconnect four times a second.
#[derive(Clone)]
pub struct RedisStore {
    link: Arc<Link>,
    _reconnecting: Arc<AbortOnDropHandle<()>>,
}

impl RedisStore {
    /// Connects to `redis://user:password@host:port/database`, in which all but the host is
    /// optional. It fails if Redis does not answer in 5 s.
    ///
    /// `rediss://` uses TLS. The certificate is checked against the system's roots, or those in
    /// `SSL_CERT_FILE` or `SSL_CERT_DIR`.
    pub async fn connect(url: impl AsRef<str>) -> Result<Self, StoreError> {
        Self::open(url.as_ref().into(), None).await
    }

    /// Like [`connect`](Self::connect), for a `rediss://` server with a private certificate
    /// authority. Only the root certificates in `pem` are trusted.
    pub async fn connect_with_roots(
        url: impl AsRef<str>,
        pem: impl AsRef<[u8]>,
    ) -> Result<Self, StoreError> {
        Self::open(url.as_ref().into(), Some(pem.as_ref().into())).await
    }

    async fn open(url: String, roots: Option<Vec<u8>>) -> Result<Self, StoreError> {
        let parsed = tokio::task::spawn_blocking(move || Address::parse(&url, roots.as_deref()));
        let address = parsed.await.unwrap_or_else(|error| Err(error.into()));
        let link = Arc::new(Link::new(address.map_err(StoreError::Open)?));
        let drivers = link.connect().await.map_err(|reason| StoreError::Open(reason.into()))?;
        let task = AbortOnDropHandle::new(tokio::spawn(link.clone().stay_connected(drivers)));

        let store = Self { link, _reconnecting: Arc::new(task) };
        store.warn_of_eviction().await;
        Ok(store)
    }

    /// Only Redis's own settings can stop it from evicting. Some hosts do not let us read them.
    async fn warn_of_eviction(&self) {
        if let Ok(memory) = self.query::<InfoDict>(cmd("INFO").arg("memory")).await
            && memory.get::<u64>("maxmemory").is_some_and(|limit| limit > 0)
            && let Some(policy) = memory.get::<String>("maxmemory_policy")
            && policy != "noeviction"
        {
            tracing::warn!(
                policy,
                "Redis will evict live records when it is full: set maxmemory-policy to noeviction"
            );
        }
    }

    async fn query<T: FromRedisValue>(&self, command: &Cmd) -> Result<T, StoreError> {
        self.link.request(|mut redis| async move { command.query_async(&mut redis).await }).await
    }

    /// Runs an operation of `store.lua`, and gives its status and its result.
    async fn run(&self, operation: &ScriptInvocation<'_>) -> Result<(String, Value), StoreError> {
        loop {
            let request = |mut redis| async move { operation.invoke_async(&mut redis).await };
            let (status, result): (String, Value) = self.link.request(request).await?;
            // Redis had more expired records to forget than one run may take.
            if status != "again" {
                return Ok((status, result));
            }
        }
    }

    /// Runs an operation that the quota can refuse.
    async fn write<T: FromRedisValue>(
        &self,
        operation: &ScriptInvocation<'_>,
        space: &str,
        quota: Quota,
    ) -> Result<T, StoreError> {
        let (status, result) = self.run(operation).await?;
        match &*status {
            "records" => {
                Err(StoreError::TooManyRecords { space: space.into(), limit: quota.records })
            }
            "bytes" => Err(StoreError::TooManyBytes { space: space.into(), limit: quota.bytes }),
            _ => self.parse(result),
        }
    }

    fn parse<T: FromRedisValue>(&self, result: Value) -> Result<T, StoreError> {
        T::from_redis_value(result).map_err(|_| {
            StoreError::Unavailable(self.link.address.describe("it gave an unknown answer").into())
        })
    }
}

fn operation(name: &str, space: &str) -> ScriptInvocation<'static> {
    let mut operation = SCRIPT.prepare_invoke();
    operation.key(&names::script_keys(space)[..]).arg(name);
    operation
}

fn millis(duration: Duration) -> u64 {
    duration.as_millis() as u64
}

impl Store for RedisStore {
    fn get<'a>(&'a self, key: Key<'a>) -> StoreFuture<'a, Option<Bytes>> {
        Box::pin(async move {
            let value: Option<Vec<u8>> = self.query(cmd("GET").arg(names::record(key))).await?;
            Ok(value.map(Bytes::from))
        })
    }

    fn swap<'a>(
        &'a self,
        key: Key<'a>,
        expected: Option<Bytes>,
        write: Write,
        quota: Quota,
    ) -> StoreFuture<'a, bool> {
        let mut swap = operation("swap", key.space);
        swap.arg(key.name).arg(quota.records).arg(quota.bytes);
        swap.arg(expected.is_some()).arg(expected.as_deref().unwrap_or_default());
        match write {
            Write::Put(value, lifetime) => {
                let (ttl, delay) = (millis(lifetime.ttl()), lifetime.deadline().map(millis));
                swap.arg("put").arg(&*value).arg(ttl).arg(delay)
            }
            Write::Edit(value) => swap.arg("edit").arg(&*value),
            Write::Delete => swap.arg("delete"),
        };
        Box::pin(async move {
            let (swapped,) = self.write(&swap, key.space, quota).await?;
            Ok(swapped)
        })
    }

    fn add<'a>(
        &'a self,
        key: Key<'a>,
        amount: i32,
        ttl: Duration,
        quota: Quota,
    ) -> StoreFuture<'a, Count> {
        let mut add = operation("add", key.space);
        add.arg(key.name).arg(quota.records).arg(quota.bytes).arg(amount).arg(millis(ttl));
        Box::pin(async move {
            let (total, expires_in) = self.write(&add, key.space, quota).await?;
            Ok(Count { total, expires_in: Duration::from_millis(expires_in) })
        })
    }

    fn claim<'a>(
        &'a self,
        space: &'a str,
        limit: u32,
        lease: Duration,
    ) -> StoreFuture<'a, Vec<String>> {
        let mut claim = operation("claim", space);
        claim.arg(limit).arg(millis(lease));
        Box::pin(async move { self.parse(self.run(&claim).await?.1) })
    }

    fn publish<'a>(&'a self, channel: Key<'a>, message: Bytes) -> StoreFuture<'a, ()> {
        let channel = names::channel(self.link.address.login.db(), channel);
        Box::pin(async move { self.query(cmd("PUBLISH").arg(channel).arg(&*message)).await })
    }

    fn subscribe<'a>(&'a self, channel: Key<'a>) -> StoreFuture<'a, Subscriber> {
        Box::pin(self.link.subscribe(channel))
    }
}

impl fmt::Debug for RedisStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "RedisStore({})", self.link.address)
    }
}
