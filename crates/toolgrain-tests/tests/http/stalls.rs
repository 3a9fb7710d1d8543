//! A call that waits for a client which does not read its messages.

use std::time::Duration;

use futures_util::future::join_all;
use serde_json::json;
use tokio::time::sleep;
use toolgrain_core::{Context, LogLevel, Server, Tool};

use crate::support::*;

/// It has one slot, and a tool that logs 1,000 messages of 10 kB.
fn server() -> Server {
    let chatter = Tool::new("chatter", |context: Context| async move {
        for _ in 0..1000 {
            context.log(LogLevel::Info, "a".repeat(10_000)).await;
        }
        "done"
    });
    Probe::new().builder().client_logging().tool(chatter).max_running_calls(1).build().unwrap()
}

fn chatter() -> Call {
    let meta = json!({ "io.modelcontextprotocol/logLevel": "info" });
    Call::request(NEW, "tools/call", json!({ "name": "chatter", "_meta": meta }))
}

#[tokio::test]
async fn its_slot_is_freed_on_every_mount() {
    let cases = Mount::all().map(async |mount| {
        let running = mount.start_with(server(), |options| options.write_timeout(10 * BRIEF)).await;
        let mut deaf = running.connect(Protocol::Http2).await;
        let unread = deaf.open(chatter()).await;
        in_time(async { while running.send(Call::echo("next")).await.status == 503 {} }).await;
        let last = Events::new(unread).rest().await.pop().unwrap();
        assert!(last["error"]["message"].as_str().unwrap().contains("`write_timeout`"), "{last}");
    });
    join_all(cases).await;
}

#[tokio::test(start_paused = true)]
async fn a_client_that_reads_slowly_gets_every_message() {
    let mcp = handler(&server()).build().unwrap();
    let mut events = Events::new(mcp.handle(chatter().into_request()).await);
    for _ in 0..1000 {
        assert_eq!(events.message().await.unwrap()["params"]["level"], "info");
        sleep(Duration::from_secs(3)).await;
    }
    assert_eq!(events.rest().await[0]["result"]["content"][0]["text"], "done");
}
