//! An identity provider that answers as the test tells it to, and records what it is asked.

use std::{collections::HashMap, io, sync::Arc};

use bytes::Bytes;
use futures_util::{StreamExt, stream};
use http::{HeaderMap, Request, Response};
use http_body_util::{BodyExt, Full, StreamBody, combinators::BoxBody};
use hyper::{
    body::{Frame, Incoming},
    server::conn::http1,
    service::service_fn,
};
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::TcpListener,
    sync::watch,
};
use tokio_rustls::TlsAcceptor;
use toolgrain_oauth::{IntrospectionVerifier, JwtVerifier};

use super::Signer;

pub(crate) const METADATA: &str = "/.well-known/oauth-authorization-server";
pub(crate) const JWKS: &str = "/jwks";
pub(crate) const INTROSPECT: &str = "/introspect";

#[derive(Clone)]
pub(crate) enum Reply {
    Json(Value),
    Text(u16, String),
    Redirect(String),
    /// The connection is closed with no answer.
    HangUp,
    /// A body that begins and never goes on.
    Stall,
    /// Two mebibytes, with no `Content-Length`.
    Oversized,
}

#[derive(Clone)]
pub(crate) struct Seen {
    path: String,
    pub(crate) headers: HeaderMap,
    pub(crate) body: Bytes,
}

#[derive(Clone)]
pub(crate) struct Provider {
    pub(crate) origin: String,
    replies: Arc<Mutex<HashMap<String, Reply>>>,
    seen: watch::Sender<Vec<Seen>>,
    held: watch::Sender<bool>,
}

impl Provider {
    pub(crate) async fn start() -> Self {
        Self::listen(TcpListener::bind("127.0.0.1:0").await.unwrap(), None)
    }

    pub(crate) async fn with_key(signer: &Signer) -> Self {
        let provider = Self::start().await;
        provider.publish([signer]);
        provider
    }

    pub(crate) fn listen(listener: TcpListener, tls: Option<TlsAcceptor>) -> Self {
        let scheme = if tls.is_some() { "https" } else { "http" };
        let provider = Self {
            origin: format!("{scheme}://{}", listener.local_addr().unwrap()),
            replies: Arc::default(),
            seen: watch::Sender::default(),
            held: watch::Sender::default(),
        };
        provider.set(METADATA, Reply::Json(provider.metadata(&provider.origin)));
        tokio::spawn(provider.clone().accept(listener, tls));
        provider
    }

    pub(crate) fn jwt_verifier(&self) -> JwtVerifier {
        JwtVerifier::new(&self.origin).unwrap()
    }

    pub(crate) fn introspection_verifier(&self) -> IntrospectionVerifier {
        IntrospectionVerifier::new(&self.origin, "notes", "secret").unwrap()
    }

    pub(crate) fn url(&self, path: &str) -> String {
        format!("{}{path}", self.origin)
    }

    pub(crate) fn metadata(&self, issuer: &str) -> Value {
        let (keys, introspection) = (self.url(JWKS), self.url(INTROSPECT));
        json!({"issuer": issuer, "jwks_uri": keys, "introspection_endpoint": introspection})
    }

    pub(crate) fn token(&self, signer: &Signer) -> String {
        signer.sign(&super::claims(&self.origin))
    }

    pub(crate) fn set(&self, path: &str, reply: Reply) {
        self.replies.lock().insert(path.to_owned(), reply);
    }

    pub(crate) fn remove(&self, path: &str) {
        self.replies.lock().remove(path);
    }

    pub(crate) fn publish<'a>(&self, signers: impl IntoIterator<Item = &'a Signer>) {
        let keys: Vec<_> = signers.into_iter().map(Signer::jwk).collect();
        self.set(JWKS, Reply::Json(json!({"keys": keys})));
    }

    /// Answers introspection with the claims of a good token, and `changes` to them.
    pub(crate) fn vouch(&self, changes: Value) {
        let active = super::patched(super::claims(&self.origin), json!({"active": true}));
        self.set(INTROSPECT, Reply::Json(super::patched(active, changes)));
    }

    /// Keeps answers back until [`release`](Self::release). Each is as of its request's arrival.
    pub(crate) fn hold(&self) {
        self.held.send_replace(true);
    }

    pub(crate) fn release(&self) {
        self.held.send_replace(false);
    }

    pub(crate) fn requests(&self, path: &str) -> Vec<Seen> {
        self.seen.borrow().iter().filter(|seen| seen.path == path).cloned().collect()
    }

    pub(crate) fn hits(&self, path: &str) -> usize {
        self.requests(path).len()
    }

    pub(crate) async fn wait_for_hits(&self, path: &str, count: usize) {
        let mut changes = self.seen.subscribe();
        while self.hits(path) < count {
            changes.changed().await.unwrap();
        }
    }

    async fn accept(self, listener: TcpListener, tls: Option<TlsAcceptor>) {
        while let Ok((stream, _)) = listener.accept().await {
            let (provider, tls) = (self.clone(), tls.clone());
            tokio::spawn(async move {
                match tls {
                    Some(tls) => provider.serve(tls.accept(stream).await.ok()?).await,
                    None => provider.serve(stream).await,
                }
            });
        }
    }

    async fn serve(&self, stream: impl AsyncRead + AsyncWrite + Unpin) -> Option<()> {
        let service = service_fn(|request| self.clone().answer(request));
        http1::Builder::new().serve_connection(TokioIo::new(stream), service).await.ok()
    }

    async fn answer(self, request: Request<Incoming>) -> io::Result<Response<Body>> {
        let (parts, body) = request.into_parts();
        let body = body.collect().await.map_err(io::Error::other)?.to_bytes();
        let path = parts.uri.path().to_owned();
        let reply = self.replies.lock().get(&path).cloned();
        self.seen.send_modify(|seen| seen.push(Seen { path, headers: parts.headers, body }));
        self.held.subscribe().wait_for(|held| !held).await.unwrap();

        let response = Response::builder();
        let whole = |text: String| BoxBody::new(Full::from(text));
        let chunk = |bytes: &'static [u8]| Ok(Frame::data(Bytes::from_static(bytes)));
        let response = match reply.unwrap_or(Reply::Text(404, String::new())) {
            Reply::Json(value) => response.body(whole(value.to_string())),
            Reply::Text(status, text) => response.status(status).body(whole(text)),
            Reply::Redirect(to) => {
                response.status(307).header("location", to).body(whole("".into()))
            }
            Reply::HangUp => return Err(io::ErrorKind::ConnectionAborted.into()),
            Reply::Stall => {
                let chunks = stream::iter([chunk(b"{")]).chain(stream::pending());
                response.body(BoxBody::new(StreamBody::new(chunks)))
            }
            Reply::Oversized => {
                let chunks = stream::iter((0..128).map(move |_| chunk(&[b' '; 16 * 1024])));
                response.body(BoxBody::new(StreamBody::new(chunks)))
            }
        };
        Ok(response.unwrap())
    }
}

type Body = BoxBody<Bytes, std::convert::Infallible>;
