//! Sending one stream's notices, for as long as its caller may have them.

use std::{
    collections::{BTreeMap, BTreeSet},
    future::pending,
    sync::Arc,
    time::{Duration, SystemTime},
};

use tokio::time::{Instant, sleep, sleep_until};

use super::{LiveResources, Offer, outgoing};
use crate::{
    auth::identity::Identity,
    call::{admission::Admission, peer::Peer, request::Request},
    protocol::{error::ProtocolError, json::Writer},
    registry::gate::Gates,
    relay::{
        preferences::{Preferences, RENEWAL_INTERVAL},
        signal::List,
        streams::{Opening, Stream, inbox::Task},
    },
    resource::follow::{self, Refused},
};

/// The client must then be authorized anew, which bounds the time that a revocation takes.
const MAX_AGE: Duration = Duration::from_secs(3600);
/// After a review that met a passing failure, of the store or of a read.
const RETRY_INTERVAL: Duration = Duration::from_secs(10);

pub(super) struct Sender {
    request: Request,
    peer: Arc<dyn Peer>,
    stream: Arc<Stream>,
    resources: LiveResources,
    gates: Gates,
    next_review: Instant,
}

/// What a stream is meant to follow.
struct Wanted {
    /// Each URI, and whether its notices went out until now.
    uris: Vec<(String, bool)>,
    /// False if the store could not be asked.
    is_current: bool,
}

impl Sender {
    pub(super) fn open(
        mut request: Request,
        offer: &Offer,
        lists: BTreeSet<List>,
        uris: &[String],
    ) -> Result<Self, ProtocolError> {
        let peer = request.peer.take().ok_or_else(|| {
            ProtocolError::invalid_request(
                "Notices need an event stream: the client must accept `text/event-stream`, and the \
                 server must not be `json_only`.",
            )
        })?;
        // A slice would keep the whole message alive.
        request.meta = request.meta.filter(|it| it.len() <= 2048).map(|it| it.to_vec().into());
        let opening = Opening {
            caller: request.caller.identity.clone(),
            is_server_protected: request.guard().is_some(),
            session: request.callers_session().map(|session| session.key()),
            lists,
            uris,
        };
        let stream = Arc::new(Stream::open(&request.settings().relay, opening)?);
        let (resources, next_review) = (offer.resources.clone(), Instant::now() + RENEWAL_INTERVAL);
        Ok(Self { request, peer, stream, resources, gates: offer.gates.clone(), next_review })
    }

    pub(super) fn request(&self) -> &Request {
        &self.request
    }

    /// Follows those of `uris` that the caller can read, and gives them.
    pub(super) async fn allow_or_drop(&mut self, uris: Vec<String>) -> Vec<String> {
        self.request.settings().relay.hear_others().await;
        let mut allowed = Vec::new();
        for uri in uris {
            if self.check(&uri).await.is_ok() {
                self.stream.allow(&uri, false);
                allowed.push(uri);
            } else {
                self.stream.unfollow(&uri);
            }
        }
        allowed
    }

    /// Takes over from the session's earlier stream, and makes up for what happened in between.
    pub(super) async fn resume_session(&mut self) {
        let Some(session) = self.request.callers_session() else { return };
        session.supersede_streams(self.stream.id);
        session.relay.hear_others().await;
        let may_have_missed = !session.session.is_new() || session.relay.lists_changed_lately();
        if may_have_missed && !session.session.is_connection() {
            self.stream.refresh_lists();
        }
        let wanted = self.load().await;
        // Before the reads, which can take longer than a proxy waits for a response.
        self.peer.begin_stream();
        self.verify(wanted).await;
    }

    /// Sends until the stream ends. `None` if its client has cancelled it.
    pub(super) async fn run(&mut self) -> Option<()> {
        let (peer, cancel) = (self.peer.clone(), self.request.cancel.clone());
        let (lifecycle, time_left) = (self.request.lifecycle().clone(), self.time_left());
        let cancelled = async {
            match &cancel {
                Some(cancel) => cancel.cancelled().await,
                None => pending().await,
            }
        };
        tokio::select! {
            biased;
            () = cancelled => None,
            () = lifecycle.closing() => Some(()),
            () = peer.input_ended() => Some(()),
            () = sleep(time_left) => Some(()),
            () = self.send_all() => Some(()),
        }
    }

    fn time_left(&self) -> Duration {
        let expiry = self.request.caller.identity.as_ref().and_then(Identity::expiry);
        let left =
            expiry.map(|expiry| expiry.duration_since(SystemTime::now()).unwrap_or_default());
        // Nothing could authorize a connection's caller anew.
        let most = if self.peer.is_two_way() { Duration::MAX } else { MAX_AGE };
        left.map_or(most, |left| left.min(most))
    }

    async fn send_all(&mut self) {
        loop {
            let notices = outgoing::notices(&self.stream, &self.request, &self.resources);
            let task = tokio::select! {
                biased;
                task = self.stream.next_task() => task,
                () = sleep_until(self.next_review) => Task::Review,
                () = self.peer.forward(notices) => Task::End,
            };
            match task {
                Task::End => return,
                Task::Review => Box::pin(self.review()).await,
            }
        }
    }

    pub(super) fn notify(&self, method: &str, write_params: impl FnOnce(&mut Writer)) {
        let subscription = outgoing::subscription_id(&self.request);
        self.peer.send(outgoing::notification(subscription, method, write_params));
    }

    /// Reads a session's subscriptions anew, and checks that the caller can still read each URI.
    async fn review(&mut self) {
        let wanted = self.load().await;
        self.verify(wanted).await;
    }

    async fn load(&self) -> Wanted {
        let known = self.stream.suspend();
        let Some(session) = self.request.callers_session() else {
            return Wanted { uris: known, is_current: true };
        };
        let known: BTreeMap<_, _> = known.into_iter().collect();
        let Ok(Preferences { uris, .. }) = session.renew(&known.keys().cloned().collect()).await
        else {
            return Wanted { uris: known.into_iter().collect(), is_current: false };
        };
        known.keys().filter(|uri| !uris.contains(*uri)).for_each(|uri| self.stream.unfollow(uri));
        uris.iter().for_each(|uri| self.stream.follow(uri));
        let with_past = |uri: String| {
            let was_allowed = known.get(&uri) == Some(&true);
            (uri, was_allowed)
        };
        Wanted { uris: uris.into_iter().map(with_past).collect(), is_current: true }
    }

    async fn verify(&mut self, wanted: Wanted) {
        let mut is_complete = wanted.is_current;
        for (uri, was_allowed) in wanted.uris {
            match self.check(&uri).await {
                Ok(()) => self.stream.allow(&uri, !was_allowed),
                Err(refused) => is_complete &= !refused.may_pass,
            }
        }
        self.next_review =
            Instant::now() + if is_complete { RENEWAL_INTERVAL } else { RETRY_INTERVAL };
    }

    async fn check(&self, uri: &str) -> Result<(), Refused> {
        let _turn = self.request.settings().relay.checks.acquire().await;
        let admission =
            Admission::for_own_work(self.request.lifecycle()).map_err(Refused::for_now)?;
        let resources = self.resources.read().clone();
        follow::check(&resources, &self.gates, &self.request, uri, &admission).await
    }
}
