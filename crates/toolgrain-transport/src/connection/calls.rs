//! The requests of one connection: which are taken, how many run at once, and their replies.

use std::sync::Arc;

use tokio::runtime::RuntimeFlavor;
use tokio_util::sync::CancellationToken;
use toolgrain_core::{
    ErrorCode, HandleOptions, Handshake, Message, MessageKind, ProtocolError, RequestId,
    Reservation, Response,
};

use super::{
    batch::Batch,
    driver::Driver,
    queue::{Call, Greeting, Queue},
};
use crate::handle::caught;

#[derive(Default)]
pub(super) struct Calls {
    pub(super) queue: Queue,
    /// Also counts cancelled calls in their grace period.
    running: usize,
    pub(super) greeting: Option<Arc<Greeting>>,
    /// Nothing runs for a transport that then fails to start.
    pub(super) is_started: bool,
}

impl Driver {
    pub(super) fn receive(self: &Arc<Self>, message: Message) {
        if message.kind() == MessageKind::Batch {
            self.receive_batch(&message);
        } else {
            self.receive_one(&mut self.calls.lock(), message, None);
        }
        self.start_queued();
    }

    fn receive_batch(&self, message: &Message) {
        let revision = self.calls.lock().greeting.as_ref().map(|it| it.handshake.revision());
        let limits = self.endpoint().limits();
        let split = || message.split_batch(revision, limits);
        let members = match message.check_size(limits).and_then(|()| split()) {
            Ok(members) => members,
            Err(error) => return self.reply(Response::refusal(None, error), None),
        };
        // Locked until `batch` is dropped, so that the connection never looks idle without its reply.
        let mut calls = self.calls.lock();
        let batch = Arc::new(Batch::new(self.outbox.clone(), self.reserve(message.size())));
        for member in members {
            match member {
                Ok(message) => self.receive_one(&mut calls, message, Some(&batch)),
                Err(error) => batch.gather(error.into()),
            }
        }
    }

    fn receive_one(&self, calls: &mut Calls, message: Message, batch: Option<&Arc<Batch>>) {
        match (message.kind(), message.id().cloned()) {
            (MessageKind::Request, Some(id)) => match self.admit(calls, &message, &id, batch) {
                Ok(()) => {
                    let (cancel, greeting) = (CancellationToken::new(), calls.greeting.clone());
                    calls.queue.push(Call { message, id, cancel, greeting, batch: batch.cloned() });
                }
                Err(error) => self.reply(Response::refusal(Some(&id), error), batch),
            },
            (MessageKind::Response, _) => self.questions.answer(message),
            _ => {
                if let Some(id) = message.cancels() {
                    calls.queue.cancel(&id);
                    self.changed.notify_waiters();
                }
            }
        }
    }

    /// Checks that a request may join the queue, and keeps its handshake if it makes one.
    fn admit(
        &self,
        calls: &mut Calls,
        message: &Message,
        id: &RequestId,
        batch: Option<&Arc<Batch>>,
    ) -> Result<(), ProtocolError> {
        message.check_size(self.endpoint().limits())?;
        if let Some(Err(error)) = batch.map(|batch| &batch.held) {
            return Err(error.clone());
        }
        if calls.queue.has(id) {
            let text = "A request with this id is in flight on this connection.";
            return Err(ProtocolError::new(ErrorCode::INVALID_REQUEST, text));
        }
        if let Some(handshake) = Handshake::of(message) {
            // One comes with the connection; any more could pile up behind slow calls.
            let held = self.reserve(if calls.greeting.is_some() { message.size() } else { 0 })?;
            calls.greeting = Some(Arc::new(Greeting { handshake, _held: held }));
        }
        Ok(())
    }

    fn reserve(&self, bytes: usize) -> Result<Reservation, ProtocolError> {
        let mut reservation = self.endpoint().lifecycle().reserve();
        reservation.grow(bytes).map(|()| reservation)
    }

    /// Starts as many of the queued calls as the limits allow.
    pub(super) fn start_queued(self: &Arc<Self>) {
        while let Some((call, reservation)) = self.next_to_start() {
            self.runtime.spawn(self.clone().answer(call, reservation));
        }
    }

    fn next_to_start(&self) -> Option<(Call, Result<Reservation, ProtocolError>)> {
        let mut calls = self.calls.lock();
        let Call { message, batch, .. } = calls.queue.peek().filter(|_| calls.is_started)?;
        let limits = self.endpoint().limits();
        // A closed server refuses each at once.
        let may_wait = !self.endpoint().lifecycle().is_closed();
        let places = limits.max_concurrent_calls;
        let places = if message.is_connection_upkeep() { places.saturating_mul(2) } else { places };
        if may_wait && (calls.running >= places || self.outbox.is_full()) {
            return None;
        }
        let reservation = self.reserve(if batch.is_some() { 0 } else { message.size() });
        // With no call of its own running, this connection has no bytes to wait for.
        if may_wait && reservation.is_err() && calls.running > 0 {
            return None;
        }
        if calls.queue.waiting_bytes() >= limits.max_queued_bytes {
            self.changed.notify_waiters();
        }
        calls.running += 1;
        Some((calls.queue.pop()?, reservation))
    }

    async fn answer(self: Arc<Self>, call: Call, reservation: Result<Reservation, ProtocolError>) {
        let Call { message, id, cancel, greeting, batch } = call;
        let place = Place(self.clone());
        self.give_way_to_writer().await;
        let response = match reservation {
            Ok(reservation) => {
                let options = self.options(&message, greeting.as_deref());
                let options = options.cancel(cancel).hold((reservation, greeting, place));
                let handled = caught(async { Ok(self.endpoint().handle(message, options).await) });
                handled.await.unwrap_or_else(|panic| {
                    self.endpoint().report(panic);
                    let error = ProtocolError::new(ErrorCode::INTERNAL_ERROR, "The server failed.");
                    Some(Response::refusal(Some(&id), error))
                })
            }
            Err(error) => Some(Response::refusal(Some(&id), error)),
        };
        // In one step, so that the id is free once the client has its reply, and the connection
        // never looks idle in between.
        let mut calls = self.calls.lock();
        calls.queue.finish(&id);
        match response {
            Some(response) => self.reply(response, batch.as_ref()),
            None => self.changed.notify_waiters(),
        }
        drop(batch);
    }

    /// A large reply goes out before the next is made, which can then reuse its memory.
    async fn give_way_to_writer(&self) {
        // Workers run a woken writer next anyway, and a handler that blocks could strand the lock.
        if self.runtime.runtime_flavor() != RuntimeFlavor::CurrentThread {
            return;
        }
        // Tasks that yield together resume in no fair order; those that wait for a lock do.
        let _turn = self.starting.lock().await;
        while self.outbox.awaits_writer() && !self.endpoint().lifecycle().is_closed() {
            tokio::task::yield_now().await;
        }
    }

    fn options(self: &Arc<Self>, message: &Message, greeting: Option<&Greeting>) -> HandleOptions {
        let mut options = HandleOptions::new().extensions(self.extensions.clone());
        if let Some(greeting) = greeting {
            options = options.handshake(greeting.handshake.clone()).peer(self.clone());
        }
        if message.wants_progress() {
            let driver = self.clone();
            options = options.progress(move |notification| {
                if !driver.outbox.is_full() {
                    driver.outbox.push(notification);
                }
            });
        }
        options
    }

    fn reply(&self, response: Response, batch: Option<&Arc<Batch>>) {
        match batch {
            Some(batch) => batch.gather(response),
            None => self.outbox.push(response.into_bytes()),
        }
    }
}

/// One of the `max_concurrent_calls`, held until the call's work has ended.
struct Place(Arc<Driver>);

impl Drop for Place {
    fn drop(&mut self) {
        let mut calls = self.0.calls.lock();
        calls.running -= 1;
        if calls.queue.peek().is_some() {
            drop(calls);
            self.0.start_queued();
        }
    }
}
