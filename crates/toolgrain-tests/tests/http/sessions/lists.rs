//! Which lists a new session's first stream is told to refresh.

use tokio::task::yield_now;
use toolgrain_tests::talkative::extra_tool;

use super::host::*;
use crate::support::*;

#[tokio::test(start_paused = true)]
async fn none_on_a_replica_that_has_only_begun_to_listen() {
    let [(_, here), (_, there)] = replicas(&Probe::new());
    assert_silent(&mut Host::join(&here).await.listen(&there).await).await;
}

#[tokio::test(start_paused = true)]
async fn none_that_changed_before_its_handshake() {
    let (server, mcp) = serve(open_server(&Probe::new()));
    server.replace_group("extras", extra_tool()).unwrap();
    // A session's time is in whole microseconds of the real clock.
    std::thread::sleep(std::time::Duration::from_millis(1));
    assert_silent(&mut Host::join(&mcp).await.listen(&mcp).await).await;
}

#[tokio::test(start_paused = true)]
async fn one_that_changed_since_on_another_replica() {
    let [(near, here), (_, there)] = replicas(&Probe::new());
    let host = Host::join(&here).await;
    near.notifier().prompts_changed();
    yield_now().await;
    assert_eq!(heard(&mut host.listen(&there).await).await, [LISTS[1]]);
}
