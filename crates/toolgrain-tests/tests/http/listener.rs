//! The life cycle of the managed listener.

use std::{future::pending, time::Duration};

use axum::{Router, routing::get};
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use toolgrain_axum::{HttpListener, TransportError, listen, router, serve};
use toolgrain_core::Tool;

use crate::support::*;

async fn bound() -> HttpListener {
    HttpListener::bind("127.0.0.1:0").await.unwrap()
}

#[tokio::test]
async fn port_0_gives_a_port_that_serves_at_mcp() {
    let listener = bound().await;
    let address = listener.local_addr();
    assert_ne!(address.port(), 0);
    let handle = listen(Probe::new().server(), listener).await.unwrap();
    let mut client = Client::connect(address, Protocol::Http1).await;
    let call = Call::echo("a").at("/mcp").with("host", address.to_string());
    assert_eq!(client.send(call).await.text(), "a");

    handle.close();
    handle.close();
    in_time(handle.closed()).await;
    client.closed().await;
    assert!(handle.error().is_none());
}

#[tokio::test]
async fn a_second_listener_is_refused_and_the_first_keeps_running() {
    let server = Probe::new().server();
    let mounted = Mount::Nested.start(server.clone()).await;
    let first = Mount::Listener.start(server.clone()).await;
    assert!(matches!(listen(server.clone(), bound().await).await, Err(TransportError::Claimed)));
    assert_eq!(first.send(Call::echo("a")).await.text(), "a");
    assert_eq!(mounted.send(Call::echo("a")).await.text(), "a");

    let fork = Mount::Listener.start(server.fork()).await;
    server.lifecycle().close();
    first.stopped().await;
    assert!(matches!(listen(server, bound().await).await, Err(TransportError::Closed)));
    assert_eq!(fork.send(Call::echo("a")).await.text(), "a");
}

#[tokio::test]
async fn a_failed_start_names_its_cause_and_leaves_the_server_free() {
    let server = Probe::new().server();
    for (listener, cause) in [
        (bound().await.configure(|mcp| mcp.allowed_hosts(["*"])), "`allowed_hosts`"),
        (bound().await.max_connections(0), "`max_connections`"),
        (bound().await.header_timeout(Duration::ZERO), "`header_timeout`"),
        (bound().await.idle_timeout(Duration::ZERO), "`idle_timeout`"),
        (bound().await.write_timeout(Duration::ZERO), "`write_timeout`"),
        (bound().await.router(|_| panic!("no router")), "panicked"),
    ] {
        let error = listen(server.clone(), listener).await.unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
    assert_eq!(Mount::Listener.start(server).await.send(Call::echo("a")).await.text(), "a");
}

#[tokio::test]
async fn serve_fails_on_a_port_that_is_taken() {
    let taken = bound().await;
    let error = serve(Probe::new().server(), taken.local_addr()).await.unwrap_err();
    // Each system has its own words for it.
    let in_use = HttpListener::bind(taken.local_addr()).await.unwrap_err();
    assert_eq!(error.to_string(), in_use.to_string());
}

#[tokio::test]
async fn the_longest_timeouts_mean_none() {
    for protocol in [Protocol::Http1, Protocol::Http2] {
        let running = managed(Probe::new().server(), |listener| {
            let listener = listener.configure(|mcp| mcp.body_timeout(Duration::MAX));
            listener
                .header_timeout(Duration::MAX)
                .idle_timeout(Duration::MAX)
                .write_timeout(Duration::MAX)
        });
        assert_eq!(running.await.connect(protocol).await.send(Call::echo("a")).await.text(), "a");
    }
}

#[tokio::test]
async fn an_upgraded_connection_stays_with_the_app() {
    let greet = |mut request: axum::extract::Request| async move {
        tokio::spawn(async move {
            let mut socket = TokioIo::new(hyper::upgrade::on(&mut request).await.unwrap());
            let byte = socket.read_u8().await.unwrap();
            socket.write_all(&[byte, b'!']).await.unwrap();
        });
        (http::StatusCode::SWITCHING_PROTOCOLS, [("connection", "upgrade"), ("upgrade", "shout")])
    };
    let app = move |_| Router::new().route("/shout", get(greet));
    let running = managed(Probe::new().server(), |listener| listener.router(app)).await;
    let call = Call::get("/shout").with("connection", "upgrade").with("upgrade", "shout");
    let mut socket = running.write_call(call).await;
    assert!(read_until(&mut socket, "\r\n\r\n").await.starts_with("HTTP/1.1 101"));
    socket.write_all(b"a").await.unwrap();
    assert_eq!(read_until(&mut socket, "!").await, "a!");
}

#[tokio::test]
async fn a_tool_can_close_its_own_listener_and_still_answer() {
    let (sender, receiver) = tokio::sync::watch::channel(None::<toolgrain_axum::TransportHandle>);
    let stop = Tool::new("stop", move || async move {
        receiver.borrow().as_ref().unwrap().close();
        tokio::task::yield_now().await;
        "stopping"
    });
    let listener = bound().await;
    let mut client = Client::connect(listener.local_addr(), Protocol::Http1).await;
    let handle =
        listen(Probe::new().builder().tool(stop).build().unwrap(), listener).await.unwrap();
    sender.send_replace(Some(handle.clone()));
    assert_eq!(client.send(Call::named("stop").at("/mcp")).await.text(), "stopping");
    in_time(handle.closed()).await;
}

#[tokio::test]
async fn it_serves_an_app_around_the_handler_and_a_stuck_route_does_not_hang_it() {
    let app = |mcp| {
        let stuck = || async {
            let endless = futures_util::stream::once(pending::<Result<String, std::io::Error>>());
            axum::body::Body::from_stream(endless)
        };
        Router::new().route("/stuck", get(stuck)).nest_service(PATH, router(mcp))
    };
    let server = Probe::new().builder().shutdown_timeout(BRIEF).grace_period(BRIEF);
    let server = server.build().unwrap();
    let running = managed(server, |listener| listener.router(app)).await;
    assert_eq!(running.send(Call::echo("a")).await.text(), "a");
    let mut client = running.connect(Protocol::Http1).await;
    let _open = client.open(Call::get("/stuck")).await;
    running.server.lifecycle().close();
    running.stopped().await;
}
