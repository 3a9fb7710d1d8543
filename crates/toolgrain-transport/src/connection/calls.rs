//! The requests of one connection: their ids, their queue, and how many run at once.

use std::{
    collections::{HashMap, VecDeque, hash_map::Entry},
    sync::Arc,
};

use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;
use toolgrain_core::{
    ErrorCode, HandleOptions, Handshake, Message, MessageKind, ProtocolError, RequestId,
    Reservation, Response,
};

use super::{
    driver::Driver,
    outbox::{OVERHEAD_BYTES, Outbox},
};
use crate::handle::caught;

#[derive(Default)]
pub(super) struct Calls {
    /// Every request that is queued or running, until its reply is in the outbox.
    in_flight: HashMap<RequestId, CancellationToken>,
    queue: VecDeque<Call>,
    pub(super) queued_bytes: usize,
    /// Also counts cancelled calls in their grace period.
    running: usize,
    pub(super) handshake: Option<Handshake>,
    /// Nothing runs for a transport that then fails to start.
    pub(super) is_started: bool,
}

impl Calls {
    pub(super) fn is_empty(&self) -> bool {
        self.in_flight.is_empty()
    }
}

struct Call {
    message: Message,
    id: RequestId,
    cancel: CancellationToken,
    /// As it stood when the request arrived.
    handshake: Option<Handshake>,
    batch: Option<Arc<Batch>>,
}

impl Driver {
    pub(super) fn receive(self: &Arc<Self>, message: Message) {
        if message.kind() != MessageKind::Batch {
            return self.receive_one(message, None);
        }
        let limits = self.endpoint().limits();
        let revision = self.calls.lock().handshake.as_ref().map(Handshake::revision);
        let members = if message.size() > limits.max_message_bytes {
            Err(ProtocolError::too_large(limits.max_message_bytes))
        } else {
            message.split_batch(revision, limits)
        };
        let members = match members {
            Ok(members) => members,
            Err(error) => return self.reply(Response::refusal(None, error), None),
        };
        let batch = Arc::new(Batch { outbox: self.outbox.clone(), responses: Mutex::default() });
        for member in members {
            match member {
                Ok(message) => self.receive_one(message, Some(batch.clone())),
                Err(error) => self.reply(error.into(), Some(&batch)),
            }
        }
    }

    fn receive_one(self: &Arc<Self>, message: Message, batch: Option<Arc<Batch>>) {
        match (message.kind(), message.id().cloned()) {
            (MessageKind::Request, Some(id)) => self.enqueue(message, id, batch),
            (MessageKind::Response, _) => self.questions.answer(message),
            _ => {
                let cancelled = message.cancels();
                let token = cancelled.and_then(|id| self.calls.lock().in_flight.get(&id).cloned());
                token.inspect(|token| token.cancel());
            }
        }
    }

    fn enqueue(self: &Arc<Self>, message: Message, id: RequestId, batch: Option<Arc<Batch>>) {
        let mut calls = self.calls.lock();
        let Entry::Vacant(place) = calls.in_flight.entry(id.clone()) else {
            drop(calls);
            let text = "A request with this id is in flight on this connection.";
            let error = ProtocolError::new(ErrorCode::INVALID_REQUEST, text);
            return self.reply(Response::refusal(Some(&id), error), batch.as_deref());
        };
        let cancel = place.insert(CancellationToken::new()).clone();
        if let Some(handshake) = Handshake::of(&message) {
            calls.handshake = Some(handshake);
        }
        calls.queued_bytes += queue_cost(&message);
        let call = Call { message, id, cancel, handshake: calls.handshake.clone(), batch };
        // A client takes a slow `ping` for a dead server.
        if call.message.is_connection_upkeep() && calls.is_started {
            calls.queue.push_front(call);
        } else {
            calls.queue.push_back(call);
        }
        drop(calls);
        self.start_queued();
    }

    /// Starts as many of the queued calls as the limits allow.
    pub(super) fn start_queued(self: &Arc<Self>) {
        while let Some((call, reservation)) = self.next_to_start() {
            self.runtime.spawn(self.clone().answer(call, reservation));
        }
    }

    fn next_to_start(&self) -> Option<(Call, Result<Reservation, ProtocolError>)> {
        let (lifecycle, limits) = (self.endpoint().lifecycle(), self.endpoint().limits());
        let mut calls = self.calls.lock();
        let next = &calls.queue.front().filter(|_| calls.is_started)?.message;
        let places = limits.max_concurrent_calls;
        let places = if next.is_connection_upkeep() { places.saturating_mul(2) } else { places };
        let mut reservation = lifecycle.reserve();
        let reserved = reservation.grow(next.size());
        // With no call of its own running, this connection has no bytes to wait for.
        let must_wait = calls.running >= places
            || self.outbox.is_full()
            || (reserved.is_err() && calls.running > 0);
        // A closed server refuses each at once.
        if must_wait && !lifecycle.is_closed() {
            return None;
        }
        let call = calls.queue.pop_front()?;
        if calls.queued_bytes >= limits.max_queued_bytes {
            self.changed.notify_waiters();
        }
        calls.queued_bytes -= queue_cost(&call.message);
        calls.running += 1;
        Some((call, reserved.map(|()| reservation)))
    }

    async fn answer(self: Arc<Self>, call: Call, reservation: Result<Reservation, ProtocolError>) {
        let Call { message, id, cancel, handshake, batch } = call;
        let place = Place(self.clone());
        let response = match reservation {
            Ok(reservation) => {
                let options = self.options(&message, handshake);
                let options = options.cancel(cancel).hold((reservation, place));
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
        calls.in_flight.remove(&id);
        match response {
            Some(response) => self.reply(response, batch.as_deref()),
            None => self.changed.notify_waiters(),
        }
        drop(batch);
    }

    fn options(self: &Arc<Self>, message: &Message, handshake: Option<Handshake>) -> HandleOptions {
        let mut options = HandleOptions::new().extensions(self.extensions.clone());
        if let Some(handshake) = handshake {
            options = options.handshake(handshake).peer(self.clone());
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

    fn reply(&self, response: Response, batch: Option<&Batch>) {
        match batch {
            Some(batch) => batch.responses.lock().push(response),
            None => self.outbox.push(response.into_bytes()),
        }
    }
}

fn queue_cost(message: &Message) -> usize {
    message.size() + OVERHEAD_BYTES
}

/// One of the `max_concurrent_calls`, held until the call's work has ended.
struct Place(Arc<Driver>);

impl Drop for Place {
    fn drop(&mut self) {
        let mut calls = self.0.calls.lock();
        calls.running -= 1;
        if !calls.queue.is_empty() {
            drop(calls);
            self.0.start_queued();
        }
    }
}

/// Gathers the responses to a batch, and sends them when its last member is done.
struct Batch {
    outbox: Arc<Outbox>,
    responses: Mutex<Vec<Response>>,
}

impl Drop for Batch {
    fn drop(&mut self) {
        if let Some(joined) = Response::batch(std::mem::take(self.responses.get_mut())) {
            self.outbox.push(joined.into_bytes());
        }
    }
}
