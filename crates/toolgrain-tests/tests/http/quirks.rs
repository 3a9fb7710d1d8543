//! What real clients send, under default settings.

use http::Method;
use serde_json::json;
use toolgrain_core::{Resource, Revision, Server, Tool};
use toolgrain_http::HttpParts;

use crate::support::*;

#[tokio::test]
async fn loose_headers_and_a_final_slash_are_served_as_json() {
    let call = || Call::echo("a");
    for (mount, protocol) in Mount::with_protocols() {
        let mut client = mount.start(Probe::new().server()).await.connect(protocol).await;
        for call in [
            call(),
            call().with("accept", "*/*"),
            call().with("accept", "application/json"),
            call().with("accept", "text/html, Application/*;q=0.1"),
            call().with("accept", "text/event-stream").and("accept", "application/json"),
            call().with("accept", ""),
            call().without("accept"),
            call().with("content-type", "Application/JSON; charset=UTF-8"),
            call().with("content-type", "application/json, application/json"),
            call().with("mcp-protocol-version", "2026-07-28, 2026-07-28"),
            call().with("mcp-method", "tools/call,tools/call").with("mcp-name", "echo, echo"),
            call().with("host", "LocalHost:8080"),
            call().with("host", "[::1]:3000"),
            call().at("/api/mcp/"),
        ] {
            let answer = client.send(call.clone()).await;
            assert_eq!(answer.status, 200, "{call:?}");
            assert_eq!(answer.text(), "a");
        }
    }
}

#[tokio::test]
async fn no_header_of_a_request_comes_back_or_reaches_the_next() {
    for (mount, protocol) in Mount::with_protocols() {
        let user =
            |request: HttpParts| async move { format!("{:?}", request.headers.get("x-user")) };
        let server =
            Server::builder("test", "1.0.0").tool(Tool::new("user", user)).build().unwrap();
        let mut client = mount.start(server).await.connect(protocol).await;
        let call = || Call::tool(NEW, "user", json!({}));
        let first = client.send(call().with("x-user", "ann")).await;
        assert_eq!((first.text(), first.header("x-user")), (r#"Some("ann")"#.into(), None));
        assert_eq!(client.send(call()).await.text(), "None");
    }
}

#[tokio::test]
async fn other_methods_get_the_challenge_first_and_405_with_a_token() {
    for (mount, protocol) in Mount::with_protocols() {
        let server = Probe::new().protected(auth(RESOURCE)).build().unwrap();
        let mut client = mount.start(server).await.connect(protocol).await;
        for method in [Method::GET, Method::DELETE, Method::HEAD, Method::OPTIONS] {
            let call = Call::get(PATH).method(method).with("accept", "text/event-stream");
            let challenged = client.send(call.clone()).await;
            assert!(
                challenged.status == 401
                    && challenged.challenge().contains_key("resource_metadata")
            );
            let answer = client.send(call.token("ann+read")).await;
            assert_eq!((answer.status, answer.header("allow")), (405, Some("POST")));
        }
    }
}

#[tokio::test]
async fn a_foreign_host_is_told_the_setting_and_the_log_names_the_host() {
    for (mount, protocol) in Mount::with_protocols() {
        let mut client = mount.start(Probe::new().server()).await.connect(protocol).await;
        let name = format!("{mount:?}-{protocol:?}.example:3000");
        let answer = client.send(Call::echo("a").with("host", &name)).await;
        answer.assert_refused(403, "`allowed_hosts`");
        assert!(log().contains(&name));
    }
}

#[tokio::test]
async fn a_new_notification_needs_no_meta() {
    let notice = json!({ "jsonrpc": "2.0", "method": "notifications/cancelled", "params": { "requestId": 1 } });
    for mount in Mount::all() {
        let call = Call::plain(&notice).with("mcp-protocol-version", NEW.as_str());
        assert_eq!(mount.start(Probe::new().server()).await.send(call).await.status, 202);
    }
}

#[tokio::test]
async fn initialize_with_an_unknown_version_gets_the_newest_handshake() {
    let client = json!({ "name": "client", "version": "1" });
    let params =
        json!({ "protocolVersion": "2099-01-01", "capabilities": {}, "clientInfo": client });
    let call = Call::request(OLD, "initialize", params).without("mcp-protocol-version");
    for mount in Mount::all() {
        let running = mount.start(Probe::new().server()).await;
        let with_header = |version| call.clone().with("mcp-protocol-version", version);
        for call in [call.clone(), with_header("2099-01-01"), with_header(NEW.as_str())] {
            assert_eq!(running.send(call).await.json()["result"]["protocolVersion"], "2025-11-25");
        }
    }
}

#[tokio::test]
async fn ids_are_echoed_exactly() {
    for mount in Mount::all() {
        let running = mount.start(Probe::new().server()).await;
        for id in ["0", "-1", r#""""#, r#""1""#, "9007199254740993"] {
            let ping = Call::plain(format!(r#"{{"jsonrpc":"2.0","id":{id},"method":"ping"}}"#));
            let pong = format!(r#"{{"jsonrpc":"2.0","id":{id},"result":{{}}}}"#);
            assert_eq!(running.send(ping).await.body, pong);
        }
    }
}

#[tokio::test]
async fn a_new_list_or_read_has_cache_hints() {
    for mount in Mount::all() {
        let readme = Resource::new("doc://readme", "readme", || async { "Read me." });
        let running = mount.start(Probe::new().builder().resource(readme).build().unwrap()).await;
        for (method, params) in [
            ("tools/list", json!({})),
            ("resources/list", json!({})),
            ("resources/read", json!({ "uri": "doc://readme" })),
        ] {
            let result = &running.send(Call::request(NEW, method, params)).await.json()["result"];
            assert!(result["ttlMs"].is_u64() && result["cacheScope"].is_string(), "{result}");
        }
    }
}

#[tokio::test]
async fn the_header_sets_the_revision_and_none_means_2025_03_26() {
    let revision = |context: toolgrain_core::Context| async move { context.revision().as_str() };
    let server = Probe::new().builder().tool(toolgrain_core::Tool::new("revision", revision));
    let mcp = handler(&server.build().unwrap()).build().unwrap();
    for &revision in Revision::ALL {
        let call = Call::tool(revision, "revision", json!({}));
        assert_eq!(answer(&mcp, call).await.text(), revision.as_str());
    }
    let call = Call::tool(OLD, "revision", json!({})).without("mcp-protocol-version");
    assert_eq!(answer(&mcp, call).await.text(), "2025-03-26");
}

#[tokio::test]
async fn a_header_that_contradicts_the_body_is_refused_with_both_values() {
    let mcp = handler(&Probe::new().server()).build().unwrap();
    for (header, sent, in_body) in [
        ("mcp-protocol-version", OLD.as_str(), NEW.as_str()),
        ("mcp-method", "tools/list", "tools/call"),
        ("mcp-name", "wait", "echo"),
    ] {
        let refused = answer(&mcp, Call::echo("a").with(header, sent)).await;
        refused.assert_refused(400, sent);
        refused.assert_refused(400, in_body);
    }
}

#[tokio::test]
async fn the_listener_takes_a_20_kb_token_over_either_protocol() {
    let running =
        Mount::Listener.start(Probe::new().protected(auth(RESOURCE)).build().unwrap()).await;
    let call = Call::named("whoami").token(&format!("ann+read+{}", "x".repeat(20_000)));
    for protocol in [Protocol::Http1, Protocol::Http2] {
        assert_eq!(running.connect(protocol).await.send(call.clone()).await.text(), "ann");
    }
}
