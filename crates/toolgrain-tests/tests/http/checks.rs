//! One table of requests, which every mount answers alike.

use http::Method;
use serde_json::json;
use toolgrain_core::{Revision, Tool};
use toolgrain_tests::direct;

use crate::support::*;

const LIMIT: usize = 4096;

/// The status and the JSON-RPC error's code.
type Outcome = (u16, Option<i64>);

struct Case {
    name: String,
    call: Call,
    outcome: Outcome,
    reads_body: bool,
}

fn good(revision: Revision, tool: &str) -> Call {
    Call::tool(revision, tool, json!({})).token("ann+read")
}

fn message(version: &str, tool: &str) -> serde_json::Value {
    let mut message = direct::call_request(NEW, tool, json!({ "region": "north" }));
    message["params"]["_meta"]["io.modelcontextprotocol/protocolVersion"] = version.into();
    message
}

/// Begins with a good request and breaks one more check for each row, from the last to the first.
/// So each request has every later fault too, and its answer shows which check comes first.
fn order_of_checks() -> Vec<Case> {
    type Fault = fn(Call) -> Call;
    let faults: [(&str, Fault, u16, Option<i64>, bool); 17] = [
        ("no fault", |call| call, 200, None, true),
        ("Mcp-Param-*", |call| call.with("mcp-param-region", "south"), 400, Some(-32020), true),
        ("the tool's scope", |call| call.token("ann+read+admin"), 403, Some(-31001), true),
        ("visibility", |call| call.token("ann+read"), 400, Some(-32602), true),
        (
            "the revision",
            |call| {
                call.body(message("2099-01-01", "move")).with("mcp-protocol-version", "2099-01-01")
            },
            400,
            Some(-32022),
            true,
        ),
        ("Mcp-Name", |call| call.with("mcp-name", "echo"), 400, Some(-32020), true),
        (
            "_meta",
            |call| {
                let mut message = message("2099-01-01", "move");
                message["params"]["_meta"]["io.modelcontextprotocol/clientCapabilities"].take();
                call.body(message)
            },
            400,
            Some(-32602),
            true,
        ),
        ("the envelope", |call| call.body(r#"{"id":1,"method":"x"}"#), 400, Some(-32600), true),
        ("JSON", |call| call.body(r#"{"id":1,"method":"#), 400, Some(-32700), true),
        ("the declared size", |call| call.padded(LIMIT + 1), 413, Some(-32600), false),
        ("Accept", |call| call.with("accept", "text/html"), 406, Some(-32600), false),
        ("Content-Type", |call| call.with("content-type", "text/plain"), 415, Some(-32600), false),
        ("the method", |call| call.method(Method::PUT), 405, Some(-32600), false),
        ("the server's scope", |call| call.token("ann+other"), 403, Some(-31001), false),
        ("the token", |call| call.token("unknown"), 401, Some(-31001), false),
        ("Origin", |call| call.with("origin", "https://a.example"), 403, Some(-32600), false),
        ("the path is the metadata's", |call| call.at(ROOT_METADATA), 405, Some(-32600), false),
    ];
    let mut call = Call::named("move")
        .body(message(NEW.as_str(), "move"))
        .with("mcp-param-region", "north")
        .token("ann+read+write+admin");
    let last: [(&str, Fault, _, _, _); 2] = [
        ("Host", |call| call.with("host", "a.example"), 403, Some(-32600), false),
        ("the path is unrelated", |call| call.at("/api/other"), 404, None, false),
    ];
    let cases = faults.into_iter().chain(last).map(|(name, fault, status, code, reads_body)| {
        call = fault(call.clone());
        let name = format!("the first fault is: {name}");
        Case { name, call: call.clone(), outcome: (status, code), reads_body }
    });
    cases.collect()
}

fn refused_by_their_head() -> Vec<(&'static str, Call, Outcome)> {
    let call = || good(NEW, "echo");
    let invalid = |status| (status, Some(-32600));
    vec![
        ("a longer path", call().at("/api/mcpx"), (404, None)),
        ("a path below", call().at("/api/mcp/tools"), (404, None)),
        ("a path in other case", call().at("/api/MCP"), (404, None)),
        ("no host", call().without("host"), invalid(403)),
        ("a foreign URL", call().at("http://a.example/api/mcp"), invalid(403)),
        (
            "a foreign Host with a good URL",
            call().at("http://localhost/api/mcp").with("host", "a.example"),
            invalid(403),
        ),
        ("a second, foreign Host", call().and("host", "a.example"), invalid(403)),
        (
            "a forwarded host",
            call().with("host", "a.example").with("x-forwarded-host", "localhost"),
            invalid(403),
        ),
        ("the null origin", call().with("origin", "null"), invalid(403)),
        ("a loopback origin", call().with("origin", "http://localhost"), invalid(403)),
        ("no Content-Type", call().without("content-type"), invalid(415)),
        (
            "JSON as a parameter",
            call().with("content-type", "text/plain; application/json"),
            invalid(415),
        ),
        ("a compressed body", call().with("content-encoding", "gzip"), invalid(415)),
        ("only events accepted", call().with("accept", "text/event-stream"), invalid(406)),
        ("JSON weighted zero", call().with("accept", "*/*, application/json;q=0.0"), invalid(406)),
        ("no token", call().without("authorization"), (401, Some(-31001))),
        ("a malformed token", call().token("a b"), (400, Some(-31001))),
        ("a verifier that cannot decide", call().token("unlucky+read"), (503, Some(-31002))),
    ]
}

fn judged_by_their_body() -> Vec<(&'static str, Call, Outcome)> {
    let plain = |body: serde_json::Value| Call::plain(body).token("ann+read");
    let request = |revision, method| Call::request(revision, method, json!({})).token("ann+read");
    let notification = json!({ "jsonrpc": "2.0", "method": "notifications/initialized" });
    let stating = |version| {
        let params = json!({ "_meta": { "io.modelcontextprotocol/protocolVersion": version } });
        json!({ "jsonrpc": "2.0", "method": "notifications/initialized", "params": params })
    };
    let batch = || Call::batch(&["echo"]).token("ann+read");
    let (served, mismatch) = ((200, None), (400, Some(-32020)));
    vec![
        ("a body at the limit", good(NEW, "echo").padded(LIMIT), served),
        ("a session id", good(OLD, "echo").with("mcp-session-id", "gone"), served),
        ("a query", good(NEW, "echo").at("/api/mcp?tenant=a"), served),
        ("no version header", good(OLD, "echo").without("mcp-protocol-version"), served),
        ("a notification", plain(notification.clone()), (202, None)),
        (
            "a notification of an unknown version",
            plain(notification.clone()).with("mcp-protocol-version", "1999-01-01"),
            (400, Some(-32022)),
        ),
        (
            "a notification that states an unknown version",
            plain(stating("1999-01-01")),
            (400, Some(-32022)),
        ),
        (
            "a notification against its version",
            plain(stating(NEW.as_str())).with("mcp-protocol-version", OLD.as_str()),
            mismatch,
        ),
        (
            "a notification against its method",
            plain(notification.clone()).with("mcp-method", "ping"),
            mismatch,
        ),
        ("a batch of notifications", plain(json!([notification])), (202, None)),
        ("a response", plain(json!({ "jsonrpc": "2.0", "id": 1, "result": {} })), (202, None)),
        ("a batch", batch(), served),
        ("an empty batch", plain(json!([])), (400, Some(-32600))),
        ("a later batch", batch().with("mcp-protocol-version", OLD.as_str()), (400, Some(-32600))),
        ("a batch with one method's header", batch().with("mcp-method", "tools/list"), mismatch),
        ("an unknown method", request(NEW, "tools/eat"), (404, Some(-32601))),
        ("an unknown method, earlier", request(OLD, "tools/eat"), (200, Some(-32601))),
        ("ping where it is gone", request(NEW, "ping"), (404, Some(-32601))),
        ("an unknown tool", good(NEW, "nothing"), (400, Some(-32602))),
        ("an unknown tool, earlier", good(OLD, "nothing"), (200, Some(-32602))),
        (
            "the new header with no _meta",
            good(OLD, "echo").with("mcp-protocol-version", NEW.as_str()),
            (400, Some(-32602)),
        ),
        ("_meta with no header", good(NEW, "echo").without("mcp-protocol-version"), mismatch),
        (
            "_meta with an earlier header",
            good(NEW, "echo").with("mcp-protocol-version", OLD.as_str()),
            mismatch,
        ),
        (
            "two versions in one header",
            good(OLD, "echo").with("mcp-protocol-version", "2025-11-25, 2025-06-18"),
            (400, Some(-32022)),
        ),
        ("no Mcp-Method", good(NEW, "echo").without("mcp-method"), mismatch),
        ("Mcp-Method in other case", good(NEW, "echo").with("mcp-method", "TOOLS/CALL"), mismatch),
        ("no Mcp-Name", good(NEW, "echo").without("mcp-name"), mismatch),
        ("two of Mcp-Name", good(NEW, "echo").and("mcp-name", "wait"), mismatch),
        ("a wrong Mcp-Name, earlier", good(OLD, "echo").with("mcp-name", "wait"), mismatch),
        (
            "an unknown version header",
            good(OLD, "echo").with("mcp-protocol-version", "1999-01-01"),
            (400, Some(-32022)),
        ),
    ]
}

fn cases() -> Vec<Case> {
    let rows = |rows: Vec<(&'static str, Call, Outcome)>, reads_body| {
        rows.into_iter().map(move |(name, call, outcome)| Case {
            name: name.into(),
            call,
            outcome,
            reads_body,
        })
    };
    let mut cases = order_of_checks();
    cases.extend(rows(refused_by_their_head(), false).chain(rows(judged_by_their_body(), true)));
    cases
}

#[tokio::test]
async fn every_mount_makes_the_checks_in_order_and_reads_no_body_early() {
    let region = json!({ "type": "string", "x-mcp-header": "Region" });
    let schema = json!({ "type": "object", "properties": { "region": region } });
    for mount in Mount::all() {
        let probe = Probe::new();
        let guarded = Tool::dynamic("move", schema.clone(), || async { "moved" })
            .required_scopes(["write"])
            .visible_if(|caller| caller.has_scope("admin"));
        let server = probe.protected(auth(RESOURCE)).tool(guarded).max_message_bytes(LIMIT);
        let running = mount.start(server.build().unwrap()).await;
        for Case { name, call, outcome, reads_body } in cases() {
            let mut client = running.connect(Protocol::Http1).await;
            let (answer, was_read) = client.send_if_asked(call).await;
            assert_eq!((answer.outcome(), was_read), (outcome, reads_body), "{name}: {answer:?}");
            assert_eq!(answer.header("mcp-session-id"), None, "{name}");
            assert_eq!(answer.body.is_empty(), matches!(outcome, (202 | 404, None)), "{name}");
            assert!(probe.take_runs() == 0 || outcome == (200, None), "{name}: a tool ran");
        }
    }
}

#[tokio::test]
async fn a_refusal_of_a_message_echoes_its_id() {
    let mcp = handler(&Probe::new().server()).build().unwrap();
    for call in [
        Call::echo("a").without("mcp-name"),
        Call::tool(OLD, "echo", json!({})).with("mcp-protocol-version", "1999-01-01"),
        Call::plain(r#"{"id":1,"method":"ping"}"#),
    ] {
        let answer = answer(&mcp, call).await;
        assert_eq!((answer.status, &answer.json()["id"]), (400, &json!(1)), "{answer:?}");
    }
}

#[tokio::test]
async fn a_batch_does_not_carry_a_newer_request_past_its_header_checks() {
    let probe = Probe::new();
    let mcp = handler(&probe.server()).build().unwrap();
    let batch = json!([direct::call_request(NEW, "echo", json!({}))]);
    let answer = answer(&mcp, Call::plain(batch)).await;
    assert_eq!(answer.json()[0]["error"]["code"], -32600, "{answer:?}");
    assert_eq!(probe.take_runs(), 0);
}
