//! The requests of one connection: which are taken, how many run at once, and their replies.

use std::{
    panic::AssertUnwindSafe,
    sync::Arc,
    time::{Duration, Instant},
};

use futures_util::{FutureExt, future::poll_immediate};
use tokio::{runtime::RuntimeFlavor, task::coop};
use tokio_util::sync::CancellationToken;
use toolgrain_core::{
    AuthError, BoxError, ErrorCode, HandleOptions, Message, ProtocolError, RequestId, Response,
    adapter::{Batch, Handshake, MessageKind, Reservation, Session, catch, caught},
};

use super::{
    batch::OpenBatch,
    driver::Driver,
    queue::{Call, KeptHandshake, Queue},
    slots::ConnectionSlot,
};

/// On one thread, calls that never wait make way this often for their replies and for more input.
const MAX_TURN: Duration = Duration::from_millis(1);

#[derive(Default)]
pub(super) struct Calls {
    pub(super) queue: Queue,
    /// Also counts cancelled calls in their grace period.
    pub(super) running: usize,
    /// The calls that have their answers, and wait to run again. They go before the queue.
    pub(super) resuming: usize,
    /// Whether the reader goes on though the queue is full, since no call was leaving it.
    pub(super) is_overflowing: bool,
    pub(super) handshake: Option<Arc<KeptHandshake>>,
    /// Nothing runs for a transport that then fails to start.
    pub(super) is_started: bool,
    /// Whether a task is in [`Driver::start_in_turn`].
    has_starter: bool,
}

impl Driver {
    pub(super) fn receive(self: &Arc<Self>, message: Message) {
        if message.kind() == MessageKind::Batch {
            self.receive_batch(&message);
        } else {
            let notification = self.receive_one(&mut self.calls.lock(), message, None);
            notification.into_iter().for_each(|it| self.observe(it));
        }
        self.start_queued();
    }

    fn receive_batch(&self, message: &Message) {
        let revision = self.calls.lock().handshake.as_ref().map(|it| it.handshake.revision());
        let (limits, held) = (self.endpoint().limits(), self.endpoint().lifecycle().reserve());
        let (members, batch) = match Batch::split(message, revision, limits, held) {
            Ok(split) => split,
            Err(error) => return self.reply(Response::refusal(None, error), None),
        };
        // Locked until `batch` is dropped, so that the connection never looks idle without its reply.
        let mut calls = self.calls.lock();
        let batch = Arc::new(OpenBatch::new(batch, self.outbox.clone(), self.reserve(message)));
        let receive = |member| self.receive_one(&mut calls, member, Some(&batch));
        let notifications: Vec<_> = members.into_iter().filter_map(receive).collect();
        drop((batch, calls));
        notifications.into_iter().for_each(|it| self.observe(it));
    }

    /// Gives a notification back.
    fn receive_one(
        &self,
        calls: &mut Calls,
        message: Message,
        batch: Option<&Arc<OpenBatch>>,
    ) -> Option<Message> {
        match (message.kind(), message.id().cloned()) {
            (MessageKind::Request, Some(id)) => match self.admit(calls, &message, &id, batch) {
                Ok(()) => {
                    let (cancel, handshake) = (CancellationToken::new(), calls.handshake.clone());
                    let held = match batch {
                        Some(_) => Some(self.endpoint().lifecycle().reserve()),
                        None => self.reserve(&message).ok(),
                    };
                    let batch = batch.cloned();
                    calls.queue.push(Box::new(Call {
                        message,
                        id,
                        cancel,
                        handshake,
                        batch,
                        held,
                    }));
                }
                Err(error) => self.reply(Response::refusal(Some(&id), error), batch),
            },
            (MessageKind::Response, _) => self.questions.answer(message),
            _ => {
                if let Some(id) = message.cancels() {
                    calls.queue.cancel(&id);
                    self.changed.notify_waiters();
                }
                return Some(message);
            }
        }
        None
    }

    /// Shows the server a notification that has been acted on, so that it gets its span. With no
    /// session to route it in, that waits for nothing.
    fn observe(&self, notification: Message) {
        let mut options = self.options_of_any_message();
        if let Some(kept) = &self.calls.lock().handshake {
            options = options.revision(kept.handshake.revision());
        }
        let _runtime = self.runtime.enter();
        _ = catch(|| self.endpoint().handle(notification, options).now_or_never());
    }

    /// Checks that a request may join the queue, and keeps its handshake if it makes one.
    fn admit(
        &self,
        calls: &mut Calls,
        message: &Message,
        id: &RequestId,
        batch: Option<&Arc<OpenBatch>>,
    ) -> Result<(), ProtocolError> {
        message.check_size(self.endpoint().limits())?;
        if let Some(Err(error)) = batch.map(|batch| &batch.held) {
            return Err(error.clone());
        }
        if calls.queue.has(id) {
            let text = "A request with this id is in flight on this connection.";
            return Err(ProtocolError::new(ErrorCode::INVALID_REQUEST, text));
        }
        if calls.is_overflowing {
            self.check_room_in(&calls.queue, message)?;
        }
        if let Some(handshake) = Handshake::of(message) {
            // One comes with the connection; any more could pile up behind slow calls.
            let held = match calls.handshake {
                Some(_) => self.reserve(message)?,
                None => self.endpoint().lifecycle().reserve(),
            };
            let session = calls.handshake.as_ref().map(|earlier| earlier.session.clone());
            let session = session.unwrap_or_else(|| Session::of_connection(&handshake));
            calls.handshake = Some(Arc::new(KeptHandshake { handshake, session, _held: held }));
            self.changed.notify_waiters();
        }
        Ok(())
    }

    fn check_room_in(&self, queue: &Queue, message: &Message) -> Result<(), ProtocolError> {
        let limit = self.endpoint().limits().max_queued_bytes;
        // Upkeep passes the queue, so it piles up only behind other upkeep.
        let passes = message.is_connection_upkeep()
            && queue.peek().is_none_or(|first| !first.message.is_connection_upkeep());
        if passes || queue.has_room(limit) {
            return Ok(());
        }
        let full = match queue.waits_for_memory() {
            true => "server holds its `max_held_bytes`".to_owned(),
            false => format!("connection's queue holds its `max_queued_bytes`, {limit}"),
        };
        let text =
            format!("The {full}, and no call is ending. The request did not run; try again.");
        Err(ProtocolError::new(ErrorCode::UNAVAILABLE, text))
    }

    fn reserve(&self, message: &Message) -> Result<Reservation, ProtocolError> {
        let mut reservation = self.endpoint().lifecycle().reserve();
        reservation.grow_for(message).map(|()| reservation)
    }

    /// Starts as many of the queued calls as the limits allow.
    pub(super) fn start_queued(self: &Arc<Self>) {
        if self.runtime.runtime_flavor() != RuntimeFlavor::CurrentThread {
            // Each in a task of its own, so that a handler which blocks holds up no other.
            let next = || self.next_to_start(&mut self.calls.lock());
            while let Some((call, reservation)) = next() {
                self.runtime.spawn(self.clone().answer(call, reservation));
            }
            return;
        }
        let mut calls = self.calls.lock();
        if calls.queue.peek().is_some() && !std::mem::replace(&mut calls.has_starter, true) {
            drop(calls);
            self.runtime.spawn(self.clone().start_in_turn());
        }
    }

    /// On one thread, calls take turns anyway, so only one that has to wait gets a task.
    async fn start_in_turn(self: Arc<Self>) {
        let next = || {
            let mut calls = self.calls.lock();
            let next = self.next_to_start(&mut calls);
            calls.has_starter = next.is_some();
            next
        };
        // A large reply goes out before the next is made, which can then reuse its memory.
        let awaits_writer =
            || self.outbox.awaits_writer() && !self.endpoint().lifecycle().is_closed();
        let mut turn_began = Instant::now();
        while let Some((call, reservation)) = next() {
            let mut answer = Box::pin(self.clone().answer(call, reservation));
            // A panic ends only its call, as it would in a task.
            let first_poll = AssertUnwindSafe(&mut answer).catch_unwind();
            if poll_immediate(first_poll).await.is_none() {
                self.runtime.spawn(answer);
            }
            let mut is_turn_over = turn_began.elapsed() > MAX_TURN || !coop::has_budget_remaining();
            while std::mem::take(&mut is_turn_over) || awaits_writer() {
                tokio::task::yield_now().await;
                turn_began = Instant::now();
            }
        }
    }

    fn next_to_start(
        &self,
        calls: &mut Calls,
    ) -> Option<(Box<Call>, Result<Reservation, ProtocolError>)> {
        let Call { message, held, .. } = calls.queue.peek().filter(|_| calls.is_started)?;
        let limits = self.endpoint().limits();
        // A closed server refuses each at once.
        let may_wait = !self.endpoint().lifecycle().is_closed();
        let is_busy = match message.is_connection_upkeep() {
            true => calls.running >= limits.max_concurrent_calls.saturating_mul(2),
            false => calls.running + calls.resuming >= limits.max_concurrent_calls,
        };
        if may_wait && (is_busy || self.outbox.is_full()) {
            return None;
        }
        let late = held.is_none().then(|| self.reserve(message));
        // With no call of its own running, this connection has no bytes to wait for.
        if may_wait && late.as_ref().is_some_and(Result::is_err) && calls.running > 0 {
            return None;
        }
        if !calls.queue.has_room(limits.max_queued_bytes) {
            self.changed.notify_waiters();
        }
        calls.running += 1;
        let mut call = calls.queue.pop()?;
        let reservation = call.held.take().map(Ok).or(late)?;
        Some((call, reservation))
    }

    async fn answer(
        self: Arc<Self>,
        call: Box<Call>,
        reservation: Result<Reservation, ProtocolError>,
    ) {
        let Call { message, id, cancel, handshake, batch, .. } = *call;
        let slot = ConnectionSlot(self.clone());
        if self.outbox.is_full() {
            Box::pin(self.give_way_to_writer(&cancel)).await;
        }
        let handled = caught(async {
            let options = reservation
                .and_then(|held| Ok(self.options(handshake.as_deref())?.reservation(held)));
            Ok(match options {
                Ok(options) => {
                    let options = options.cancel(cancel).hold((handshake, slot));
                    self.endpoint().handle(message, options).await
                }
                Err(error) => Some(Response::refusal(Some(&id), error)),
            })
        });
        let response = handled.await.unwrap_or_else(|panic: BoxError| {
            self.endpoint().report(panic);
            let error = ProtocolError::new(ErrorCode::INTERNAL_ERROR, "The server failed.");
            Some(Response::refusal(Some(&id), error))
        });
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

    /// Lets the replies of calls that started together go out, before this one adds to them.
    async fn give_way_to_writer(&self, cancel: &CancellationToken) {
        tokio::select! {
            () = self.until(|driver| !driver.outbox.is_full()) => {}
            () = self.endpoint().lifecycle().closing() => {}
            () = cancel.cancelled() => {}
        }
    }

    pub(super) fn options(
        self: &Arc<Self>,
        handshake: Option<&KeptHandshake>,
    ) -> Result<HandleOptions, AuthError> {
        let mut options =
            self.options_of_any_message().extensions(self.extensions.clone()).peer(self.clone());
        if let Some(kept) = handshake {
            options = options.handshake(kept.handshake.clone()).session(kept.session.clone());
        }
        // For each call anew, since an identity can expire.
        if let Some(identity) = &self.identity {
            options = options.auth(self.endpoint().authorize_as(identity.clone())?);
        }
        Ok(options)
    }

    fn options_of_any_message(&self) -> HandleOptions {
        match self.network {
            Some(network) => HandleOptions::new().network(network),
            None => HandleOptions::new(),
        }
    }

    fn reply(&self, response: Response, batch: Option<&Arc<OpenBatch>>) {
        match batch {
            Some(batch) => batch.gather(response),
            None => self.outbox.push(response.into_bytes()),
        }
    }
}
