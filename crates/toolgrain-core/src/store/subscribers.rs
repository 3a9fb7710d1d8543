//! Hands each message to this process's subscribers, through bounded queues.

use std::{
    collections::{HashMap, VecDeque},
    fmt, mem,
    sync::Arc,
};

use bytes::Bytes;
use parking_lot::Mutex;
use tokio::sync::Notify;

use super::engine::Key;

const MAX_QUEUED_MESSAGES: usize = 1024;
pub(super) const MAX_QUEUED_BYTES: usize = 8 << 20;

/// What a subscriber gets.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Delivery<T> {
    /// The next message.
    Message(T),
    /// Messages may have been lost: the store was down, the subscriber fell 1,024 messages or 8 MiB
    /// behind, or a message had an unknown format. Read anew whatever they would have told you.
    Missed,
}

/// For a [`Store`](super::Store): the subscribers in this process. Clones share them.
#[derive(Clone, Default)]
pub struct Subscribers(Arc<Mutex<Channels>>);

#[derive(Default)]
struct Channels {
    queues: HashMap<ChannelId, HashMap<u64, Arc<Queue>>>,
    last_id: u64,
}

/// A space and a channel's name.
type ChannelId = (String, String);

fn channel_id(channel: Key<'_>) -> ChannelId {
    (channel.space.into(), channel.name.into())
}

impl Subscribers {
    /// Adds a subscriber, until it is dropped.
    pub fn subscribe(&self, channel: Key<'_>) -> Subscriber {
        let (channel, queue) = (channel_id(channel), Arc::<Queue>::default());
        let mut channels = self.0.lock();
        channels.last_id += 1;
        let id = channels.last_id;
        channels.queues.entry(channel.clone()).or_default().insert(id, queue.clone());
        Subscriber { subscribers: self.clone(), channel, id, queue }
    }

    /// Queues a message for each subscriber of its channel. It never waits for one.
    pub fn deliver(&self, channel: Key<'_>, message: &Bytes) {
        let channel = channel_id(channel);
        if let Some(queues) = self.0.lock().queues.get(&channel) {
            queues.values().for_each(|queue| queue.push(Delivery::Message(message.clone())));
        }
    }

    /// Tells every subscriber that it may have missed messages. Call it when the engine is back.
    pub fn report_missed(&self) {
        let channels = self.0.lock();
        for queue in channels.queues.values().flat_map(HashMap::values) {
            queue.push(Delivery::Missed);
        }
    }
}

impl fmt::Debug for Subscribers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Subscribers").finish_non_exhaustive()
    }
}

/// What [`Store::subscribe`](super::Store::subscribe) returns: a channel's messages, as bytes.
pub struct Subscriber {
    subscribers: Subscribers,
    channel: ChannelId,
    id: u64,
    queue: Arc<Queue>,
}

impl Subscriber {
    /// Waits for the next delivery. Dropping the future loses nothing.
    pub async fn recv(&mut self) -> Delivery<Bytes> {
        loop {
            if let Some(delivery) = self.queue.pop() {
                return delivery;
            }
            self.queue.filled.notified().await;
        }
    }
}

impl Drop for Subscriber {
    fn drop(&mut self) {
        let channels = &mut self.subscribers.0.lock().queues;
        if let Some(queues) = channels.get_mut(&self.channel) {
            queues.remove(&self.id);
            if queues.is_empty() {
                channels.remove(&self.channel);
            }
        }
    }
}

impl fmt::Debug for Subscriber {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Subscriber").finish_non_exhaustive()
    }
}

/// One subscriber's queue. Unlike Tokio's broadcast channel, it is bounded in bytes and holds no
/// buffer while idle.
#[derive(Default)]
struct Queue {
    backlog: Mutex<Backlog>,
    filled: Notify,
}

#[derive(Default)]
struct Backlog {
    missed: bool,
    messages: VecDeque<Bytes>,
    bytes: usize,
}

impl Backlog {
    fn after_loss() -> Self {
        Self { missed: true, ..Self::default() }
    }
}

impl Queue {
    fn push(&self, delivery: Delivery<Bytes>) {
        let mut backlog = self.backlog.lock();
        match delivery {
            // Queued messages are dropped too. The subscriber reloads its state after `Missed`, and
            // they would be older than that state.
            Delivery::Missed => *backlog = Backlog::after_loss(),
            Delivery::Message(message) => {
                if backlog.messages.len() == MAX_QUEUED_MESSAGES
                    || backlog.bytes + message.len() > MAX_QUEUED_BYTES
                {
                    *backlog = Backlog::after_loss();
                }
                backlog.bytes += message.len();
                backlog.messages.push_back(message);
            }
        }
        self.filled.notify_one();
    }

    fn pop(&self) -> Option<Delivery<Bytes>> {
        let mut backlog = self.backlog.lock();
        if mem::take(&mut backlog.missed) {
            return Some(Delivery::Missed);
        }
        let Some(message) = backlog.messages.pop_front() else {
            backlog.messages.shrink_to_fit();
            return None;
        };
        backlog.bytes -= message.len();
        Some(Delivery::Message(message))
    }
}
