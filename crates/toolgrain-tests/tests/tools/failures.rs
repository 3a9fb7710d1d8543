//! What the client sees of a failure, and what goes to `on_error`.

use anyhow::Context as _;
use serde_json::json;
use toolgrain_core::{
    BoxError, Context, FromContext, IntoToolError, Revision, Server, Tool, ToolError, ToolErrorKind,
};
use toolgrain_tests::direct::{self, Reports};

use crate::support::*;

fn watched(tool: Tool) -> (Server, Reports) {
    let reports = Reports::default();
    let builder = builder().tool(tool).tool(Tool::new("well", || async { "well" }));
    (builder.on_error(reports.sink()).build().unwrap(), reports)
}

enum ShopError {
    SoldOut,
    Storage(std::io::Error),
}

impl IntoToolError for ShopError {
    fn into_tool_error(self) -> ToolError {
        match self {
            Self::SoldOut => ToolError::new("Sold out."),
            Self::Storage(cause) => cause.into(),
        }
    }
}

fn secret() -> std::io::Result<()> {
    Err(std::io::Error::other("secret"))
}

#[tokio::test]
async fn a_shown_error_is_a_result_and_is_not_reported() {
    let tools = [
        Tool::new("a", || async { Err::<(), _>(ToolError::new("Sold out.")) }),
        Tool::new("a", || async { Err::<(), _>(ShopError::SoldOut) }),
    ];
    for (server, reports) in tools.map(watched) {
        let reply = call(&server, "a").await;
        assert_eq!((reply.is_error(), reply.text()), (true, "Sold out.".into()));
        assert_eq!(reports.take(), []);
    }
}

#[tokio::test]
async fn any_other_error_is_hidden_and_reported_once_with_its_causes() {
    let cases = [
        (Tool::new("a", || async { Ok::<_, ToolError>(secret()?) }), "secret"),
        (Tool::new("a", || async { Ok::<_, BoxError>(secret()?) }), "secret"),
        (Tool::new("a", || async { secret().map_err(ShopError::Storage) }), "secret"),
        (
            Tool::new("a", || async { Ok::<_, ToolError>(secret().context("no\ndb")?) }),
            r"no\ndb: secret",
        ),
    ];
    for (tool, causes) in cases {
        let (server, reports) = watched(tool);
        for &revision in Revision::ALL {
            let result = result_in(revision, &server, "a").await;
            assert_eq!(result["isError"], true);
            assert_eq!(
                result["content"][0]["text"],
                "The call failed because of an internal error."
            );
            let report = reports.take_one();
            assert_eq!(report.kind, ToolErrorKind::Hidden);
            assert_eq!(report.text, format!(r#"tool "a" failed (request 1): {causes}"#));
        }
    }
}

#[tokio::test]
async fn a_panic_costs_one_call_and_warns_of_its_effect() {
    struct Broken;
    impl FromContext for Broken {
        async fn from_context(_: &Context) -> Result<Self, ToolError> {
            panic!("secret")
        }
    }
    let tools = [
        Tool::new("a", || async { secret().unwrap() }),
        Tool::new("a", || std::future::ready(secret().is_ok().then_some("").expect("secret"))),
        Tool::new("a", |_: Broken| async {}),
        Tool::new("a", || async {
            tokio::task::yield_now().await;
            secret().unwrap();
        }),
    ];
    for (server, reports) in tools.map(watched) {
        let reply = call(&server, "a").await;
        assert!(reply.is_error() && reply.text().contains("may already have had its effect"));
        assert!(!reply.result.to_string().contains("secret"));
        let report = reports.take_one();
        assert!(
            report.kind == ToolErrorKind::Panic && report.text.contains("secret"),
            "{report:?}"
        );
        assert_eq!(call(&server, "well").await.text(), "well");
    }
}

#[tokio::test]
async fn a_panic_in_on_error_leaves_the_reply_as_it_was() {
    let tool = Tool::new("a", || async { Ok::<_, ToolError>(secret()?) });
    let server = builder().tool(tool).on_error(|_| panic!("no log")).build().unwrap();
    assert_eq!(call(&server, "a").await.text(), "The call failed because of an internal error.");
}

#[tokio::test]
async fn a_call_of_no_tool_or_with_no_object_is_a_protocol_error() {
    let (server, reports) = watched(Tool::new("a", echo::<serde_json::Value>));
    let cases = [
        (json!({ "name": "b" }), "Unknown tool: b"),
        (json!({ "name": "A" }), "Unknown tool: A"),
        (json!({ "name": 1 }), "`params.name` must be a string."),
        (json!({}), "`params.name` must be a string."),
        (json!({ "name": "a", "arguments": [1] }), "`arguments` must be an object."),
        (json!({ "name": "a", "arguments": 1 }), "`arguments` must be an object."),
    ];
    for (params, message) in cases {
        for &revision in Revision::ALL {
            let response = direct::send(&server, revision, "tools/call", params.clone()).await;
            assert_eq!(response["error"], json!({ "code": -32602, "message": message }));
        }
    }
    assert_eq!(reports.take(), []);
}
