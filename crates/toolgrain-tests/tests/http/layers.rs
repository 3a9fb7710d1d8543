//! The endpoint under tower-http's layers.

use std::time::Duration;

use axum::{Router, body::Body, response::IntoResponse};
use http::StatusCode;
use toolgrain_axum::{McpLayer, router};
use tower::ServiceBuilder;
use tower_http::{
    compression::CompressionLayer, limit::RequestBodyLimitLayer, timeout::TimeoutLayer,
};

use crate::support::*;

const BODY_LIMIT: usize = 8000;

/// The nested router and `McpLayer`, each under all three layers.
async fn apps(probe: &Probe, timeout: Duration) -> [Running; 2] {
    let server = probe.server();
    let mcp = handler(&server).build().unwrap();
    let layers = ServiceBuilder::new()
        .map_response(IntoResponse::into_response)
        .layer(CompressionLayer::new())
        .layer(RequestBodyLimitLayer::new(BODY_LIMIT))
        .layer(TimeoutLayer::with_status_code(StatusCode::GATEWAY_TIMEOUT, timeout));
    let nested = Router::new().nest_service(PATH, router(mcp.clone()));
    let layered = tower::Layer::layer(&McpLayer::new(mcp), Router::new());
    [
        host(server.clone(), layers.service(nested)).await,
        host(server, layers.service(layered)).await,
    ]
}

#[tokio::test]
async fn replies_are_compressed_and_otherwise_the_same() {
    let probe = Probe::new();
    let bare = Mount::Nested.start(probe.server()).await;
    let text = "a".repeat(4000);
    for running in apps(&probe, Duration::from_secs(60)).await {
        for call in [Call::echo(&text), Call::named("nothing"), Call::get(PATH), Call::plain("{")] {
            let (layered, bare) = (running.send(call.clone()).await, bare.send(call).await);
            assert_eq!((layered.status, layered.body), (bare.status, bare.body));
        }
        let compressed = running.send(Call::echo(&text).with("accept-encoding", "gzip")).await;
        assert_eq!((compressed.status, compressed.header("content-encoding")), (200, Some("gzip")));
        assert!(compressed.body.len() < 1000);
    }
}

#[tokio::test]
async fn progress_is_not_held_back() {
    let probe = Probe::new();
    for running in apps(&probe, Duration::from_secs(60)).await {
        let mut client = running.connect(Protocol::Http1).await;
        let call = Call::watched(NEW, "wait").with("accept-encoding", "gzip");
        // The tool is never released, so this report comes while it runs.
        let report = Events::new(client.open(call).await).message().await.unwrap();
        assert_eq!(report["method"], "notifications/progress");
        drop(client);
        probe.cancelled().await;
    }
}

#[tokio::test]
async fn the_applications_body_limit_gives_413_for_a_streamed_body_too() {
    for running in apps(&Probe::new(), Duration::from_secs(60)).await {
        let call = Call::echo("a").padded(BODY_LIMIT + 1);
        let pieces = futures_util::stream::iter([Ok::<_, std::io::Error>(call.bytes())]);
        let mut client = running.connect(Protocol::Http2).await;
        assert_eq!(client.send(call.clone()).await.status, 413);
        let response = client.request(call.into_request().map(|_| Body::from_stream(pieces))).await;
        Answer::read(response).await.assert_refused(413, "application's body limit");
    }
}

#[tokio::test]
async fn the_applications_timeout_cancels_the_call() {
    let probe = Probe::new();
    for running in apps(&probe, 5 * BRIEF).await {
        assert_eq!(running.send(Call::named("wait")).await.status, 504);
        probe.cancelled().await;
    }
}
