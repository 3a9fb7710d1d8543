//! The limits on a request's body.

use std::{convert::Infallible, io};

use axum::body::Body;
use bytes::Bytes;
use futures_util::{StreamExt, stream};
use http::Request;
use tokio::io::AsyncWriteExt;

use crate::support::*;

/// The call with its body in pieces, of no declared length, and with or without an end.
fn streamed(call: Call, piece: usize, ends: bool) -> Request<Body> {
    let pieces: Vec<_> = call.bytes().chunks(piece).map(Bytes::copy_from_slice).collect();
    let pieces = stream::iter(pieces).chain(stream::pending().take(usize::from(!ends)));
    call.into_request().map(|_| Body::from_stream(pieces.map(Ok::<_, Infallible>)))
}

#[tokio::test]
async fn a_body_past_the_limit_gets_413_before_its_end() {
    for (mount, protocol) in Mount::with_protocols() {
        let probe = Probe::new();
        let running = mount.start(probe.builder().max_message_bytes(1000).build().unwrap()).await;
        let send = async |request| {
            let mut client = running.connect(protocol).await;
            Answer::read(client.request(request).await).await
        };
        let (fits, too_large) = (Call::echo("a").padded(1000), Call::echo("a").padded(1001));

        let declared = too_large.clone().into_request().map(Body::new);
        send(declared).await.assert_refused(413, "`max_message_bytes`");
        let endless = send(streamed(too_large, 300, false)).await;
        endless.assert_refused(413, "`max_message_bytes`");
        assert_eq!((probe.take_runs(), &endless.json()["id"]), (0, &1.into()));
        assert_eq!(send(streamed(fits, 7, true)).await.text(), "a");
    }
}

#[tokio::test]
async fn a_body_that_stalls_gets_408() {
    for (mount, protocol) in Mount::with_protocols() {
        let server = Probe::new().server();
        let running = mount.start_with(server, |options| options.body_timeout(BRIEF)).await;
        let mut client = running.connect(protocol).await;
        let response = client.request(streamed(Call::echo("a"), 100, false)).await;
        Answer::read(response).await.assert_refused(408, "`body_timeout`");
    }
}

#[tokio::test(start_paused = true)]
async fn a_body_that_trickles_gets_408_by_default() {
    let mcp = handler(&Probe::new().server()).build().unwrap();
    let trickle = stream::repeat(" ").then(|space| async move {
        tokio::time::sleep(BRIEF).await;
        Ok::<_, Infallible>(space)
    });
    let request = Call::echo("a").into_request().map(|_| Body::from_stream(trickle));
    Answer::read(in_time(mcp.handle(request)).await).await.assert_refused(408, "30s");
}

#[tokio::test]
async fn a_body_that_breaks_off_runs_nothing() {
    let probe = Probe::new();
    let mcp = handler(&probe.server()).build().unwrap();
    let call = Call::echo("a");
    let pieces = stream::iter([Ok(call.bytes()), Err(io::Error::other("reset"))]);
    let request = call.into_request().map(|_| Body::from_stream(pieces));
    Answer::read(mcp.handle(request).await).await.assert_refused(400, "broke off");
    assert_eq!(probe.take_runs(), 0);
}

#[tokio::test]
async fn running_calls_hold_their_bytes_and_more_get_503() {
    for mount in Mount::all() {
        let probe = Probe::new();
        let server = probe.builder().max_message_bytes(1000).max_held_bytes(2500);
        let running = mount.start(server.build().unwrap()).await;
        let hold = async || running.send(Call::named("wait").padded(1000)).await.text();
        let meanwhile = async {
            probe.started().await;
            probe.started().await;
            let refused = running.send(Call::echo("a").padded(1000)).await;
            refused.assert_refused(503, "`max_held_bytes`");
            assert_eq!(refused.header("retry-after"), Some("1"));
            assert_eq!(running.send(Call::echo("small")).await.text(), "small");
            probe.release();
        };
        tokio::join!(hold(), hold(), meanwhile);
        assert_eq!(running.send(Call::echo("a").padded(1000)).await.text(), "a");
    }
}

#[tokio::test(start_paused = true)]
async fn an_upload_counts_what_has_arrived_until_it_is_given_up() {
    let server = Probe::new().builder().max_message_bytes(1000).max_held_bytes(1000);
    let mcp = handler(&server.build().unwrap()).build().unwrap();
    let stalled = mcp.handle(streamed(Call::echo("a").padded(600), 100, false));
    let meanwhile = async {
        tokio::time::sleep(BRIEF).await;
        assert_eq!(answer(&mcp, Call::echo("a").padded(401)).await.status, 503);
        assert_eq!(answer(&mcp, Call::echo("a").padded(400)).await.status, 200);
    };
    assert_eq!(tokio::join!(stalled, meanwhile).0.status(), 408);
    assert_eq!(answer(&mcp, Call::echo("a").padded(1000)).await.status, 200);
}

#[tokio::test]
async fn a_client_that_reads_only_after_its_upload_gets_its_refusal() {
    let server = Probe::new().protected(auth(RESOURCE)).build().unwrap();
    let running = Mount::Listener.start(server).await;
    // Far more than the sockets' buffers take.
    let upload = Call::echo("a").padded(48 << 20);
    for (call, status) in [(upload.clone().token("ann+read"), 413), (upload, 401)] {
        let mut socket = running.write(call.head()).await;
        in_time(socket.write_all(&call.bytes())).await.unwrap();
        let response = read_until(&mut socket, "}}").await;
        assert!(response.starts_with(&format!("HTTP/1.1 {status}")), "{response}");
    }
}

#[tokio::test]
async fn a_refusal_that_leaves_a_body_unread_says_that_the_connection_ends() {
    for mount in Mount::all() {
        let running = mount.start(Probe::new().protected(auth(RESOURCE)).build().unwrap()).await;
        let mut client = running.connect(Protocol::Http1).await;
        for call in [Call::get(PATH).token("ann+read"), Call::named("delete").token("ann+read")] {
            assert_eq!(client.send(call).await.header("connection"), None);
        }
        // Otherwise a client would send its next request on a connection that is closing.
        let (answer, _) = client.send_if_asked(Call::named("whoami")).await;
        assert_eq!((answer.status, answer.header("connection")), (401, Some("close")));
    }
}
