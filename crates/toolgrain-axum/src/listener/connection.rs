//! Accepting connections, and serving each until it is idle, stalls, or the server closes.

use std::{
    convert::Infallible,
    future::pending,
    io::{self, ErrorKind},
    net::SocketAddr,
    pin::{Pin, pin},
    sync::{
        Arc, OnceLock,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use axum::{Router, body::Body, extract::ConnectInfo, serve::Listener};
use futures_util::{StreamExt, TryFutureExt, future::BoxFuture, stream::FuturesUnordered};
use http::{Request, Response, Version};
use hyper::{body::Incoming, service::service_fn};
use hyper_util::{
    rt::{TokioExecutor, TokioIo, TokioTimer},
    server::conn::auto,
};
use tokio::{
    net::{TcpListener, TcpStream},
    task::JoinSet,
    time::sleep,
};
use tokio_io_timeout::TimeoutWriter;
use tokio_util::sync::CancellationToken;
use toolgrain_core::{BoxError, Lifecycle};
use toolgrain_http::HttpHandler;
use tower::ServiceExt;

use super::{
    linger::{Lent, lend},
    outbox::Outbox,
};

/// Also the most that a request's head may take.
const READ_BUFFER_BYTES: usize = 128 << 10;
/// At shutdown, a new connection has this long to send the request that it was opened for.
const FIRST_REQUEST_PATIENCE: Duration = Duration::from_millis(500);
/// hyper adds a timeout to the present time, which `Duration::MAX` would overflow.
const LONGEST_TIMEOUT: Duration = Duration::from_secs(365 * 24 * 3600);
/// More than the system queues for a port, so that only a flood is cut short at shutdown.
const MAX_BACKLOG: usize = 4096;

#[derive(Clone, Copy)]
pub(super) struct Limits {
    pub(super) header_timeout: Duration,
    pub(super) write_timeout: Duration,
    pub(super) max_connections: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            header_timeout: Duration::from_secs(10),
            write_timeout: Duration::from_secs(30),
            max_connections: 10_000,
        }
    }
}

impl Limits {
    pub(super) fn checked(self) -> Result<Self, BoxError> {
        let zeros = [
            ("header_timeout", self.header_timeout.is_zero()),
            ("write_timeout", self.write_timeout.is_zero()),
            ("max_connections", self.max_connections == 0),
        ];
        if let Some((name, _)) = zeros.iter().find(|(_, is_zero)| *is_zero) {
            return Err(format!("`{name}` must be more than zero").into());
        }
        Ok(Self {
            header_timeout: self.header_timeout.min(LONGEST_TIMEOUT),
            write_timeout: self.write_timeout.min(LONGEST_TIMEOUT),
            ..self
        })
    }
}

pub(super) enum App {
    Handler(HttpHandler),
    Router(Router),
}

impl App {
    fn call(
        &self,
        request: Request<Incoming>,
    ) -> BoxFuture<'static, Result<Response<Body>, Infallible>> {
        match self {
            Self::Handler(mcp) => {
                let mcp = mcp.clone();
                Box::pin(async move { Ok(mcp.handle(request).await.map(Body::new)) })
            }
            Self::Router(router) => Box::pin(router.clone().oneshot(request)),
        }
    }
}

pub(super) struct Connections {
    app: App,
    http: auto::Builder<TokioExecutor>,
    limits: Limits,
    lifecycle: Lifecycle,
}

impl Connections {
    pub(super) fn new(app: App, limits: Limits, lifecycle: Lifecycle) -> Arc<Self> {
        let mut http = auto::Builder::new(TokioExecutor::new());
        http.http1()
            .timer(TokioTimer::new())
            .header_read_timeout(limits.header_timeout)
            .max_buf_size(READ_BUFFER_BYTES);
        http.http2()
            .timer(TokioTimer::new())
            .keep_alive_interval(limits.write_timeout)
            .keep_alive_timeout(limits.write_timeout);
        Arc::new(Self { app, http, limits, lifecycle })
    }

    /// Returns when the server has closed and so has each connection. Dropping it drops them.
    pub(super) async fn serve(self: Arc<Self>, mut socket: TcpListener) {
        let mut open = JoinSet::new();
        let closing = CancellationToken::new();
        loop {
            tokio::select! {
                biased;
                () = self.lifecycle.closing() => break,
                Some(_) = open.join_next() => {}
                // axum's `accept` logs an error, such as too many open files, and tries again.
                (stream, peer) = Listener::accept(&mut socket), if open.len() < self.limits.max_connections => {
                    // A token of its own, so that connections share no lock.
                    open.spawn(self.clone().serve_one(stream, peer, closing.child_token()));
                }
            }
        }
        for (stream, peer) in close_port(socket) {
            open.spawn(self.clone().serve_one(stream, peer, closing.child_token()));
        }
        closing.cancel();
        while open.join_next().await.is_some() {}
    }

    async fn serve_one(
        self: Arc<Self>,
        stream: TcpStream,
        peer: SocketAddr,
        closing: CancellationToken,
    ) {
        // It fails only on a connection that is gone already.
        _ = stream.set_nodelay(true);
        let (stream, lender) = lend(stream);
        if self.converse(stream, peer, closing).await {
            lender.linger().await;
        }
    }

    /// Whether the connection ended with its responses written, and not by a timeout or a failure.
    async fn converse(
        &self,
        stream: Pin<Lent>,
        peer: SocketAddr,
        closing: CancellationToken,
    ) -> bool {
        let mut stream = TimeoutWriter::new(stream);
        stream.set_timeout(Some(self.limits.write_timeout));
        let (activity, outbox) = (Activity::default(), Arc::new(Outbox::default()));
        let service = service_fn(|mut request: Request<Incoming>| {
            activity.note(request.version());
            request.extensions_mut().insert(ConnectInfo(peer));
            let outbox = outbox.clone();
            self.app.call(request).map_ok(|response| response.map(|body| outbox.watch(body)))
        });
        let stream = TokioIo::new(Box::pin(stream));
        let mut connection = pin!(self.http.serve_connection_with_upgrades(stream, service));

        let closing = async {
            closing.cancelled().await;
            if !activity.has_begun() {
                sleep(FIRST_REQUEST_PATIENCE).await;
            }
        };
        let mut stalled = pin!(outbox.stalled(self.limits.write_timeout));
        let may_finish = async {
            tokio::select! {
                () = closing => activity.has_begun(),
                () = activity.idle(self.limits.header_timeout) => activity.has_begun(),
                () = &mut stalled => false,
            }
        };
        let ended = tokio::select! {
            biased;
            ended = &mut connection => Ok(ended),
            may_finish = only_when_woken(may_finish) => Err(may_finish),
        };
        let ended = match ended {
            Ok(ended) => ended,
            Err(false) => return false,
            Err(true) => {
                connection.as_mut().graceful_shutdown();
                tokio::select! {
                    ended = connection => ended,
                    () = stalled => return false,
                }
            }
        };
        // An error is the client's doing, and is not reported. hyper answers a head that is bad.
        ended.err().is_none_or(|error| error.downcast_ref().is_some_and(hyper::Error::is_parse))
    }
}

/// Spares `future` a poll for each request, when it shares a task with the connection.
async fn only_when_woken<T>(future: impl Future<Output = T>) -> T {
    FuturesUnordered::from_iter([future]).select_next_some().await
}

/// Closes the port, and gives the connections that were waiting to be accepted. Closing alone would
/// reset them, and a proxy cannot tell from a reset that its request did not run.
fn close_port(socket: TcpListener) -> Vec<(TcpStream, SocketAddr)> {
    // tokio's `accept` knows only of connections that its event loop has heard of.
    let Ok(socket) = socket.into_std() else { return Vec::new() };
    let accept = || {
        let (stream, peer) = socket.accept()?;
        stream.set_nonblocking(true)?;
        io::Result::Ok((TcpStream::from_std(stream)?, peer))
    };
    // Some systems give an error for a client that has left, and others wait behind it.
    let attempts = std::iter::repeat_with(accept).take(MAX_BACKLOG);
    let is_last = |error: &io::Error| error.kind() == ErrorKind::WouldBlock;
    attempts.take_while(|attempt| !attempt.as_ref().is_err_and(is_last)).flatten().collect()
}

/// hyper's header timeout covers only a connection that is known to be HTTP/1.
#[derive(Default)]
struct Activity {
    version: OnceLock<Version>,
    has_new_request: AtomicBool,
}

impl Activity {
    fn note(&self, version: Version) {
        self.version.get_or_init(|| version);
        self.has_new_request.store(true, Ordering::Relaxed);
    }

    fn has_begun(&self) -> bool {
        self.version.get().is_some()
    }

    /// Returns after a whole `period` in which no request began, except on HTTP/1.
    async fn idle(&self, period: Duration) {
        loop {
            sleep(period).await;
            if self.version.get().is_some_and(|version| *version < Version::HTTP_2) {
                return pending().await;
            }
            if !self.has_new_request.swap(false, Ordering::Relaxed) {
                return;
            }
        }
    }
}
