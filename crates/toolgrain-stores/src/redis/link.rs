//! The two connections to Redis, and the task that reopens them.
//!
//! The redis crate's `ConnectionManager` cannot do this job: it takes no stream of ours, keeps a
//! connection that has gone silent, and does not say when subscriptions are back.

use std::{collections::HashSet, convert::Infallible, sync::Arc, time::Duration};

use parking_lot::Mutex;
use redis::{
    AsyncConnectionConfig, ErrorKind, Msg, PushInfo, RedisResult, ServerErrorKind,
    aio::MultiplexedConnection,
};
use tokio::{sync::Notify, task::JoinSet, time::sleep};
use toolgrain_core::{
    BoxError, Bytes,
    store::{Key, StoreError, Subscriber, Subscribers},
};

use super::{address::Address, names};

const ANSWER_TIMEOUT: Duration = Duration::from_secs(2);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const PING_INTERVAL: Duration = Duration::from_secs(1);
const RETRY_INTERVAL: Duration = Duration::from_millis(250);

pub(super) struct Link {
    pub(super) address: Address,
    /// While Redis is down it holds the reason, so that callers fail at once.
    connections: Mutex<Result<Connections, String>>,
    subscribers: Subscribers,
    /// One for each space that has had a subscriber. Redis sends us all of that space's messages.
    patterns: Mutex<HashSet<String>>,
    /// Tells the task that this Redis has become a replica.
    demoted: Notify,
}

#[derive(Clone)]
struct Connections {
    commands: MultiplexedConnection,
    messages: MultiplexedConnection,
}

/// The tasks that drive the connections. One ends when its connection does, and dropping them
/// closes the connections.
pub(super) type Drivers = JoinSet<()>;

impl Link {
    pub(super) fn new(address: Address) -> Self {
        Self {
            address,
            connections: Mutex::new(Err("not connected".into())),
            subscribers: Subscribers::default(),
            patterns: Mutex::default(),
            demoted: Notify::new(),
        }
    }

    /// Runs a request on the connection for commands. It is never sent twice: it may have run.
    pub(super) async fn request<T, F: Future<Output = RedisResult<T>>>(
        &self,
        request: impl FnOnce(MultiplexedConnection) -> F,
    ) -> Result<T, StoreError> {
        let answer = request(self.current()?.commands).await;
        let read_only = ErrorKind::Server(ServerErrorKind::ReadOnly);
        if answer.as_ref().is_err_and(|error| error.kind() == read_only) {
            self.demoted.notify_waiters();
        }
        answer.map_err(|error| self.unavailable(error))
    }

    pub(super) async fn subscribe(&self, channel: Key<'_>) -> Result<Subscriber, StoreError> {
        let pattern = names::channel(self.address.login.db(), Key { name: "*", ..channel });
        self.patterns.lock().insert(pattern.clone());
        let subscriber = self.subscribers.subscribe(channel);
        // Redis ignores a repeated pattern. Its answer shows that messages reach us from now on.
        let confirmed = self.current()?.messages.psubscribe(pattern).await;
        confirmed.map(|()| subscriber).map_err(|error| self.unavailable(error))
    }

    fn current(&self) -> Result<Connections, StoreError> {
        self.connections.lock().clone().map_err(|reason| StoreError::Unavailable(reason.into()))
    }

    fn unavailable(&self, error: redis::RedisError) -> StoreError {
        StoreError::Unavailable(self.address.describe(error).into())
    }

    /// Opens both connections, renews the subscriptions, and lets callers in.
    pub(super) async fn connect(&self) -> Result<Drivers, String> {
        let opened = tokio::time::timeout(CONNECT_TIMEOUT, self.open_both()).await;
        let opened =
            opened.unwrap_or_else(|_| Err(format!("no answer in {CONNECT_TIMEOUT:?}").into()));
        let (connections, drivers) = opened.map_err(|error| self.address.describe(error))?;
        *self.connections.lock() = Ok(connections);
        Ok(drivers)
    }

    async fn open_both(&self) -> Result<(Connections, Drivers), BoxError> {
        let mut drivers = Drivers::new();
        let config = AsyncConnectionConfig::new().set_response_timeout(Some(ANSWER_TIMEOUT));
        let commands = self.open(config.clone(), &mut drivers).await?;

        let subscribers = self.subscribers.clone();
        let config = config.set_push_sender(move |push| {
            deliver(&subscribers, push);
            Ok::<(), Infallible>(())
        });
        let mut messages = self.open(config, &mut drivers).await?;
        let patterns = self.patterns.lock().clone();
        for pattern in patterns {
            messages.psubscribe(pattern).await?;
        }

        // Redis accepts connections while it loads its data, but refuses a ping.
        let mut connections = Connections { commands, messages };
        connections.ping().await?;
        Ok((connections, drivers))
    }

    async fn open(
        &self,
        config: AsyncConnectionConfig,
        drivers: &mut Drivers,
    ) -> Result<MultiplexedConnection, BoxError> {
        let stream = self.address.dial().await?;
        let (connection, driver) =
            MultiplexedConnection::new_with_config(&self.address.login, stream, config).await?;
        drivers.spawn(driver);
        Ok(connection)
    }

    /// Reconnects whenever a connection is lost, for ever.
    pub(super) async fn stay_connected(self: Arc<Self>, mut drivers: Drivers) {
        loop {
            let reason = tokio::select! {
                _ = drivers.join_next() => self.address.describe("the connection was closed"),
                error = self.ping_until_failure() => error,
                // After a failover, the host's name leads to the new primary.
                () = self.demoted.notified() => self.address.describe("it is a read-only replica"),
            };
            tracing::warn!(reason, "the Redis store is unavailable");
            *self.connections.lock() = Err(reason);
            drop(drivers);

            drivers = loop {
                sleep(RETRY_INTERVAL).await;
                match self.connect().await {
                    Ok(drivers) => break drivers,
                    Err(reason) => *self.connections.lock() = Err(reason),
                }
            };
            tracing::info!("the Redis store is back");
            self.subscribers.report_missed();
        }
    }

    /// Finds a connection that has gone silent, which a subscriber would never notice.
    async fn ping_until_failure(&self) -> String {
        let current = self.connections.lock().clone();
        let mut connections = match current {
            Ok(connections) => connections,
            Err(reason) => return reason,
        };
        loop {
            sleep(PING_INTERVAL).await;
            if let Err(error) = connections.ping().await {
                return self.address.describe(error);
            }
        }
    }
}

impl Connections {
    async fn ping(&mut self) -> RedisResult<()> {
        redis::cmd("PING").exec_async(&mut self.commands).await?;
        redis::cmd("PING").exec_async(&mut self.messages).await
    }
}

fn deliver(subscribers: &Subscribers, push: PushInfo) {
    if let Some(message) = Msg::from_push_info(push)
        && let Some(channel) = names::parse_channel(message.get_channel_name())
    {
        subscribers.deliver(channel, &Bytes::copy_from_slice(message.get_payload_bytes()));
    }
}
