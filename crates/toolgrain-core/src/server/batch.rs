//! Batches: splitting one into its messages, and gathering their responses into one.

use futures_util::{StreamExt, future::join_all, stream};

use super::{Server, dispatch::Accepted, options::SharedOptions};
use crate::{
    auth::scope::Caller,
    memory::Reservation,
    protocol::{
        error::ProtocolError,
        limits::Limits,
        message::{Message, MessageKind},
        response::Response,
        revision::Revision,
    },
};

/// How many members of a batch that `handle` gets run at once, so that a few cannot take every slot.
const MAX_RUNNING_MEMBERS: usize = 16;

/// The responses to a batch, so far. They count against `max_held_bytes` while they wait.
#[derive(Debug)]
pub struct Batch {
    responses: Vec<Response>,
    held: Reservation,
}

impl Batch {
    /// Gives a batch's messages, and the batch with the errors of those that cannot be read.
    ///
    /// `revision` is the one that the transport knows, and `held` is a new reservation.
    ///
    /// # Errors
    ///
    /// When the revision has no batches, or the batch is empty, too long or too large.
    pub fn split(
        message: &Message,
        revision: Option<Revision>,
        limits: &Limits,
        held: Reservation,
    ) -> Result<(Vec<Message>, Self), ProtocolError> {
        message.check_size(limits)?;
        let (mut messages, mut batch) = (Vec::new(), Self { responses: Vec::new(), held });
        for member in message.split_batch(revision, limits)? {
            match member {
                Ok(message) => messages.push(message),
                Err(error) => batch.add(error.into()),
            }
        }
        Ok((messages, batch))
    }

    /// Adds the response to one member.
    pub fn add(&mut self, response: Response) {
        self.held.add(response.size());
        self.responses.push(response);
    }

    /// The one reply. A batch with nothing to answer has none.
    pub fn take_reply(&mut self) -> Option<Response> {
        self.held.shrink(usize::MAX);
        Response::batch(std::mem::take(&mut self.responses))
    }
}

impl Server {
    pub(super) async fn handle_batch(
        &self,
        message: Message,
        caller: Result<Caller, ProtocolError>,
        mut options: Box<SharedOptions>,
    ) -> Option<Response> {
        let split = caller.clone().and_then(|_| {
            let split = Batch::split(
                &message,
                options.revision,
                self.limits(),
                self.lifecycle().reserve(),
            )?;
            if options.memory.is_none() {
                options.memory = Some(self.reserve(&message)?);
            }
            Ok(split)
        });
        drop(message);
        let (members, mut batch) = match split {
            Ok(split) => split,
            Err(error) => return Some(Response::refusal(None, error)),
        };
        options.is_in_batch = true;
        let (members, others): (Vec<_>, Vec<_>) =
            members.into_iter().partition(|member| member.kind() == MessageKind::Request);
        for other in others {
            batch.responses.extend(self.route(other, &caller, &options).await);
        }
        let gated: Vec<_> =
            members.iter().map(|it| self.pass_gates(it, caller.clone(), &options)).collect();
        let callers = join_all(gated).await;
        let accept = |(member, caller)| self.accept(member, caller, options.clone());
        let mut accepted: Vec<_> = members.into_iter().zip(callers).filter_map(accept).collect();
        // HTTP has one status for the batch, and a client that steps up sends all of it again.
        let refused = accepted.iter().position(Accepted::is_unauthorized);
        if let Some(refused) = refused {
            return accepted.swap_remove(refused).finish().await;
        }

        let members = accepted.into_iter().enumerate();
        let runs: Vec<_> =
            members.map(|(at, member)| async move { Some((at, member.finish().await?)) }).collect();
        let mut runs = stream::iter(runs).buffer_unordered(MAX_RUNNING_MEMBERS);
        let mut finished = Vec::new();
        while let Some(run) = runs.next().await {
            finished.extend(run.inspect(|(_, response)| batch.held.add(response.size())));
        }
        // In the order of the requests, whichever finished first.
        finished.sort_unstable_by_key(|(at, _)| *at);
        batch.responses.extend(finished.into_iter().map(|(_, response)| response));
        batch.take_reply()
    }
}
