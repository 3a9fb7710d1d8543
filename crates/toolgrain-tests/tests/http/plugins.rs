//! A plugin's method over HTTP.

use serde_json::json;
use toolgrain_core::Server;
use toolgrain_tests::countdown::Countdown;

use crate::support::*;

fn run(seconds: u8) -> Call {
    Call::request(NEW, "countdown/run", json!({ "name": "launch", "seconds": seconds }))
}

#[tokio::test]
async fn it_has_the_checks_of_a_built_in_method_on_every_mount() {
    for mount in Mount::all() {
        let server = Server::builder("test", "1.0.0").auth(auth(RESOURCE)).plugin(Countdown);
        let running = mount.start(server.build().unwrap()).await;
        assert_eq!(running.send(run(0)).await.status, 401);
        let signed_in = run(0).token("ann+read");
        running
            .send(signed_in.clone().with("mcp-name", "other"))
            .await
            .assert_refused(400, "Mcp-Name");
        running.send(signed_in.clone().without("mcp-name")).await.assert_refused(400, "Mcp-Name");
        assert_eq!(running.send(signed_in).await.json()["result"]["finished"], "launch");
    }
}

#[tokio::test(start_paused = true)]
async fn a_client_that_reads_late_gets_every_notification() {
    let server = Server::builder("test", "1.0.0").plugin(Countdown).build().unwrap();
    let response = handler(&server).build().unwrap().handle(run(60).into_request()).await;
    tokio::time::sleep(std::time::Duration::from_secs(25)).await;
    let mut messages = Events::new(response).rest().await;
    assert_eq!(messages.pop().unwrap()["result"]["finished"], "launch");
    let left: Vec<_> =
        messages.iter().map(|sent| sent["params"]["left"].as_u64().unwrap()).collect();
    assert_eq!(left, (1..=60).rev().collect::<Vec<_>>());
}

#[tokio::test]
async fn a_client_that_takes_no_stream_is_told_so() {
    let server = Server::builder("test", "1.0.0").plugin(Countdown).build().unwrap();
    let call = run(1).with("accept", "application/json");
    answer(&handler(&server).build().unwrap(), call).await.assert_refused(400, "text/event-stream");
}
