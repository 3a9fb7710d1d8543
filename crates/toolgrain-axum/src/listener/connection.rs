//! Serving one connection until it is idle, stalls, or is told to close.

use std::{
    convert::Infallible,
    net::SocketAddr,
    pin::{Pin, pin},
    sync::Arc,
    time::Duration,
};

use axum::{Router, body::Body, extract::ConnectInfo};
use futures_util::{StreamExt, TryFutureExt, future::BoxFuture, stream::FuturesUnordered};
use http::{Request, Response};
use hyper::{body::Incoming, service::service_fn};
use hyper_util::{
    rt::{TokioExecutor, TokioIo, TokioTimer},
    server::conn::auto,
};
use tokio::{net::TcpStream, time::sleep};
use tokio_io_timeout::TimeoutWriter;
use tokio_util::io::InspectReader;
use toolgrain_http::HttpHandler;
use tower::ServiceExt;

use super::{
    activity::Activity,
    gather::Gathering,
    limits::Limits,
    linger::{Lent, lend},
    stall::Watched,
};

/// The most that a request's head may take. Over HTTP/1.1, it is also the size of the read buffer.
const MAX_HEAD_BYTES: u32 = 128 << 10;
/// At shutdown, a new connection has this long to send the request that it was opened for.
const FIRST_REQUEST_PATIENCE: Duration = Duration::from_millis(500);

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
    pub(super) limits: Limits,
}

impl Connections {
    pub(super) fn new(app: App, limits: Limits) -> Arc<Self> {
        let mut http = auto::Builder::new(TokioExecutor::new());
        // hyper's own header timeout also runs while a connection is idle.
        http.http1().header_read_timeout(None).max_buf_size(MAX_HEAD_BYTES as usize);
        http.http2()
            .max_header_list_size(MAX_HEAD_BYTES)
            .timer(TokioTimer::new())
            .keep_alive_interval(limits.write_timeout)
            // A client that reads slowly finds the ping behind all that was sent before it.
            .keep_alive_timeout(limits.idle_timeout.max(limits.write_timeout));
        Arc::new(Self { app, http, limits })
    }

    pub(super) async fn serve(
        self: Arc<Self>,
        stream: TcpStream,
        peer: SocketAddr,
        activity: Arc<Activity>,
    ) {
        // These fail only on a connection that is gone already.
        _ = stream.set_nodelay(true);
        // Linux would take megabytes at once, and then hide a slow reader's progress for a minute.
        #[cfg(target_os = "linux")]
        let _ = socket2::SockRef::from(&stream).set_tcp_notsent_lowat(256 << 10);
        let (stream, lender) = lend(stream);
        if self.converse(stream, peer, &activity).await {
            lender.linger().await;
        }
    }

    /// Whether the connection ended with its responses written, and not by a timeout or a failure.
    async fn converse(
        &self,
        stream: Pin<Lent>,
        peer: SocketAddr,
        activity: &Arc<Activity>,
    ) -> bool {
        let Limits { header_timeout, idle_timeout, write_timeout, .. } = self.limits;
        let reader = activity.clone();
        let mut stream = TimeoutWriter::new(InspectReader::new(Gathering(stream), move |read| {
            reader.note_read(read)
        }));
        stream.set_timeout(Some(write_timeout));
        let service = service_fn(|mut request: Request<Incoming>| {
            let busy = activity.begin_request(request.version());
            request.extensions_mut().insert(ConnectInfo(peer));
            self.app.call(request).map_ok(|response| response.map(|body| Watched { body, busy }))
        });
        let stream = TokioIo::new(Box::pin(stream));
        let mut connection = pin!(self.http.serve_connection_with_upgrades(stream, service));

        let closing = async {
            activity.closing.cancelled().await;
            if !activity.has_begun() {
                sleep(FIRST_REQUEST_PATIENCE).await;
            }
        };
        let mut stalled = pin!(activity.stall_watch.stalled(write_timeout));
        let may_finish = async {
            tokio::select! {
                () = closing => activity.has_begun(),
                () = activity.timed_out(header_timeout, idle_timeout) => activity.has_begun(),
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
                // A request may be on its way. A client that then does not leave is not waited for.
                let overstayed = async {
                    sleep(header_timeout).await;
                    activity.timed_out(header_timeout, header_timeout).await;
                };
                tokio::select! {
                    ended = connection => ended,
                    () = stalled => return false,
                    () = overstayed => return true,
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
