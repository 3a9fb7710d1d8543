//! A batch that arrives at `handle` whole.

use futures_util::{StreamExt, stream};

use super::{dispatch::Accepted, options::SharedOptions};
use crate::{Message, ProtocolError, Response, Server, auth::scope::Caller};

/// How many members run at once, so that a few batches cannot take every slot.
const MAX_RUNNING_MEMBERS: usize = 16;

impl Server {
    pub(super) async fn handle_batch(
        &self,
        batch: Message,
        caller: Result<Caller, ProtocolError>,
        mut options: SharedOptions,
    ) -> Option<Response> {
        let split = caller.clone().and_then(|_| {
            batch.check_size(self.limits())?;
            if options.memory.is_none() {
                options.memory = Some(self.reserve(&batch)?);
            }
            batch.split_batch(options.revision, self.limits())
        });
        let messages = match split {
            Ok(messages) => messages,
            Err(error) => return Some(Response::refusal(None, error)),
        };
        drop(batch);
        options.is_in_batch = true;
        let mut responses = Vec::new();
        let mut accepted = Vec::new();
        for message in messages {
            match message {
                Ok(message) => {
                    accepted.extend(self.accept(message, caller.clone(), options.clone()));
                }
                Err(error) => responses.push(error.into()),
            }
        }
        // HTTP has one status for the batch, and a client that steps up sends all of it again.
        if let Some(refused) = accepted.iter().position(Accepted::is_unauthorized) {
            return accepted.swap_remove(refused).finish().await;
        }
        responses.extend(finish_all(accepted).await);
        Response::batch(responses)
    }
}

/// Gives the responses in the order of the requests, whichever finishes first.
async fn finish_all(accepted: Vec<Accepted>) -> impl Iterator<Item = Response> {
    let members = accepted.into_iter().enumerate();
    let runs: Vec<_> =
        members.map(|(at, member)| async move { (at, member.finish().await) }).collect();
    let mut finished: Vec<_> =
        stream::iter(runs).buffer_unordered(MAX_RUNNING_MEMBERS).collect().await;
    finished.sort_unstable_by_key(|(at, _)| *at);
    finished.into_iter().filter_map(|(_, response)| response)
}
