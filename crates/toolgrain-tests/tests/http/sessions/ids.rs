//! What a session's id holds, and what counts as one.

use serde_json::{Value, json};
use toolgrain_core::Revision;

use super::host::*;
use crate::support::*;

#[tokio::test]
async fn an_id_is_short_visible_and_new_whatever_the_clients_name() {
    let (_, mcp) = serve(open_server(&Probe::new()));
    for name in ["a.b,c\r\nSet-Cookie: d".into(), "aé🦀".repeat(100_000), "host".to_owned()] {
        let [host, other] = [(); 2].map(|()| answer(&mcp, hello(OLD, &name)));
        let (host, other) = (Host::from(&host.await), Host::from(&other.await));
        assert!(host.id.len() <= 256 && host.id.bytes().all(|it| it.is_ascii_graphic()));
        assert_ne!(host.id, other.id);
        let about = about(&mcp, host.tool("about")).await;
        let known = about["name"].as_str().unwrap();
        assert!(name.starts_with(known) && known.len() >= name.len().min(100), "{known}");
    }
}

#[tokio::test]
async fn the_longest_handshake_still_has_a_session() {
    let (_, mcp) = serve(open_server(&Probe::new()));
    let params = json!({
        "protocolVersion": OLD.as_str(),
        "capabilities": { "elicitation": { "form": {}, "url": {} }, "sampling": {}, "roots": {} },
        "clientInfo": { "name": "n".repeat(5000), "version": "v".repeat(5000) },
    });
    let host = Host::from(&answer(&mcp, Call::request(OLD, "initialize", params.clone())).await);
    assert!(host.id.len() <= 256);
    assert_eq!(about(&mcp, host.tool("about")).await["capabilities"], params["capabilities"]);
}

#[tokio::test]
async fn an_id_that_is_not_ours_counts_as_none() {
    let (_, mcp) = serve(open_server(&Probe::new()));
    let (host, other) = (Host::join(&mcp).await, Host::join(&mcp).await);
    let id = &host.id;
    for foreign in [
        String::new(),
        "5f0c3a52-6c1e-4a0e-9d57-0a4f3e2b1c9d".into(),
        "é.......".into(),
        id[..30].into(),
        id.replace("2025-11-25", "2026-07-28"),
        format!("{id}{}", "A".repeat(256)),
        format!("{id}.more"),
        format!("{id}, {}", other.id),
    ] {
        let about = about(&mcp, host.tool("about").with(ID, &foreign)).await;
        assert_eq!(about["name"], Value::Null, "{foreign}");
        assert_eq!(answer(&mcp, host.get().with(ID, &foreign)).await.status, 405);
    }
}

#[tokio::test]
async fn a_repeated_header_counts_only_if_it_agrees() {
    let (_, mcp) = serve(open_server(&Probe::new()));
    let (host, other) = (Host::join(&mcp).await, Host::join(&mcp).await);
    let call = host.tool("about");
    for same in
        [call.clone().and(ID, &host.id), call.clone().with(ID, format!("{0}, {0}", host.id))]
    {
        assert_eq!(about(&mcp, same).await["name"], "host");
    }
    assert_eq!(about(&mcp, call.and(ID, &other.id)).await["name"], Value::Null);
}

#[tokio::test]
async fn an_id_gives_the_revision_of_a_request_that_names_none() {
    let (_, mcp) = serve(open_server(&Probe::new()));
    for revision in Revision::ALL.iter().filter(|it| it.has_handshake()) {
        let host = Host::from(&answer(&mcp, hello(*revision, "host")).await);
        let call = host.tool("about").without("mcp-protocol-version");
        assert_eq!(about(&mcp, call).await["revision"], revision.as_str());
    }
}

#[tokio::test(start_paused = true)]
async fn a_request_of_2026_has_no_session() {
    let probe = Probe::new();
    let (_, mcp) = serve(open_server(&probe));
    let host = Host::join(&mcp).await;
    let expected = json!({ "revision": NEW.as_str(), "name": null, "capabilities": {} });
    assert_eq!(about(&mcp, host.sign(Call::named("about"))).await, expected);
    let mut call = stream(&mcp, host.sign(Call::watched(NEW, "wait"))).await;
    answer(&mcp, host.cancel(1)).await;
    assert_eq!(heard(&mut call).await, ["notifications/progress"]);
}

#[tokio::test]
async fn only_a_handshake_that_succeeds_gets_an_id() {
    let (_, mcp) = serve(protected_server(&Probe::new()));
    let host = Host::join(&mcp).await;
    let refused = [hello(OLD, "host").token("rubbish"), host.request("initialize", json!({}))];
    for call in refused.into_iter().chain([host.tool("echo")]) {
        assert_eq!(answer(&mcp, call).await.header(ID), None);
    }
    assert_ne!(Host::from(&answer(&mcp, host.sign(hello(OLD, "host"))).await).id, host.id);
    for call in [host.tool("echo"), host.get(), host.cancel(1)] {
        assert_eq!(answer(&mcp, call.without("authorization")).await.status, 401);
    }
}

#[tokio::test]
async fn without_the_setting_an_id_means_nothing_and_errors_name_it() {
    let (server, with_sessions) = serve(open_server(&Probe::new()));
    let (host, mcp) = (Host::join(&with_sessions).await, handler(&server).build().unwrap());
    let greeting = answer(&mcp, hello(OLD, "host")).await;
    assert_eq!(greeting.header(ID), None);
    let offered = greeting.json()["result"]["capabilities"].to_string();
    assert!(["subscribe", "listChanged", "logging"].iter().all(|it| !offered.contains(it)));

    assert!(text(&answer(&mcp, host.tool("ask_name")).await.json()).contains("`sessions()`"));
    answer(&mcp, host.subscribe(INBOX)).await.assert_refused(200, "`sessions()`");
    assert_eq!(answer(&mcp, host.tool("log")).await.text(), "logged");
    assert_eq!(answer(&mcp, host.get()).await.status, 405);
    assert_eq!(answer(&mcp, host.reply(&json!({ "id": "ask-1" }), "Ada")).await.status, 202);
}

#[tokio::test]
async fn what_cannot_stream_is_told_why() {
    let (server, mcp) = serve(open_server(&Probe::new()));
    let call = Host::join(&mcp).await.tool("ask_name").with("accept", "application/json");
    assert!(text(&answer(&mcp, call).await.json()).contains("event stream"));

    let mistake = handler(&server).sessions().json_only().build().unwrap_err();
    assert!(mistake.to_string().contains("`json_only`"));
    let mcp = handler(&server).json_only().build().unwrap();
    let listen = Call::request(NEW, "subscriptions/listen", json!({ "notifications": {} }));
    answer(&mcp, listen).await.assert_refused(400, "`json_only`");
}
