//! An identity provider on loopback, which only introspects.

use std::{
    io,
    sync::atomic::{AtomicU64, Ordering::Relaxed},
    time::Duration,
};

use anyhow::Result;
use axum::{Json, Router, routing::post};
use serde_json::{Value, json};
use tokio::{net::TcpListener, time::sleep};
use tokio_util::task::AbortOnDropHandle;

pub(super) const AUDIENCE: &str = "soak";
/// With the verifier's 64 requests at once, the provider answers 256 a second.
const LATENCY: Duration = Duration::from_millis(250);
const REAL: &str = "real-";

pub(super) struct Provider {
    pub(super) url: String,
    issued: AtomicU64,
    _serving: AbortOnDropHandle<io::Result<()>>,
}

impl Provider {
    pub(super) async fn start() -> Result<Self> {
        let socket = TcpListener::bind("127.0.0.1:0").await?;
        let url = format!("http://{}", socket.local_addr()?);
        let app = Router::new().route("/introspect", post(introspect));
        let serving = tokio::spawn(axum::serve(socket, app).into_future());
        Ok(Self { url, issued: AtomicU64::new(0), _serving: AbortOnDropHandle::new(serving) })
    }

    /// A good token that no server has seen, so that it is not remembered.
    pub(super) fn new_token(&self) -> String {
        format!("{REAL}{}", self.issued.fetch_add(1, Relaxed))
    }
}

async fn introspect(form: String) -> Json<Value> {
    sleep(LATENCY).await;
    Json(if form.contains(&format!("token={REAL}")) {
        json!({ "active": true, "sub": "ann", "client_id": "host", "aud": AUDIENCE })
    } else {
        json!({ "active": false })
    })
}
