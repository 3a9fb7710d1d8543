//! The channels of the store on which replicas exchange signals and cancellations.

use std::{
    collections::HashSet,
    sync::{OnceLock, Weak},
    time::Duration,
};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::{runtime, sync::Notify, time::sleep};
use tokio_util::{
    sync::CancellationToken,
    task::{AbortOnDropHandle, TaskTracker, task_tracker::TaskTrackerToken},
};

use super::{
    Relay,
    address::Address,
    list_changes,
    signal::{Signal, unique_number},
};
use crate::store::{Delivery, Record, Space, StoreError};

const SIGNALS: &str = "all";
/// Any client can send these. On a channel of their own, a flood of them cannot crowd out a notice.
const CANCELLATIONS: &str = "cancellations";
const RETRY_INTERVAL: Duration = Duration::from_millis(500);
/// More unsent signals than this become one [`Signal::Missed`].
const MAX_UNSENT: usize = 20_000;
/// So many of the largest signals fit in one message of the store.
const MAX_IN_MESSAGE: usize = 256;

#[derive(Serialize, Deserialize)]
struct Signals {
    replica: u64,
    signals: Vec<Signal>,
}

impl Record for Signals {
    const VERSION: u32 = 1;
}

#[derive(Serialize, Deserialize)]
struct Cancellation(Address);

impl Record for Cancellation {
    const VERSION: u32 = 1;
}

pub(super) struct Link {
    pub(super) space: Space,
    replica: u64,
    relay: Weak<Relay>,
    /// A notifier may be used on a thread that has no runtime, such as a file watcher's.
    runtime: OnceLock<runtime::Handle>,
    outbox: Mutex<Outbox>,
    /// What a shutdown waits for.
    in_flight: TaskTracker,
    listener: OnceLock<Listener>,
}

#[derive(Default)]
struct Outbox {
    /// A set, so that equal signals merge while the store is slow.
    unsent: HashSet<Signal>,
    is_being_sent: bool,
}

struct Listener {
    has_tried: CancellationToken,
    _task: AbortOnDropHandle<()>,
}

impl Link {
    pub(super) fn new(space: Space, relay: Weak<Relay>, in_flight: TaskTracker) -> Self {
        let (runtime, outbox, listener) = Default::default();
        let link =
            Self { space, replica: unique_number(), relay, runtime, outbox, in_flight, listener };
        link.adopt_runtime();
        link
    }

    /// Keeps the current runtime, if it has none yet, and sends what has waited for one.
    pub(super) fn adopt_runtime(&self) {
        if self.runtime.get().is_none()
            && let Ok(current) = runtime::Handle::try_current()
        {
            _ = self.runtime.set(current);
            self.begin_sending(&mut self.outbox.lock());
        }
    }

    pub(super) async fn send(&self, signals: Vec<Signal>) -> Result<(), StoreError> {
        let changed_list = |signal: &Signal| match signal {
            Signal::ListChanged { list, .. } => Some(*list),
            _ => None,
        };
        let lists: Vec<_> = signals.iter().filter_map(changed_list).collect();
        if !lists.is_empty() {
            list_changes::record(&self.space, &lists).await?;
        }
        self.space.publish(SIGNALS, &Signals { replica: self.replica, signals }).await
    }

    pub(super) async fn send_cancellation(&self, call: Address) -> Result<(), StoreError> {
        self.space.publish(CANCELLATIONS, &Cancellation(call)).await
    }

    /// Sends in the background, in any order, and again until the store takes it.
    pub(super) fn send_later(&self, signal: Signal) {
        self.adopt_runtime();
        let mut outbox = self.outbox.lock();
        if outbox.unsent.len() >= MAX_UNSENT {
            outbox.unsent = HashSet::from([Signal::Missed]);
        }
        outbox.unsent.insert(signal);
        self.begin_sending(&mut outbox);
    }

    fn begin_sending(&self, outbox: &mut Outbox) {
        let has_work = !outbox.is_being_sent && !outbox.unsent.is_empty();
        if let Some(runtime) = self.runtime.get().filter(|_| has_work) {
            outbox.is_being_sent = true;
            runtime.spawn(empty_outbox(self.relay.clone(), self.in_flight.token()));
        }
    }

    fn take_unsent(&self) -> Vec<Signal> {
        let mut outbox = self.outbox.lock();
        let taken: Vec<_> = outbox.unsent.extract_if(|_| true).take(MAX_IN_MESSAGE).collect();
        if taken.is_empty() {
            *outbox = Outbox::default();
        }
        taken
    }

    /// Begins to listen, unless it has. A server that never needs to does not touch the store.
    pub(super) fn listen(&self) {
        self.listener();
    }

    pub(super) async fn listening(&self) {
        self.listener().has_tried.cancelled().await;
    }

    fn listener(&self) -> &Listener {
        self.listener.get_or_init(|| {
            let has_tried = CancellationToken::new();
            let task =
                listen(self.space.clone(), self.replica, self.relay.clone(), has_tried.clone());
            let _task = AbortOnDropHandle::new(tokio::spawn(task));
            Listener { has_tried, _task }
        })
    }
}

/// A shutdown waits for this, unless the store is failing.
async fn empty_outbox(relay: Weak<Relay>, in_flight: TaskTrackerToken) {
    let mut in_flight = Some(in_flight);
    while let Some(Relay { link: Some(link), .. }) = relay.upgrade().as_deref() {
        let signals = link.take_unsent();
        if signals.is_empty() {
            return;
        }
        if link.send(signals.clone()).await.is_err() {
            in_flight.take();
            signals.into_iter().for_each(|signal| link.send_later(signal));
            sleep(RETRY_INTERVAL).await;
        }
    }
}

async fn listen(space: Space, replica: u64, relay: Weak<Relay>, has_tried: CancellationToken) {
    let on_signals = |delivery: Delivery<Signals>| {
        let Some(relay) = relay.upgrade() else { return };
        match delivery {
            Delivery::Message(heard) => {
                heard.signals.iter().for_each(|it| relay.hear(it, heard.replica == replica));
            }
            Delivery::Missed => relay.apply(&Signal::Missed),
        }
    };
    let missed = Notify::new();
    let on_cancellation = |delivery| match delivery {
        Delivery::Message(Cancellation(call)) => {
            relay.upgrade().inspect(|relay| _ = relay.cancellations.lock().cancel(call));
        }
        Delivery::Missed => missed.notify_one(),
    };
    tokio::join!(
        // A call may have begun, and been cancelled, before the subscription did.
        follow(&space, CANCELLATIONS, || missed.notify_one(), on_cancellation),
        follow(&space, SIGNALS, || has_tried.cancel(), on_signals),
        recover_cancellations(&relay, &missed),
    );
}

/// Looks for the cancellations that were `missed`, each time, but at a bounded rate.
async fn recover_cancellations(relay: &Weak<Relay>, missed: &Notify) {
    loop {
        missed.notified().await;
        if let Some(relay) = relay.upgrade()
            && relay.look_up_cancellations().await.is_err()
        {
            missed.notify_one();
        }
        sleep(RETRY_INTERVAL).await;
    }
}

/// Gives `act` each delivery of a channel, which it subscribes to as soon as the store is up.
async fn follow<T: Record>(
    space: &Space,
    channel: &str,
    after_first_try: impl FnOnce(),
    act: impl Fn(Delivery<T>),
) {
    let mut subscribed = space.subscribe(channel).await;
    after_first_try();
    let was_down = subscribed.is_err();
    let mut subscription = loop {
        match subscribed {
            Ok(subscription) => break subscription,
            Err(_) => sleep(RETRY_INTERVAL).await,
        }
        subscribed = space.subscribe(channel).await;
    };
    if was_down {
        act(Delivery::Missed);
    }
    loop {
        act(subscription.recv().await);
    }
}
