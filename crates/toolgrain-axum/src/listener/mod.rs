//! The managed listener: a server's own HTTP port, with safe timeouts and graceful shutdown.

mod accept;
mod activity;
mod connection;
mod gather;
mod limits;
mod linger;
mod stall;

use std::{fmt, io, net::SocketAddr, sync::Arc, time::Duration};

use axum::Router;
use tokio::net::{TcpListener, ToSocketAddrs};
use tokio_util::task::AbortOnDropHandle;
use toolgrain_core::BoxError;
use toolgrain_http::{HttpHandler, HttpHandlerBuilder};
use toolgrain_transport::{
    Endpoint, RequestCallbacks, RequestTransport, StopSignals, TransportError, TransportHandle,
    listen,
};

use connection::{App, Connections};
use limits::Limits;

/// Serves at `/mcp` on `address` until SIGINT or SIGTERM, and then shuts down gracefully.
///
/// It answers only for loopback host names. To allow others, use [`HttpListener`].
///
/// # Errors
///
/// When the address cannot be bound, or the server is closed or has a transport.
pub async fn serve(
    server: impl Endpoint,
    address: impl ToSocketAddrs,
) -> Result<(), TransportError> {
    HttpListener::bind(address).await.map_err(TransportError::failed)?.serve(server).await
}

type Configure = Box<dyn FnOnce(HttpHandlerBuilder) -> HttpHandlerBuilder + Send>;
type MakeRouter = Box<dyn FnOnce(HttpHandler) -> Router + Send>;

/// A bound port that serves one server, over HTTP/1.1 and cleartext HTTP/2.
///
/// ```no_run
/// use toolgrain_axum::HttpListener;
///
/// # async fn run(server: toolgrain_core::Server) -> Result<(), toolgrain_core::BoxError> {
/// let listener = HttpListener::bind("0.0.0.0:3000").await?;
/// listener.configure(|mcp| mcp.allowed_hosts(["mcp.example.com"])).serve(server).await?;
/// # Ok(())
/// # }
/// ```
///
/// To stop it yourself and not by a signal, run it with [`listen`].
#[must_use]
pub struct HttpListener {
    socket: Option<TcpListener>,
    address: SocketAddr,
    limits: Limits,
    configure: Vec<Configure>,
    make_router: Option<MakeRouter>,
    serving: Option<AbortOnDropHandle<()>>,
}

impl HttpListener {
    /// Binds `address`. With port 0, the system chooses one.
    ///
    /// # Errors
    ///
    /// When the address cannot be bound.
    pub async fn bind(address: impl ToSocketAddrs) -> io::Result<Self> {
        let socket = TcpListener::bind(address).await?;
        Ok(Self {
            address: socket.local_addr()?,
            socket: Some(socket),
            limits: Limits::default(),
            configure: Vec::new(),
            make_router: None,
            serving: None,
        })
    }

    /// The address that is bound.
    pub fn local_addr(&self) -> SocketAddr {
        self.address
    }

    /// Sets the handler's options, such as its path and its allowed hosts.
    pub fn configure(
        mut self,
        configure: impl FnOnce(HttpHandlerBuilder) -> HttpHandlerBuilder + Send + 'static,
    ) -> Self {
        self.configure.push(Box::new(configure));
        self
    }

    /// Serves the app that `make_router` builds around the handler, in place of the handler alone.
    pub fn router(
        mut self,
        make_router: impl FnOnce(HttpHandler) -> Router + Send + 'static,
    ) -> Self {
        self.make_router = Some(Box::new(make_router));
        self
    }

    /// Sets the time in which a request's head must arrive: from its first byte, or on a new
    /// connection from its start. The default is 10 seconds.
    pub fn header_timeout(mut self, limit: Duration) -> Self {
        self.limits.header_timeout = limit;
        self
    }

    /// Sets how long a connection with no request stays open. The default is 620 seconds, which is
    /// longer than cloud balancers keep one for reuse.
    pub fn idle_timeout(mut self, limit: Duration) -> Self {
        self.limits.idle_timeout = limit;
        self
    }

    /// Sets how long a client may take no byte of its responses before it loses its connection;
    /// over HTTP/2, twice as long. It also sets the handler's `write_timeout`. The default is 30 seconds.
    pub fn write_timeout(mut self, limit: Duration) -> Self {
        self.limits.write_timeout = limit;
        self
    }

    /// Sets how many connections are open at once. For a new one, the longest idle is closed; if
    /// none is idle, it waits. The default is 10,000.
    pub fn max_connections(mut self, limit: usize) -> Self {
        self.limits.max_connections = limit;
        self
    }

    /// Serves until SIGINT or SIGTERM, and then shuts down gracefully. A second signal ends it at once.
    ///
    /// # Errors
    ///
    /// When an option is wrong, or the server is closed or has a transport.
    pub async fn serve(self, server: impl Endpoint) -> Result<(), TransportError> {
        let signals = StopSignals::new().map_err(TransportError::failed)?;
        signals.wait(&listen(server, self).await?, TransportHandle::close).await;
        Ok(())
    }
}

impl RequestTransport for HttpListener {
    async fn start(
        &mut self,
        endpoint: Arc<dyn Endpoint>,
        _: RequestCallbacks,
    ) -> Result<(), BoxError> {
        let limits = self.limits.checked()?;
        let socket = self.socket.take().ok_or("the listener has started before")?;
        let lifecycle = endpoint.lifecycle().clone();
        let builder = HttpHandler::builder(endpoint).write_timeout(limits.write_timeout);
        let mcp = self.configure.drain(..).fold(builder, |builder, step| step(builder)).build()?;
        let app = match self.make_router.take() {
            Some(make_router) => App::Router(make_router(mcp).with_state(())),
            None => App::Handler(mcp),
        };
        tracing::info!(address = %self.address, "listening");
        let connections = Connections::new(app, limits);
        self.serving = Some(AbortOnDropHandle::new(tokio::spawn(accept::serve(
            socket,
            connections,
            lifecycle,
        ))));
        Ok(())
    }

    async fn close(&mut self) -> Result<(), BoxError> {
        match self.serving.take() {
            Some(serving) => Ok(serving.await?),
            None => Ok(()),
        }
    }
}

impl fmt::Debug for HttpListener {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("HttpListener").field("address", &self.address).finish_non_exhaustive()
    }
}
