//! Peers that stall, never read, or are too many.

use std::time::Duration;

use futures_util::future::join_all;
use http_body_util::BodyExt;
use serde_json::json;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    time::sleep,
};
use toolgrain_axum::HttpListener;

use crate::support::*;

async fn listening(configure: impl FnOnce(HttpListener) -> HttpListener) -> Running {
    managed(Probe::new().server(), configure).await
}

#[tokio::test]
async fn peers_that_stall_or_never_read_do_not_starve_others() {
    for mount in Mount::all() {
        let running = mount.start(Probe::new().server()).await;
        let head = Call::echo("a").padded(4 << 20).head();
        let stalls = ["", "POST /api", &head].into_iter().cycle().take(90);
        let _stalled = join_all(stalls.map(|bytes| running.write(bytes))).await;
        let mut deaf = running.write_call(Call::large_reply()).await;
        assert_eq!(read_until(&mut deaf, "\r\n").await, "HTTP/1.1 200 OK\r\n");
        assert_eq!(running.send(Call::echo("served")).await.text(), "served");
    }
}

#[tokio::test]
async fn a_head_that_does_not_arrive_in_time_ends_the_connection() {
    let running = listening(|listener| listener.header_timeout(BRIEF)).await;
    let preface = "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n";
    for begun in ["", "P", "POST /api/mcp HTTP/1.1\r\nhost: localhost\r\n", &preface[..10], preface]
    {
        let mut socket = running.write(begun).await;
        assert!(!read_until(&mut socket, "200 OK").await.contains("200 OK"));
    }
}

#[tokio::test]
async fn a_head_that_trickles_ends_the_connection() {
    let running = listening(|listener| listener.header_timeout(BRIEF)).await;
    let mut socket = running.write("POST /api/mcp HTTP/1.1\r\nx-slow: ").await;
    in_time(async {
        while socket.write_all(b"a").await.is_ok() {
            sleep(BRIEF / 10).await;
        }
    })
    .await;
}

#[tokio::test]
async fn a_head_that_is_too_large_gets_431() {
    let running = listening(|listener| listener).await;
    let mut socket =
        running.write_call(Call::echo("a").with("x-large", "a".repeat(16 << 20))).await;
    assert!(read_until(&mut socket, "\r\n").await.starts_with("HTTP/1.1 431"));
}

#[tokio::test]
async fn a_connection_with_a_call_is_not_idle() {
    let limit = 5 * BRIEF;
    let cases = [Protocol::Http1, Protocol::Http2].map(|protocol| async move {
        let probe = Probe::new();
        let limits = |listener: HttpListener| listener.header_timeout(limit).idle_timeout(limit);
        let running = managed(probe.server(), limits).await;
        let mut client = running.connect(protocol).await;
        let outlast = async {
            probe.started().await;
            sleep(3 * limit).await;
            probe.release();
        };
        assert_eq!(tokio::join!(client.send(Call::named("wait")), outlast).0.text(), "done");
        // It would fail on a connection that was told to go away during the call.
        assert_eq!(client.send(Call::echo("again")).await.text(), "again");
        client.closed().await;
    });
    join_all(cases).await;
}

#[tokio::test]
async fn an_idle_connection_outlasts_the_header_timeout_but_its_next_head_does_not() {
    let limit = 5 * BRIEF;
    let running = listening(|listener| listener.header_timeout(limit)).await;
    let reused = [Protocol::Http1, Protocol::Http2].map(async |protocol| {
        let mut client = running.connect(protocol).await;
        client.send(Call::echo("a")).await;
        sleep(3 * limit).await;
        assert_eq!(client.send(Call::echo("b")).await.text(), "b");
    });
    let stalled = async {
        let mut socket = running.write_call(Call::echo("a")).await;
        read_until(&mut socket, "}]}}").await;
        socket.write_all(b"POST /api").await.unwrap();
        assert_eq!(read_until(&mut socket, "200 OK").await, "");
    };
    tokio::join!(join_all(reused), stalled);
}

#[tokio::test]
async fn the_idlest_connection_gives_way_to_a_new_one() {
    for protocol in [Protocol::Http1, Protocol::Http2] {
        let running = listening(|listener| listener.max_connections(2)).await;
        let (mut idlest, mut other) =
            (running.connect(protocol).await, running.connect(protocol).await);
        idlest.send(Call::echo("a")).await;
        other.send(Call::echo("b")).await;
        assert_eq!(running.send(Call::echo("new")).await.text(), "new");
        idlest.closed().await;
        assert_eq!(other.send(Call::echo("kept")).await.text(), "kept");
    }
}

#[tokio::test]
async fn a_connection_past_the_limit_waits_for_a_place() {
    let probe = Probe::new();
    let running = managed(probe.server(), |listener| listener.max_connections(1)).await;
    let first = running.write_call(Call::named("wait")).await;
    probe.started().await;
    let mut second = running.write_call(Call::echo("a")).await;
    // It can only fail if the limit does not hold.
    assert!(tokio::time::timeout(BRIEF, second.readable()).await.is_err());
    assert_eq!(probe.take_runs(), 0);
    drop(first);
    assert_eq!(read_until(&mut second, "\r\n").await, "HTTP/1.1 200 OK\r\n");
}

#[tokio::test]
async fn a_peer_that_never_reads_loses_its_place() {
    for protocol in [Protocol::Http1, Protocol::Http2] {
        let limits = |listener: HttpListener| {
            listener.max_connections(1).write_timeout(5 * BRIEF).header_timeout(Duration::MAX)
        };
        let running = listening(limits).await;
        let mut deaf = running.connect(protocol).await;
        let unread = deaf.open(Call::large_reply()).await;
        assert_eq!(unread.status(), 200);
        assert_eq!(running.send(Call::echo("served")).await.text(), "served", "{protocol:?}");
    }
}

#[tokio::test]
async fn a_peer_that_reads_slowly_keeps_its_place() {
    let limit = Duration::from_secs(2);
    let running = listening(|listener| listener.write_timeout(limit)).await;
    let mut client = running.connect(Protocol::Http2).await;
    let call = Call::tool(NEW, "echo", json!({ "text": "0123456789", "times": 200_000 }));
    let mut body = client.open(call).await.into_body();
    let mut received = 0;
    // A frame is at most 16 KiB, so all of them take more than twice the limit.
    while let Some(frame) = body.frame().await {
        received += frame.unwrap().into_data().unwrap().len();
        sleep(limit / 50).await;
    }
    assert!(received > 2_000_000);
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_peer_that_reads_its_socket_slowly_keeps_its_place() {
    let limit = Duration::from_secs(2);
    let running = listening(|listener| listener.write_timeout(limit)).await;
    let mut socket = running.write_call(Call::large_reply().with("connection", "close")).await;
    let mut received = vec![0; 60 << 15];
    // In each period, far less than the third of a socket's buffer that must drain for a write.
    for piece in received.chunks_mut(1 << 15) {
        in_time(socket.read_exact(piece)).await.unwrap();
        sleep(limit / 15).await;
    }
    in_time(socket.read_to_end(&mut received)).await.unwrap();
    assert!(received.len() > 16 << 20 && received.ends_with(b"}]}}"), "{}", received.len());
}

#[tokio::test]
async fn a_large_reply_arrives_whole() {
    for protocol in [Protocol::Http1, Protocol::Http2] {
        let mut client = listening(|listener| listener).await.connect(protocol).await;
        let call = Call::tool(NEW, "echo", json!({ "text": "0123456789", "times": 100_000 }));
        assert!(client.send(call).await.text() == "0123456789".repeat(100_000));
    }
}
