//! A client's connection, over HTTP/1.1 or HTTP/2.

use std::net::SocketAddr;

use anyhow::Result;
use axum::body::Body;
use futures_util::future::BoxFuture;
use http::{Request, Response, Version, header, request::Builder};
use http_body_util::BodyExt;
use hyper::{
    body::Incoming,
    client::conn::{http1, http2},
};
use hyper_util::rt::{TokioExecutor, TokioIo};
use serde_json::Value;
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::TcpStream,
};
use tokio_util::task::AbortOnDropHandle;

/// The head of a response that is on its way. Its body stays unread until somebody asks for it.
pub(crate) type Head = BoxFuture<'static, hyper::Result<Response<Incoming>>>;

pub(crate) struct Connection {
    address: SocketAddr,
    sender: Sender,
    _socket: AbortOnDropHandle<hyper::Result<()>>,
}

enum Sender {
    Http1(http1::SendRequest<Body>),
    Http2(http2::SendRequest<Body>),
}

impl Connection {
    pub(crate) async fn open(address: SocketAddr, version: Version) -> Result<Self> {
        let stream = TcpStream::connect(address).await?;
        stream.set_nodelay(true)?;
        Self::over(stream, address, version).await
    }

    pub(crate) async fn over(
        stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static,
        address: SocketAddr,
        version: Version,
    ) -> Result<Self> {
        let stream = TokioIo::new(stream);
        let (sender, socket) = if version == Version::HTTP_2 {
            let (sender, socket) = http2::handshake(TokioExecutor::new(), stream).await?;
            (Sender::Http2(sender), tokio::spawn(socket))
        } else {
            let (sender, socket) = http1::handshake(stream).await?;
            (Sender::Http1(sender), tokio::spawn(socket))
        };
        Ok(Self { address, sender, _socket: AbortOnDropHandle::new(socket) })
    }

    /// A request to the endpoint, with the headers that every revision needs.
    pub(crate) fn post(&self) -> Builder {
        let request = match self.sender {
            Sender::Http1(_) => {
                Request::post("/mcp").header(header::HOST, self.address.to_string())
            }
            Sender::Http2(_) => Request::post(format!("http://{}/mcp", self.address)),
        };
        request
            .header(header::CONTENT_TYPE, "application/json")
            .header(header::ACCEPT, "application/json, text/event-stream")
    }

    pub(crate) async fn send(&mut self, request: Request<Body>) -> Result<Head> {
        Ok(match &mut self.sender {
            Sender::Http1(sender) => {
                sender.ready().await?;
                Box::pin(sender.send_request(request))
            }
            Sender::Http2(sender) => {
                sender.ready().await?;
                Box::pin(sender.send_request(request))
            }
        })
    }

    pub(crate) async fn send_text(&mut self, text: impl Into<Body>) -> Result<Head> {
        self.send(self.post().body(text.into())?).await
    }

    pub(crate) async fn reply_to(&mut self, message: &Value) -> Result<Value> {
        read_reply(self.send_text(message.to_string()).await?).await
    }
}

pub(crate) async fn read_reply(head: Head) -> Result<Value> {
    Ok(serde_json::from_slice(&head.await?.into_body().collect().await?.to_bytes())?)
}
