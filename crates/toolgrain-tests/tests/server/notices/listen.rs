//! `subscriptions/listen`: its messages, its bad input and its limits.

use std::time::Duration;

use serde_json::json;
use toolgrain_core::{CancellationToken, ErrorCode, HandleOptions, Resource};
use toolgrain_tests::{
    listening::Listener,
    talkative::{UPDATED, extra_tool, talkative},
};

use super::{INBOX, TOOLS, assert_follows, assert_hears, follow};
use crate::support::*;

#[track_caller]
fn assert_refusal(listener: &Listener, expected: ErrorCode, naming: &str) {
    assert_eq!(code(&listener.first), expected);
    assert_contains(listener.first["error"]["message"].as_str().unwrap(), naming);
}

#[tokio::test(start_paused = true)]
async fn every_message_names_the_subscription_and_only_what_was_asked_for_comes() {
    let server = talkative(builder()).build().unwrap();
    let mut listener = follow(&server, &[INBOX, INBOX], HandleOptions::new()).await;
    let meta = json!({ "io.modelcontextprotocol/subscriptionId": 1 });
    let honoured = json!({ "toolsListChanged": true, "resourceSubscriptions": [INBOX] });
    assert_eq!(listener.first["params"], json!({ "_meta": meta, "notifications": honoured }));

    let notifier = server.notifier();
    notifier.prompts_changed();
    notifier.resource_updated("notes://ann/1");
    std::thread::spawn(move || notifier.resource_updated(INBOX)).join().unwrap();
    let params = json!({ "_meta": meta, "uri": INBOX });
    assert_eq!(
        listener.take().await,
        [json!({ "jsonrpc": "2.0", "method": UPDATED, "params": params })]
    );
    server.replace_group("extras", extra_tool()).unwrap();
    assert_hears(&mut listener, &[TOOLS]).await;

    server.shutdown().await;
    let last = listener.take().await.remove(0);
    assert_eq!(last["result"]["_meta"]["io.modelcontextprotocol/subscriptionId"], 1);
}

#[tokio::test(start_paused = true)]
async fn a_server_that_cannot_change_honours_nothing() {
    let listener = follow(&server_of(named("a")), &[INBOX], HandleOptions::new()).await;
    assert_eq!(listener.first["params"]["notifications"], json!({}));
}

#[tokio::test(start_paused = true)]
async fn any_spelling_is_told_in_the_clients_own() {
    let server = talkative(builder()).build().unwrap();
    let spellings = ["NOTES://ann/%61b", "notes://ann/ab"];
    let mut listener = follow(&server, &spellings, HandleOptions::new()).await;
    assert_follows(&listener, &spellings);
    for uri in ["notes://ann/ab", "Notes://ann/a%62", "notes://ann/x/../ab"] {
        server.notifier().resource_updated(uri);
        assert_hears(&mut listener, &spellings).await;
    }
    for uri in ["notes://ann/AB", "notes://ann/ab?v=2", "notes://ann/ab/c", "", "%", "é://\0#?"] {
        server.notifier().resource_updated(uri);
        assert_hears(&mut listener, &[]).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_malformed_filter_is_refused_and_odd_uris_are_left_out() {
    let server = talkative(builder()).build().unwrap();
    for (filter, naming) in [
        (json!(null), "notifications"),
        (json!([]), "notifications"),
        (json!({ "resourceSubscriptions": INBOX }), "resourceSubscriptions"),
        (json!({ "resourceSubscriptions": [INBOX, 7] }), "resourceSubscriptions"),
    ] {
        let listener = Listener::open(&server, filter, HandleOptions::new()).await;
        assert_refusal(&listener, ErrorCode::INVALID_PARAMS, naming);
    }
    let (long, query) =
        (format!("notes://a/{:a>3000}", ""), format!("{INBOX}?{}", "a&".repeat(300)));
    let uris = ["", "%", "é://\0#?", &long, &query, INBOX];
    assert_follows(&follow(&server, &uris, HandleOptions::new()).await, &[INBOX]);
}

#[tokio::test(start_paused = true)]
async fn a_read_that_fails_refuses_only_its_own_uri() {
    let slow = Resource::new("a://slow", "slow", std::future::pending::<&'static str>);
    async fn broken() -> &'static str {
        panic!("the read broke")
    }
    let server = talkative(builder().on_error(|_| {}))
        .resource(slow.timeout(Duration::from_secs(1)).subscribable())
        .resource(Resource::new("a://broken", "broken", broken).subscribable())
        .resource(Resource::new("a://asks", "asks", ask_name).subscribable())
        .resource(Resource::new("a://plain", "plain", || async { "" }))
        .build()
        .unwrap();
    let uris = ["a://slow", "a://broken", "a://asks", "a://plain", INBOX];
    let options = HandleOptions::new().cancel(CancellationToken::new());
    let mut listener = follow(&server, &uris, options).await;
    assert_follows(&listener, &[INBOX]);
    uris.iter().for_each(|uri| server.notifier().resource_updated(uri));
    assert_hears(&mut listener, &[INBOX]).await;
}

#[tokio::test(start_paused = true)]
async fn each_limit_names_itself() {
    let server = talkative(builder()).max_streams(1).max_subscriptions(1).build().unwrap();
    let open = async |uris: &[&str]| follow(&server, uris, HandleOptions::new()).await;
    assert_refusal(
        &open(&[INBOX, "notes://a/1"]).await,
        ErrorCode::INVALID_PARAMS,
        "`max_subscriptions`",
    );
    let _first = open(&[INBOX]).await;
    assert_refusal(&open(&[INBOX]).await, ErrorCode::UNAVAILABLE, "`max_streams`");
}

#[tokio::test(start_paused = true)]
async fn streams_leave_memory_and_slots_to_calls_and_give_theirs_back() {
    let limited = talkative(builder()).max_held_bytes(4 << 20).max_running_calls(1);
    let server = limited.build().unwrap();
    let mut counts = Vec::new();
    for _ in 0..2 {
        let mut open = Vec::new();
        let refused = loop {
            let listener = follow(&server, &[INBOX], HandleOptions::new()).await;
            if listener.first["error"].is_object() {
                break listener;
            }
            open.push(listener);
        };
        assert_refusal(&refused, ErrorCode::UNAVAILABLE, "`max_held_bytes`");
        let reply = handle(&server, call(LATEST, "log"), HandleOptions::new()).await.unwrap();
        assert_eq!(text(&reply), "logged");
        counts.push(open.len());
        drop(open);
        tokio::time::sleep(Duration::from_millis(1)).await;
    }
    assert!(counts[0] > 100 && counts[0] == counts[1], "{counts:?}");
}
