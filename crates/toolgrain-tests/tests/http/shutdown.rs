//! Graceful shutdown, on every mount.

use std::{future::pending, time::Duration};

use serde_json::json;
use toolgrain_core::{Context, Progress, Tool};

use crate::support::*;

#[tokio::test]
async fn a_call_in_flight_finishes_and_an_idle_connection_ends() {
    for (mount, protocol) in Mount::with_protocols() {
        let probe = Probe::new();
        let running = mount.start(probe.server()).await;
        let (mut busy, mut idle) =
            (running.connect(protocol).await, running.connect(protocol).await);
        idle.send(Call::echo("a")).await;
        let close = async {
            probe.started().await;
            running.server.lifecycle().close();
            idle.closed().await;
            probe.release();
        };
        assert_eq!(tokio::join!(busy.send(Call::named("wait")), close).0.text(), "done");
        running.stopped().await;
    }
}

#[tokio::test]
async fn a_call_past_the_deadline_is_cancelled_and_its_client_is_told() {
    for (mount, protocol) in Mount::with_protocols() {
        let probe = Probe::new();
        let server = probe.builder().shutdown_timeout(Duration::ZERO).build().unwrap();
        let running = mount.start(server).await;
        let mut client = running.connect(protocol).await;
        let close = async {
            probe.started().await;
            running.server.lifecycle().close();
            probe.cancelled().await;
        };
        let (answer, ()) = tokio::join!(client.send(Call::named("wait")), close);
        answer.assert_refused(500, "may have had its effect");
        assert_eq!(answer.json()["id"], 1);
        running.stopped().await;
    }
}

#[tokio::test]
async fn an_open_stream_whose_tool_ignores_cancellation_does_not_hang_it() {
    let stubborn = |context: Context| async move {
        context.progress(Progress::new(1.0));
        pending::<()>().await;
    };
    for (mount, protocol) in Mount::with_protocols() {
        let server = Probe::new().builder().tool(Tool::new("stubborn", stubborn));
        let server = server.shutdown_timeout(Duration::ZERO).grace_period(BRIEF).build().unwrap();
        let running = mount.start(server).await;
        let mut client = running.connect(protocol).await;
        let events = Events::new(client.open(Call::watched(NEW, "stubborn")).await);
        running.server.lifecycle().close();
        let [_, last] = &events.rest().await[..] else { panic!("not two messages") };
        assert_eq!((&last["id"], &last["error"]["code"]), (&json!(1), &json!(-32603)));
        running.stopped().await;
    }
}

#[tokio::test]
async fn peers_that_stall_or_never_read_do_not_hang_the_listener() {
    let server = Probe::new().builder().shutdown_timeout(BRIEF).grace_period(BRIEF);
    let server = server.build().unwrap();
    let never = Duration::from_secs(3600);
    let running = managed(server, |listener| {
        let listener = listener.configure(move |options| options.body_timeout(never));
        listener.header_timeout(never).write_timeout(never)
    });
    let running = running.await;
    let _stalled = [running.write("").await, running.write(Call::echo("a").head()).await];
    let mut deaf = running.write_call(Call::large_reply()).await;
    read_until(&mut deaf, "200 OK").await;
    running.server.lifecycle().close();
    running.stopped().await;
}

#[tokio::test]
async fn a_closed_server_answers_503_and_runs_nothing() {
    let probe = Probe::new();
    let server = probe.server();
    let mcp = handler(&server).build().unwrap();
    server.shutdown().await;
    let notification =
        Call::plain(json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }));
    for call in [Call::echo("a"), Call::batch(&["echo"]), notification] {
        answer(&mcp, call).await.assert_refused(503, "shutting down");
    }
    assert_eq!(probe.take_runs(), 0);
}

#[tokio::test]
async fn a_request_still_arriving_at_shutdown_gets_503() {
    for mount in Mount::all() {
        let probe = Probe::new();
        let running = mount.start(probe.server()).await;
        let call = Call::tool(OLD, "echo", json!({})).with("expect", "100-continue");
        let mut socket = running.write(call.head()).await;
        assert!(read_until(&mut socket, "\r\n\r\n").await.starts_with("HTTP/1.1 100"));
        running.server.lifecycle().close();
        tokio::io::AsyncWriteExt::write_all(&mut socket, &call.bytes()).await.unwrap();
        assert!(read_until(&mut socket, "\r\n").await.starts_with("HTTP/1.1 503"));
        assert_eq!(probe.take_runs(), 0);
    }
}

#[tokio::test]
async fn a_connection_that_waits_to_be_accepted_gets_503_and_no_reset() {
    let probe = Probe::new();
    let running = managed(probe.server(), |listener| listener.max_connections(1)).await;
    let _first = running.write_call(Call::named("wait")).await;
    probe.started().await;
    let mut waiting = running.write_call(Call::echo("a")).await;
    running.server.lifecycle().close();
    assert!(read_until(&mut waiting, "\r\n").await.starts_with("HTTP/1.1 503"));
}

#[tokio::test]
async fn peers_that_stall_or_never_read_do_not_hang_an_app() {
    let server = Probe::new().builder().shutdown_timeout(BRIEF).grace_period(BRIEF);
    let running = Mount::Nested.start(server.build().unwrap()).await;
    let _stalled = running.write("POST /api").await;
    let mut deaf = running.write_call(Call::large_reply()).await;
    read_until(&mut deaf, "200 OK").await;
    running.server.lifecycle().close();
    running.stopped().await;
}
