//! `Mcp-Param-*` and `Mcp-Name`, plain and in base64.

use serde_json::{Value, json};
use toolgrain_core::{Resource, Revision, Server, Tool};
use toolgrain_tests::direct;

use crate::support::*;

const SERVED: (u16, Option<i64>) = (200, None);
const MISMATCH: (u16, Option<i64>) = (400, Some(-32020));

fn server() -> Server {
    let mirrored = |kind: &str, header: &str| json!({ "type": kind, "x-mcp-header": header });
    let schema = json!({ "type": "object", "properties": {
        "text": mirrored("string", "Text"),
        "count": mirrored("integer", "Count"),
        "inner": { "type": "object", "properties": { "flag": mirrored("boolean", "Flag") } },
    } });
    let builder =
        Probe::new().builder().tool(Tool::dynamic("route", schema, || async { "routed" }));
    builder
        .resource(Resource::new("doc://readme", "readme", || async { "Read me." }))
        .build()
        .unwrap()
}

fn encoded(bytes: impl AsRef<[u8]>) -> String {
    format!("=?base64?{}?=", base64_simd::STANDARD.encode_to_string(bytes))
}

fn route(revision: Revision, arguments: Value) -> Call {
    Call::tool(revision, "route", arguments)
}

#[tokio::test]
async fn a_param_header_must_agree_with_its_argument() {
    let text = |value: &str, header: &str| {
        route(NEW, json!({ "text": value })).with("mcp-param-text", header)
    };
    let count = |header| route(NEW, json!({ "count": 42 })).with("mcp-param-count", header);
    let flag =
        |header| route(NEW, json!({ "inner": { "flag": true } })).with("mcp-param-flag", header);
    let cases = [
        (text("north", "north"), SERVED),
        (text("", ""), SERVED),
        (text("a b", "a b"), SERVED),
        (text("north", "North"), MISMATCH),
        (text("north", &encoded("north")), SERVED),
        (text("north", &encoded("south")), MISMATCH),
        (text("Grüße, 世界", &encoded("Grüße, 世界")), SERVED),
        (text("Grüße", "Grüße"), MISMATCH),
        (text(" padded ", &encoded(" padded ")), SERVED),
        (text(" padded ", " padded "), MISMATCH),
        (text("a\r\nb", &encoded("a\r\nb")), SERVED),
        (text("=?base64?YQ==?=", &encoded("=?base64?YQ==?=")), SERVED),
        (text("=?base64?YQ==?=", "=?base64?YQ==?="), MISMATCH),
        (text("=?base64?YQ==", "=?base64?YQ=="), SERVED),
        (text("a", "=?BASE64?YQ==?="), MISMATCH),
        (text("a", "=?base64?YQ?="), MISMATCH),
        (text("a", "=?base64?Y!Q==?="), MISMATCH),
        (text("\u{fffd}", &encoded([0xff])), MISMATCH),
        (text("north", "north").and("mcp-param-text", "south"), MISMATCH),
        (text("north", "north").without("mcp-param-text"), MISMATCH),
        (text("north", "north").with("mcp-param-unknown", "=?base64?!?="), SERVED),
        (route(NEW, json!({})), SERVED),
        (route(NEW, json!({ "text": null })), SERVED),
        (route(NEW, json!({})).with("mcp-param-text", "north"), MISMATCH),
        (count("42"), SERVED),
        (count("42.0"), SERVED),
        (count("43"), MISMATCH),
        (flag("true"), SERVED),
        (flag("false"), MISMATCH),
        (route(OLD, json!({ "text": "north" })), SERVED),
        (route(OLD, json!({ "text": "north" })).with("mcp-param-text", "south"), MISMATCH),
    ];
    for mount in Mount::all() {
        let mut client = mount.start(server()).await.connect(Protocol::Http1).await;
        for (call, outcome) in &cases {
            assert_eq!(client.send(call.clone()).await.outcome(), *outcome, "{call:?}");
        }
    }
}

#[tokio::test]
async fn a_param_header_binds_every_call_of_a_batch() {
    let call = |text| direct::call_request(Revision::V2025_03_26, "route", json!({ "text": text }));
    let batch = Call::plain(json!([call("north"), call("south")])).with("mcp-param-text", "north");
    let replies = answer(&handler(&server()).build().unwrap(), batch).await.json();
    assert_eq!(replies[0]["result"]["content"][0]["text"], "routed");
    assert_eq!(replies[1]["error"]["code"], -32020);
}

#[tokio::test]
async fn the_name_header_may_be_in_base64_and_holds_a_resources_uri() {
    let mcp = handler(&server()).build().unwrap();
    let read = || Call::request(NEW, "resources/read", json!({ "uri": "doc://readme" }));
    for (call, outcome) in [
        (Call::echo("a").with("mcp-name", encoded("echo")), SERVED),
        (Call::echo("a").with("mcp-name", encoded("wait")), MISMATCH),
        (Call::echo("a").with("mcp-name", "=?base64?echo!?="), MISMATCH),
        (Call::echo("a").with("mcp-method", encoded("tools/call")), MISMATCH),
        (read(), SERVED),
        (read().with("mcp-name", encoded("doc://readme")), SERVED),
        (read().with("mcp-name", "readme"), MISMATCH),
    ] {
        assert_eq!(answer(&mcp, call.clone()).await.outcome(), outcome, "{call:?}");
    }
}
