//! Finding out what a stream follows, and which of that its caller can read.

use std::{sync::Arc, time::Duration};

use futures_util::{
    StreamExt, TryStreamExt,
    future::join,
    stream::{self, FuturesUnordered},
};
use tokio::{
    sync::{Notify, Semaphore},
    time::{sleep, timeout},
};

use super::LiveResources;
use crate::{
    call::{admission::Admission, request::Request},
    memory::MAX_WAIT,
    protocol::error::{ErrorCode, ProtocolError},
    registry::gate::Gates,
    relay::streams::Stream,
    resource::follow::{self, Refused},
};

/// The least time between two reads of a URI that was refused, or of a store that failed.
const RETRY_INTERVAL: Duration = Duration::from_secs(10);
/// More than one, so that a slow read does not hold back the stream's other resources.
const READS_AT_ONCE: usize = 4;

pub(super) struct Access {
    pub(super) request: Request,
    pub(super) stream: Arc<Stream>,
    pub(super) resources: LiveResources,
    pub(super) gates: Gates,
}

impl Access {
    /// Follows those of `uris` that the caller can read, and gives them.
    pub(super) async fn allow_or_drop(
        &self,
        uris: Vec<String>,
    ) -> Result<Vec<String>, ProtocolError> {
        self.request.settings().relay.hear_others().await;
        let decide = |(at, uri): (usize, String)| async move {
            if self.read(&uri).await?.is_err() {
                self.stream.unfollow(&uri);
                return Ok::<_, ProtocolError>(None);
            }
            self.stream.allow(&uri);
            Ok(Some((at, uri)))
        };
        let reads = stream::iter(uris.into_iter().enumerate()).map(decide);
        let mut allowed: Vec<_> = reads.buffer_unordered(READS_AT_ONCE).try_collect().await?;
        allowed.sort_unstable();
        Ok(allowed.into_iter().flatten().map(|(_, uri)| uri).collect())
    }

    /// Follows what the session has subscribed to. False if the store could not be asked.
    pub(super) async fn load(&self) -> bool {
        let Some(session) = self.request.callers_session() else { return true };
        // A subscription that begins or ends meanwhile makes what was read out of date.
        loop {
            let (known, edits) = self.stream.following();
            let Ok(preferences) = session.renew(&known).await else { return false };
            if self.stream.follow_only(&preferences.uris, edits) {
                return true;
            }
        }
    }

    /// Checks what is held back, until all of it is allowed. It loads again unless it `is_loaded`.
    pub(super) async fn verify(&self, mut is_loaded: bool) {
        let turns = Semaphore::new(READS_AT_ONCE);
        let load_later = async {
            while !is_loaded {
                sleep(RETRY_INTERVAL).await;
                is_loaded = self.load().await;
            }
            self.check_held_back(&turns).await;
        };
        join(self.check_held_back(&turns), load_later).await;
    }

    async fn check_held_back(&self, turns: &Semaphore) {
        let mut checks = FuturesUnordered::new();
        for (uri, updated) in self.stream.take_unchecked() {
            checks.push(self.allow_when_readable(uri, updated, turns));
        }
        while checks.next().await.is_some() {}
    }

    async fn allow_when_readable(&self, uri: Arc<str>, updated: Arc<Notify>, turns: &Semaphore) {
        while self.stream.is_held_back(&uri) {
            let turn = turns.acquire().await;
            // Boxed, since most of a stream's URIs only wait.
            let may_pass = match Box::pin(self.read(&uri)).await {
                Ok(Ok(())) => return self.stream.allow(&uri),
                Ok(Err(refused)) => refused.may_pass,
                Err(_) => true,
            };
            drop(turn);
            self.stream.owe(&uri);
            sleep(RETRY_INTERVAL).await;
            // A resource that was deleted may be made again.
            if !may_pass {
                updated.notified().await;
            }
        }
    }

    /// Gives the read's verdict, or an error if the server had no turn for it.
    async fn read(&self, uri: &str) -> Result<Result<(), Refused>, ProtocolError> {
        let checks = &self.request.settings().relay.checks;
        let _turn = timeout(MAX_WAIT, checks.acquire()).await.map_err(|_| {
            let text = "The reads that check subscriptions take a quarter of the server's \
                        `max_running_calls`. Try again later.";
            ProtocolError::new(ErrorCode::UNAVAILABLE, text)
        })?;
        let admission = Admission::for_own_work(self.request.lifecycle())?;
        let resources = self.resources.read().clone();
        Ok(follow::check(&resources, &self.gates, &self.request, uri, &admission).await)
    }
}
