//! What cancels a call over HTTP, and what does not.

use serde_json::json;

use crate::support::*;

#[tokio::test]
async fn a_disconnect_cancels_the_call() {
    for mount in Mount::all() {
        let probe = Probe::new();
        let running = mount.start(probe.server()).await;
        for call in [Call::named("wait"), Call::batch(&["wait"])] {
            let socket = running.write_call(call).await;
            probe.started().await;
            drop(socket);
            probe.cancelled().await;
        }
        assert_eq!(running.send(Call::echo("next")).await.text(), "next");
        assert_eq!(probe.reports.take(), []);
    }
}

#[tokio::test]
async fn resetting_an_http2_stream_cancels_its_call_and_keeps_the_connection() {
    for mount in Mount::all() {
        let probe = Probe::new();
        let running = mount.start(probe.server()).await;
        let mut client = running.connect(Protocol::Http2).await;
        tokio::select! {
            answer = client.send(Call::named("wait")) => panic!("{answer:?}"),
            () = probe.started() => {}
        }
        probe.cancelled().await;
        assert_eq!(client.send(Call::echo("next")).await.text(), "next");
    }
}

#[tokio::test]
async fn closing_the_event_stream_cancels_the_call() {
    for (mount, protocol) in Mount::with_protocols() {
        let probe = Probe::new();
        let running = mount.start(probe.server()).await;
        let mut client = running.connect(protocol).await;
        let mut events = Events::new(client.open(Call::watched(NEW, "wait")).await);
        assert_eq!(events.message().await.unwrap()["method"], "notifications/progress");
        drop((events, client));
        probe.cancelled().await;
    }
}

#[tokio::test]
async fn a_cancellation_notice_does_not_reach_another_clients_call_of_the_same_id() {
    let probe = Probe::new();
    let mcp = handler(&probe.server()).build().unwrap();
    let notice = json!({ "jsonrpc": "2.0", "method": "notifications/cancelled", "params": { "requestId": 1 } });
    let other_client = async {
        probe.started().await;
        assert_eq!(answer(&mcp, Call::plain(notice)).await.status, 202);
        tokio::task::yield_now().await;
        probe.release();
    };
    let (waited, ()) = tokio::join!(answer(&mcp, Call::named("wait")), other_client);
    assert_eq!(waited.text(), "done");
}
