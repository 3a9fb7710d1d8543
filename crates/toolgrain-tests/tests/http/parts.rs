//! What a tool sees of the HTTP request.

use std::net::SocketAddr;

use axum::extract::ConnectInfo;
use serde_json::json;
use toolgrain_axum::HttpParts;
use toolgrain_core::{BearerToken, Context, Extension, Tool};
use toolgrain_tests::direct;

use crate::support::*;

#[tokio::test]
async fn a_tool_sees_the_whole_path_and_the_headers() {
    let describe = |request: HttpParts| async move {
        format!("{} {} {:?}", request.method, request.uri, request.headers["accept-language"])
    };
    for mount in Mount::all() {
        let server = Probe::new().builder().tool(Tool::new("describe", describe)).build().unwrap();
        let call = Call::named("describe").at("/api/mcp?a=b").with("accept-language", "nl");
        assert_eq!(mount.start(server).await.send(call).await.text(), r#"POST /api/mcp?a=b "nl""#);
    }
}

#[tokio::test]
async fn a_tool_gets_the_token_only_by_asking_for_it() {
    let dump = |request: HttpParts, context: Context, token: BearerToken| async move {
        format!("{request:?} {:?} {context:?} {:?} {token:?}", *request, context.extensions())
    };
    let ask = |token: BearerToken| async move { token.expose().to_owned() };
    for mount in Mount::all() {
        let server = Probe::new().protected(auth(RESOURCE));
        let server = server.tool(Tool::new("dump", dump)).tool(Tool::new("ask", ask));
        let running = mount.start(server.build().unwrap()).await;
        let dump = running.send(Call::named("dump").token("ann+read")).await.text();
        assert!(dump.contains("mcp-name") && !dump.contains("ann+read"), "{dump}");
        assert_eq!(running.send(Call::named("ask").token("ann+read")).await.text(), "ann+read");
    }
}

#[tokio::test]
async fn debug_output_has_no_header_or_query() {
    let debug = |request: HttpParts| async move { format!("{request:?}") };
    let server = Probe::new().builder().tool(Tool::new("debug", debug)).build().unwrap();
    let call = Call::named("debug").at("/api/mcp?key=s3cr3t").with("cookie", "s3cr3t");
    let text = answer(&handler(&server).build().unwrap(), call).await.text();
    assert!(text.contains(PATH) && !text.contains("s3cr3t"), "{text}");
}

#[tokio::test]
async fn the_listener_attaches_the_peers_address() {
    let peer = |Extension(ConnectInfo(peer)): Extension<ConnectInfo<SocketAddr>>| async move {
        peer.ip().to_string()
    };
    let server = Probe::new().builder().tool(Tool::new("peer", peer)).build().unwrap();
    let running = Mount::Listener.start(server).await;
    assert_eq!(running.send(Call::named("peer")).await.text(), "127.0.0.1");
}

#[tokio::test]
async fn on_another_transport_there_are_no_parts() {
    let server = Probe::new()
        .builder()
        .tool(Tool::new("needs", |_: HttpParts| async {}))
        .tool(Tool::new("may", |parts: Option<HttpParts>| async move { format!("{parts:?}") }));
    let server = server.build().unwrap();
    let call =
        async |name| direct::result(&server, NEW, "tools/call", json!({ "name": name })).await;
    assert_eq!(call("needs").await["isError"], true);
    assert_eq!(call("may").await["content"][0]["text"], "None");
}
