//! The life of a session's stream, and of its log level.

use std::time::{Duration, SystemTime};

use serde_json::json;
use tokio::time::sleep;
use toolgrain_core::{Auth, Identity, Resource, verifier_fn};
use toolgrain_tests::talkative::{extra_tool, gist};

use super::host::*;
use crate::support::*;

const MINUTE: Duration = Duration::from_secs(60);

#[tokio::test(start_paused = true)]
async fn a_server_with_nothing_to_announce_has_no_stream() {
    let (_, mcp) = serve(Probe::new().builder());
    answer(&mcp, Host::join(&mcp).await.get()).await.assert_refused(405, "nothing to announce");
}

#[tokio::test(start_paused = true)]
async fn a_get_or_a_question_is_told_which_header_it_lacks() {
    let (_, mcp) = serve(open_server(&Probe::new()));
    let host = Host::join(&mcp).await;
    for (get, naming) in [
        (host.get().with("accept", "*/*"), "text/event-stream"),
        (host.get().without(ID), "Mcp-Session-Id"),
        (host.get().with(ID, "stale"), "Mcp-Session-Id"),
    ] {
        let refusal = answer(&mcp, get).await;
        refusal.assert_refused(405, naming);
        assert_eq!(refusal.header("allow"), Some("POST"));
    }
    let failure = answer(&mcp, host.tool("ask_name").without(ID)).await.json();
    assert!(text(&failure).contains("`Mcp-Session-Id`"), "{failure}");
}

#[tokio::test(start_paused = true)]
async fn a_stream_that_reopens_is_told_to_refresh() {
    let (server, mcp) = serve(open_server(&Probe::new()));
    let host = Host::join(&mcp).await;
    assert_silent(&mut host.listen(&mcp).await).await;
    answer(&mcp, host.subscribe(INBOX)).await;
    server.replace_group("extras", extra_tool()).unwrap();
    assert_eq!(heard(&mut host.listen(&mcp).await).await, [LISTS[0], INBOX]);
    let later = host.a_minute_older();
    assert_eq!(heard(&mut later.listen(&mcp).await).await, [&LISTS[..], &[INBOX]].concat());
}

#[tokio::test(start_paused = true)]
async fn a_reopened_stream_follows_only_what_its_token_can_read() {
    let secret = Resource::new("a://secret", "secret", || async { "" }).required_scopes(["admin"]);
    let (server, mcp) = serve(protected_server(&Probe::new()).resource(secret.subscribable()));
    let reader = Host::join(&mcp).await;
    assert_eq!(answer(&mcp, reader.subscribe("a://secret")).await.status, 403);
    drop(reader.as_caller("ann+read+admin").follow(&mcp, "a://secret").await);
    let mut notices = reader.listen(&mcp).await;
    server.notifier().resource_updated("a://secret");
    assert_silent(&mut notices).await;
}

#[tokio::test(start_paused = true)]
async fn notices_for_a_client_that_does_not_read_merge() {
    let (server, mcp) = serve(open_server(&Probe::new()));
    let host = Host::join(&mcp).await;
    let mut notices = host.follow(&mcp, INBOX).await;
    answer(&mcp, host.subscribe("notes://ann/1")).await;
    for _ in 0..5_000 {
        server.notifier().resource_updated(INBOX);
        tokio::task::yield_now().await;
    }
    server.notifier().resource_updated("notes://ann/1");
    let all = heard(&mut notices).await;
    assert!(all.len() < 50 && all.iter().any(|it| it == "notes://ann/1"), "{all:?}");
}

#[tokio::test(start_paused = true)]
async fn a_stream_ends_after_an_hour_and_each_opening_renews_the_subscriptions() {
    let (_, mcp) = serve(open_server(&Probe::new()));
    let host = Host::join(&mcp).await;
    answer(&mcp, host.subscribe(INBOX)).await;
    for _ in 0..4 {
        let mut notices = host.listen(&mcp).await;
        sleep(59 * MINUTE).await;
        assert_eq!(heard(&mut notices).await.last().unwrap(), INBOX);
        sleep(2 * MINUTE).await;
        assert_eq!(heard(&mut notices).await, ["end"]);
    }
    sleep(121 * MINUTE).await;
    assert!(!heard(&mut host.listen(&mcp).await).await.iter().any(|it| it == INBOX));
}

#[tokio::test(start_paused = true)]
async fn a_stream_ends_when_its_token_expires() {
    let brief = verifier_fn(|_| async {
        Ok(Identity::new("ann").with_expiry(SystemTime::now() + 5 * MINUTE))
    });
    let auth = Auth::new(RESOURCE, brief).authorization_servers([ISSUER]);
    let (_, mcp) = serve(open_server(&Probe::new()).auth(auth));
    let mut notices = Host::join(&mcp).await.follow(&mcp, INBOX).await;
    sleep(3 * MINUTE).await;
    assert_silent(&mut notices).await;
    sleep(3 * MINUTE).await;
    assert_eq!(heard(&mut notices).await, ["end"]);
}

#[tokio::test(start_paused = true)]
async fn log_messages_follow_the_sessions_level() {
    let (_, mcp) = serve(open_server(&Probe::new()));
    let (host, other) = (Host::join(&mcp).await, Host::join(&mcp).await);
    let set = |level: &str| host.request("logging/setLevel", json!({ "level": level }));
    assert_eq!(answer(&mcp, set("debug")).await.json()["result"], json!({}));
    assert_eq!(answer(&mcp, set("loud")).await.outcome(), (200, Some(-32602)));
    let all = stream(&mcp, host.tool("log")).await.rest().await;
    assert_eq!(gist(&all), ["debug", "info", "error", "response"]);
    let expected = json!({ "level": "info", "data": "Two\n\ndata: lines", "logger": "log" });
    assert_eq!(all[1]["params"], expected);
    let usual = stream(&mcp, other.tool("log")).await.rest().await;
    assert_eq!(gist(&usual), ["info", "error", "response"]);
}

#[tokio::test(start_paused = true)]
async fn log_messages_follow_the_requests_level_in_2026() {
    let (_, mcp) = serve(open_server(&Probe::new()));
    let at = |level: &str| {
        let meta = json!({ "io.modelcontextprotocol/logLevel": level });
        Call::request(NEW, "tools/call", json!({ "name": "log", "_meta": meta }))
    };
    assert_eq!(gist(&stream(&mcp, at("warning")).await.rest().await), ["error", "response"]);
    assert_eq!(answer(&mcp, Call::named("log")).await.text(), "logged");
    assert_eq!(answer(&mcp, at("loud")).await.outcome(), (400, Some(-32602)));
}
