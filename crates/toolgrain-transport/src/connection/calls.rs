//! The requests of one connection: which are taken, and their replies.

use std::sync::Arc;

use futures_util::FutureExt;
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
    /// Whether a task, the starter, is taking calls from the queue.
    pub(super) has_starter: bool,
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

    pub(super) fn reserve(&self, message: &Message) -> Result<Reservation, ProtocolError> {
        let mut reservation = self.endpoint().lifecycle().reserve();
        reservation.grow_for(message).map(|()| reservation)
    }

    pub(super) async fn answer(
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
