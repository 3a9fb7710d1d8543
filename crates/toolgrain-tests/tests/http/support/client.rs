//! A client with one real connection, which dropping it closes.

use std::{convert::Infallible, net::SocketAddr};

use axum::body::Body;
use futures_util::stream;
use http::{Request, Response};
use hyper::{
    body::Incoming,
    client::conn::{http1, http2},
};
use hyper_util::rt::{TokioExecutor, TokioIo};
use tokio::{io::AsyncReadExt, net::TcpStream};
use tokio_util::{sync::CancellationToken, task::AbortOnDropHandle};

use super::{Answer, Call, in_time};

#[derive(Clone, Copy, Debug)]
pub(crate) enum Protocol {
    Http1,
    Http2,
}

enum Sender {
    Http1(http1::SendRequest<Body>),
    Http2(http2::SendRequest<Body>),
}

pub(crate) struct Client {
    sender: Sender,
    connection: AbortOnDropHandle<hyper::Result<()>>,
}

impl Client {
    pub(crate) async fn connect(address: SocketAddr, protocol: Protocol) -> Self {
        let io = TokioIo::new(TcpStream::connect(address).await.unwrap());
        let (sender, connection) = match protocol {
            Protocol::Http1 => {
                let (sender, connection) = http1::handshake(io).await.unwrap();
                (Sender::Http1(sender), tokio::spawn(connection))
            }
            Protocol::Http2 => {
                let mut builder = http2::Builder::new(TokioExecutor::new());
                // A small window, so that a response which is not read soon stalls.
                builder.initial_stream_window_size(64 << 10);
                let (sender, connection) = builder.handshake(io).await.unwrap();
                (Sender::Http2(sender), tokio::spawn(connection))
            }
        };
        Self { sender, connection: AbortOnDropHandle::new(connection) }
    }

    pub(crate) async fn request(&mut self, mut request: Request<Body>) -> Response<Incoming> {
        let response = async {
            match &mut self.sender {
                Sender::Http1(sender) => {
                    sender.ready().await?;
                    sender.send_request(request).await
                }
                Sender::Http2(sender) => {
                    let host = request.headers_mut().remove("host").unwrap();
                    let url = format!("http://{}{}", host.to_str().unwrap(), request.uri());
                    *request.uri_mut() = url.parse().unwrap();
                    sender.send_request(request).await
                }
            }
        };
        in_time(response).await.unwrap()
    }

    /// Gives the response as soon as its head is there.
    pub(crate) async fn open(&mut self, call: Call) -> Response<Incoming> {
        self.request(call.0.map(Body::from)).await
    }

    pub(crate) async fn send(&mut self, call: Call) -> Answer {
        Answer::read(self.open(call).await).await
    }

    /// Also tells whether the server polled the body: only then does hyper answer
    /// `Expect: 100-continue`, and only then is the body sent.
    pub(crate) async fn send_if_asked(&mut self, call: Call) -> (Answer, bool) {
        let length = call.bytes().len().to_string();
        let call = call.with("expect", "100-continue").with("content-length", length);
        let asked = CancellationToken::new();
        let mut request = call.0.map(|bytes| {
            let asked = asked.clone();
            Body::from_stream(stream::once(async move {
                asked.cancelled().await;
                Ok::<_, Infallible>(bytes)
            }))
        });
        let on_continue = asked.clone();
        hyper::ext::on_informational(&mut request, move |_| on_continue.cancel());
        (Answer::read(self.request(request).await).await, asked.is_cancelled())
    }

    /// Waits until the server ends the connection.
    pub(crate) async fn closed(&mut self) {
        _ = in_time(&mut self.connection).await.unwrap();
    }
}

/// What arrives up to and with `end`, or until the server closes the connection.
pub(crate) async fn read_until(socket: &mut TcpStream, end: &str) -> String {
    let mut text = Vec::new();
    while !text.ends_with(end.as_bytes())
        && let Ok(byte) = in_time(socket.read_u8()).await
    {
        text.push(byte);
    }
    String::from_utf8_lossy(&text).into_owned()
}
