//! The four mounts, each on a loopback port with its endpoint at `PATH`.

use std::{convert::Infallible, net::SocketAddr};

use axum::{
    Router, ServiceExt,
    body::Body,
    extract::Request,
    response::{IntoResponse, Response},
};
use http::StatusCode;
use tokio::{
    io::AsyncWriteExt,
    net::{TcpListener, TcpStream},
    task::JoinHandle,
};
use toolgrain_axum::{
    HttpHandler, HttpHandlerBuilder, HttpListener, McpLayer, listen, metadata_router, router,
};
use toolgrain_core::Server;
use tower::{Layer, Service, service_fn};

use super::{Answer, Call, Client, PATH, Protocol, in_time};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Mount {
    Listener,
    Nested,
    Layer,
    Handler,
}

impl Mount {
    /// Prints each, so that a failure says on which it happened.
    pub(crate) fn all() -> impl Iterator<Item = Self> {
        [Self::Listener, Self::Nested, Self::Layer, Self::Handler]
            .into_iter()
            .inspect(|mount| println!("mount: {mount:?}"))
    }

    pub(crate) fn with_protocols() -> impl Iterator<Item = (Self, Protocol)> {
        Self::all()
            .flat_map(|mount| [(mount, Protocol::Http1), (mount, Protocol::Http2)])
            .inspect(|(_, protocol)| println!("protocol: {protocol:?}"))
    }

    pub(crate) async fn start(self, server: Server) -> Running {
        self.start_with(server, |options| options).await
    }

    pub(crate) async fn start_with(
        self,
        server: Server,
        configure: fn(HttpHandlerBuilder) -> HttpHandlerBuilder,
    ) -> Running {
        let mcp = configure(handler(&server)).build().unwrap();
        match self {
            Self::Listener => managed(server, |listener| listener.configure(configure)).await,
            Self::Nested => {
                let app = Router::new().nest_service(PATH, router(mcp.clone()));
                host(server, app.merge(metadata_router(mcp))).await
            }
            Self::Layer => host(server, McpLayer::new(mcp).layer(service_fn(site))).await,
            Self::Handler => {
                let dispatch = move |request: Request| {
                    let mcp = mcp.clone();
                    async move {
                        if mcp.matches(request.uri().path()) {
                            return Ok(mcp.handle(request).await.map(Body::new));
                        }
                        site(request).await
                    }
                };
                host(server, service_fn(dispatch)).await
            }
        }
    }
}

async fn site(_: Request) -> Result<Response, Infallible> {
    Ok(StatusCode::NOT_FOUND.into_response())
}

pub(crate) fn handler(server: &Server) -> HttpHandlerBuilder {
    HttpHandler::builder(server.clone()).path(PATH)
}

/// Asks a handler with no socket between, as a paused clock needs.
pub(crate) async fn answer(mcp: &HttpHandler, call: Call) -> Answer {
    Answer::read(mcp.handle(call.into_request()).await).await
}

pub(crate) async fn managed(
    server: Server,
    configure: impl FnOnce(HttpListener) -> HttpListener,
) -> Running {
    let listener = HttpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr();
    let listener = configure(listener.configure(|options| options.path(PATH)));
    let handle = listen(server.clone(), listener).await.unwrap();
    Running { address, server, serving: tokio::spawn(async move { handle.closed().await }) }
}

/// Serves an application as the manual says to, until its server closes.
pub(crate) async fn host<S>(server: Server, app: S) -> Running
where
    S: Service<Request, Response = Response, Error = Infallible, Future: Send>,
    S: Clone + Send + 'static,
{
    let socket = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = socket.local_addr().unwrap();
    let (lifecycle, grace_period) = (server.lifecycle().clone(), server.limits().grace_period);
    let serving = tokio::spawn(async move {
        let closing = lifecycle.clone();
        let serve = axum::serve(socket, ServiceExt::<Request>::into_make_service(app))
            .with_graceful_shutdown(async move { closing.closing().await });
        let shutdown = async {
            lifecycle.closing().await;
            lifecycle.shutdown().await;
            tokio::time::sleep(grace_period).await;
        };
        tokio::select! {
            served = serve.into_future() => served.unwrap(),
            () = shutdown => {}
        }
        lifecycle.shutdown().await;
    });
    Running { address, server, serving }
}

pub(crate) struct Running {
    pub(crate) address: SocketAddr,
    pub(crate) server: Server,
    serving: JoinHandle<()>,
}

impl Running {
    pub(crate) async fn connect(&self, protocol: Protocol) -> Client {
        Client::connect(self.address, protocol).await
    }

    /// Sends `call` on a connection of its own.
    pub(crate) async fn send(&self, call: Call) -> Answer {
        self.connect(Protocol::Http1).await.send(call).await
    }

    /// Opens a connection, writes `bytes`, and reads nothing.
    pub(crate) async fn write(&self, bytes: impl AsRef<[u8]>) -> TcpStream {
        let mut socket = TcpStream::connect(self.address).await.unwrap();
        in_time(socket.write_all(bytes.as_ref())).await.unwrap();
        socket
    }

    pub(crate) async fn write_call(&self, call: Call) -> TcpStream {
        self.write(call.whole()).await
    }

    /// Waits until the port is closed, and no connection or call is left.
    pub(crate) async fn stopped(self) {
        in_time(self.serving).await.unwrap();
    }
}
