//! The server under test, and what its tools tell the test.

use std::{
    sync::{
        Arc, LazyLock,
        atomic::{AtomicUsize, Ordering},
    },
    time::UNIX_EPOCH,
};

use schemars::JsonSchema;
use serde::Deserialize;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;
use toolgrain_core::{
    Args, Auth, Context, Identity, Progress, Server, ServerBuilder, State, TokenVerifier, Tool,
    VerifyError, verifier_fn,
};
use toolgrain_tests::{direct::Reports, log::LogText};
use tracing::Level;
use tracing_subscriber::{filter::Targets, prelude::*};

use super::in_time;

/// Neither is ever contacted.
pub(crate) const RESOURCE: &str = "https://mcp.example.com/api/mcp";
pub(crate) const ISSUER: &str = "https://id.example.com/realm/";

#[derive(Clone)]
pub(crate) struct Probe {
    runs: Arc<AtomicUsize>,
    started: Arc<Semaphore>,
    cancelled: Arc<Semaphore>,
    released: CancellationToken,
    pub(crate) reports: Reports,
}

#[derive(Deserialize, JsonSchema)]
struct Echo {
    #[serde(default)]
    text: String,
    times: Option<usize>,
}

impl Probe {
    pub(crate) fn new() -> Self {
        LazyLock::force(&LOG);
        Self {
            runs: Arc::default(),
            started: Arc::new(Semaphore::new(0)),
            cancelled: Arc::new(Semaphore::new(0)),
            released: CancellationToken::new(),
            reports: Reports::default(),
        }
    }

    pub(crate) fn builder(&self) -> ServerBuilder {
        Server::builder("fixture", "1.0.0")
            .state(self.clone())
            .on_error(self.reports.sink())
            .tool(Tool::new("echo", echo))
            .tool(Tool::new("wait", wait))
    }

    pub(crate) fn server(&self) -> Server {
        self.builder().build().unwrap()
    }

    pub(crate) fn protected(&self, auth: Auth) -> ServerBuilder {
        self.builder()
            .auth(auth)
            .tool(Tool::new("whoami", whoami))
            .tool(Tool::new("delete", whoami).required_scopes(["write"]))
            .tool(Tool::new("audit", whoami).visible_if(|caller| caller.has_scope("admin")))
    }

    /// How many tools ran since this was last asked.
    pub(crate) fn take_runs(&self) -> usize {
        self.runs.swap(0, Ordering::SeqCst)
    }

    /// Waits until one more call of `wait` has begun.
    pub(crate) async fn started(&self) {
        in_time(self.started.acquire()).await.unwrap().forget();
    }

    /// Waits until one more call of `wait` has seen its cancellation.
    pub(crate) async fn cancelled(&self) {
        in_time(self.cancelled.acquire()).await.unwrap().forget();
    }

    /// Lets every call of `wait` return.
    pub(crate) fn release(&self) {
        self.released.cancel();
    }
}

async fn echo(State(probe): State<Probe>, Args(input): Args<Echo>) -> String {
    probe.runs.fetch_add(1, Ordering::SeqCst);
    input.text.repeat(input.times.unwrap_or(1))
}

async fn wait(State(probe): State<Probe>, context: Context) -> &'static str {
    context.progress(Progress::new(1.0));
    probe.started.add_permits(1);
    tokio::select! {
        () = probe.released.cancelled() => context.progress(Progress::new(2.0)),
        () = context.cancelled() => probe.cancelled.add_permits(1),
    }
    "done"
}

async fn whoami(State(probe): State<Probe>, caller: Identity) -> String {
    probe.runs.fetch_add(1, Ordering::SeqCst);
    tokio::task::yield_now().await;
    caller.subject().to_owned()
}

/// A good token is a subject and its scopes, joined by `+`.
pub(crate) fn verifier() -> impl TokenVerifier {
    verifier_fn(|token: String| async move {
        tokio::task::yield_now().await;
        let Some((subject, scopes)) = token.split_once('+') else {
            return Err(VerifyError::Invalid("it is unknown"));
        };
        let identity = Identity::new(subject).with_scopes(scopes.split('+'));
        match subject {
            "expired" => Ok(identity.with_expiry(UNIX_EPOCH)),
            "banned" => Err(VerifyError::Denied),
            "unlucky" => Err(VerifyError::Unavailable(format!("no answer about {token}").into())),
            "garbled" => Err(VerifyError::Invalid("a\", scope=\"all\\\r\nSet-Cookie: é\0")),
            "panic" => panic!("the verifier broke"),
            _ => Ok(identity),
        }
    })
}

pub(crate) fn auth(resource: &str) -> Auth {
    Auth::new(resource, verifier()).authorization_servers([ISSUER]).required_scopes(["read"])
}

// One subscriber for all tests: tracing caches across threads whether an event is wanted.
static LOG: LazyLock<LogText> = LazyLock::new(|| {
    let log = LogText::default();
    let lines = tracing_subscriber::fmt::layer().with_writer(log.clone());
    let ours = Targets::new().with_target("toolgrain", Level::TRACE);
    tracing_subscriber::registry().with(lines).with(ours).init();
    log
});

/// All that Toolgrain has logged, in any test.
pub(crate) fn log() -> String {
    LOG.read()
}
