//! Who is let in, and what the others are told.

use futures_util::future::join_all;
use serde_json::json;
use toolgrain_core::{Auth, Identity, Revision, Server, Tool};

use crate::support::*;

fn protected(probe: &Probe) -> Server {
    probe.protected(auth(RESOURCE)).build().unwrap()
}

#[tokio::test]
async fn each_refusal_has_its_status_and_challenge_and_runs_no_tool() {
    type Credentials = fn(Call) -> Call;
    // The challenge's `error` and `scope`, if there is a challenge.
    let (missing, malformed) = (Some((None, Some("read"))), Some((Some("invalid_request"), None)));
    let invalid = Some((Some("invalid_token"), Some("read")));
    let lacks = |scopes| Some((Some("insufficient_scope"), Some(scopes)));
    let rows: [(Credentials, u16, _); 14] = [
        (|call| call, 401, missing),
        (|call| call.with("authorization", "Basic YTpi"), 401, missing),
        (|call| call.with("authorization", "Bearer"), 400, malformed),
        (|call| call.token("two words"), 400, malformed),
        (|call| call.token("änn+read+write"), 400, malformed),
        (
            |call| call.token("a+read+write").and("authorization", "Bearer a+read+write"),
            400,
            malformed,
        ),
        (|call| call.at("/api/mcp?access_token=a+read+write"), 400, malformed),
        (|call| call.token("a+read+write").at("/api/mcp?a=b&access_token=c"), 400, malformed),
        (|call| call.token("unknown"), 401, invalid),
        (|call| call.token("expired+read+write"), 401, invalid),
        (|call| call.token("ann+write"), 403, lacks("read")),
        (|call| call.token("ann+read"), 403, lacks("read write")),
        (|call| call.token("banned+read+write"), 403, None),
        (|call| call.token("unlucky+read+write"), 503, None),
    ];
    let mut calls: Vec<_> =
        Revision::ALL.iter().map(|&revision| Call::tool(revision, "delete", json!({}))).collect();
    calls.extend([Call::batch(&["echo", "delete", "echo"]), Call::watched(NEW, "delete")]);

    for mount in Mount::all() {
        let probe = Probe::new();
        let running = mount.start(protected(&probe)).await;
        for call in &calls {
            for (credentials, status, expected) in rows {
                let call = credentials(call.clone());
                let answer = running.send(call.clone()).await;
                let challenge = answer.header("www-authenticate").map(|_| answer.challenge());
                let found = challenge.map(|challenge| {
                    assert!(challenge["resource_metadata"].starts_with("https://mcp.example.com/"));
                    (challenge.get("error").copied(), challenge.get("scope").copied())
                });
                assert_eq!((answer.status, found), (status, expected), "{call:?}");
                assert_eq!(probe.take_runs(), 0, "{call:?}");
                assert_eq!(probe.reports.take().len(), usize::from(status == 503), "{call:?}");
            }
            let stepped_up = call.clone().with("authorization", "bEARER  ann+read+write");
            assert_eq!(running.send(stepped_up).await.outcome(), (200, None));
            assert_ne!(probe.take_runs(), 0);
        }
    }
}

#[tokio::test]
async fn a_tool_that_needs_more_scope_stays_listed_and_a_hidden_one_is_unknown() {
    let mcp = handler(&protected(&Probe::new())).build().unwrap();
    let list = Call::request(NEW, "tools/list", json!({})).token("ann+read");
    let list = &answer(&mcp, list).await.json()["result"];
    let is_listed =
        |name| list["tools"].as_array().unwrap().iter().any(|tool| tool["name"] == name);
    assert!(is_listed("delete") && !is_listed("audit"), "{list}");
    assert_eq!(list["cacheScope"], "private");
    let hidden = answer(&mcp, Call::named("audit").token("ann+read")).await;
    hidden.assert_refused(400, "Unknown tool");
    assert_eq!(hidden.header("www-authenticate"), None);
}

#[tokio::test]
async fn a_caller_with_no_credentials_may_use_only_public_tools() {
    for mount in Mount::all() {
        let probe = Probe::new();
        let hours = Tool::new("hours", || async { "9 to 5" }).public();
        let running =
            mount.start(probe.protected(auth(RESOURCE)).tool(hours).build().unwrap()).await;
        let handshake = json!({ "protocolVersion": OLD.as_str() });
        for call in [
            Call::request(OLD, "initialize", handshake),
            Call::request(NEW, "server/discover", json!({})),
            Call::request(NEW, "tools/list", json!({})),
            Call::named("hours"),
        ] {
            assert_eq!(running.send(call).await.outcome(), (200, None));
        }
        for (call, error, scope) in [
            (Call::named("whoami"), None, "read"),
            (Call::tool(OLD, "delete", json!({})), None, "read write"),
            (Call::named("audit"), None, "read"),
            (Call::named("nothing"), None, "read"),
            (Call::batch(&["hours", "whoami"]), None, "read"),
            (Call::named("hours").with("authorization", "Basic YTpi"), None, "read"),
            (Call::named("hours").token("unknown"), Some("invalid_token"), "read"),
        ] {
            let answer = running.send(call).await;
            let challenge = answer.challenge();
            let found = (answer.status, challenge.get("error").copied(), challenge["scope"]);
            assert_eq!(found, (401, error, scope));
        }
        assert_eq!(probe.take_runs(), 0);
    }
}

#[tokio::test]
async fn an_applications_own_login_gets_scopes_but_no_challenge_or_metadata() {
    let probe = Probe::new();
    let auth = Auth::external(|extensions| extensions.get::<Identity>().cloned());
    let mcp = handler(&probe.protected(auth.required_scopes(["read"])).build().unwrap());
    let mcp = mcp.build().unwrap();
    assert_eq!(mcp.metadata_path(), None);
    let ann = |scope| Some(Identity::new("ann").with_scopes([scope]));
    for (identity, tool, status) in [
        (None, "whoami", 401),
        (ann("other"), "whoami", 403),
        (ann("read"), "delete", 403),
        (ann("read"), "audit", 400),
        (ann("read"), "whoami", 200),
    ] {
        // The header is the application's business, and signs nobody in.
        let mut request = Call::named(tool).token("ann+read+write").into_request();
        identity.map(|identity| request.extensions_mut().insert(identity));
        let answer = Answer::read(mcp.handle(request).await).await;
        assert_eq!((answer.status, answer.header("www-authenticate")), (status, None));
        assert_eq!(probe.take_runs(), usize::from(status == 200));
    }
}

#[tokio::test]
async fn api_keys_have_a_challenge_that_points_to_no_metadata() {
    for mount in Mount::all() {
        let server = Probe::new().protected(Auth::new(RESOURCE, verifier())).build().unwrap();
        let running = mount.start(server).await;
        let answer = running.send(Call::named("whoami")).await;
        assert_eq!((answer.status, answer.header("www-authenticate")), (401, Some("Bearer")));
        assert_eq!(running.send(Call::get(ROOT_METADATA)).await.status, 404);
        assert_eq!(running.send(Call::named("whoami").token("key_1+")).await.text(), "key_1");
    }
}

#[tokio::test]
async fn a_verifiers_text_cannot_break_the_challenge() {
    let running = Mount::Listener.start(protected(&Probe::new())).await;
    let answer = running.send(Call::named("whoami").token("garbled+read")).await;
    let challenge = answer.challenge();
    let names: Vec<_> = challenge.keys().copied().collect();
    assert_eq!(names, ["error", "error_description", "resource_metadata", "scope"]);
    assert_eq!((challenge["scope"], answer.header("set-cookie")), ("read", None));
}

#[tokio::test]
async fn no_refusal_report_or_log_holds_the_token() {
    let probe = Probe::new();
    let mcp = handler(&protected(&probe)).build().unwrap();
    let call = || Call::named("whoami");
    for call in [
        call().token("s3cr3t"),
        call().token("s3cr3t s3cr3t"),
        call().token("unlucky+s3cr3t"),
        call().token("ann+read+s3cr3t"),
        call().with("authorization", "s3cr3t"),
        call().at("/api/mcp?access_token=s3cr3t"),
        call().at("http://ann:s3cr3t@localhost/api/mcp"),
    ] {
        let answer = answer(&mcp, call).await;
        assert!(!format!("{answer:?}").contains("s3cr3t"), "{answer:?}");
    }
    assert!(!probe.reports.take_one().text.contains("s3cr3t"));
    assert!(!log().contains("s3cr3t"));
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn concurrent_callers_never_get_each_others_identity() {
    for (mount, protocol) in Mount::with_protocols() {
        let running = &mount.start(protected(&Probe::new())).await;
        // Each connection changes users, as a proxy's does.
        let connections = (0..16).map(|connection| async move {
            let mut client = running.connect(protocol).await;
            for turn in 0..8 {
                let user = format!("user-{connection}-{turn}");
                let call = Call::named("whoami").token(&format!("{user}+read"));
                assert_eq!(client.send(call).await.text(), user);
            }
            assert_eq!(client.send(Call::named("whoami")).await.status, 401);
        });
        join_all(connections).await;
    }
}
