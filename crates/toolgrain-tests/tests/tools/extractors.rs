//! A handler's parameters.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use toolgrain_core::{
    Args, Auth, Context, Extension, FromContext, Identity, Requirements, Revision, State, Tool,
    ToolError, testing::Client,
};
use toolgrain_tests::direct::Reports;

use crate::support::*;

#[derive(Deserialize, Serialize, JsonSchema)]
struct Span {
    from: u8,
    to: u8,
}

/// The server's greeting, in the language that `_meta` names.
struct Greeting(String);

impl FromContext for Greeting {
    async fn from_context(context: &Context) -> Result<Self, ToolError> {
        let State(word) = State::<&str>::from_context(context).await?;
        match context.meta("language") {
            None => Err(ToolError::new("Name a language.")),
            Some(language) => {
                Ok(Self(format!("{word} in {}", serde_json::from_value::<String>(language)?)))
            }
        }
    }

    fn declare(requirements: &mut Requirements) {
        State::<&str>::declare(requirements);
    }
}

#[tokio::test]
async fn extractors_come_in_any_order() {
    async fn all(
        context: Context,
        Extension(tenant): Extension<char>,
        Args(span): Args<Span>,
        identity: Identity,
        State(word): State<&'static str>,
        State(number): State<u8>,
    ) -> String {
        let client = context.client_info().map(|client| client.name).unwrap_or_default();
        let subject = identity.subject();
        let (name, id, revision) = (context.target(), context.request_id(), context.revision());
        format!("{name} {id} {revision} {client} {tenant} {} {subject} {word} {number}", span.to)
    }
    let server = builder().auth(Auth::external(|_| None)).tool(Tool::new("all", all));
    let server = server.state("hi").state(7_u8).build().unwrap();
    for &revision in Revision::ALL {
        let client = Client::new(server.clone()).revision(revision);
        let client = client.identity(Identity::new("ada")).extension('t');
        let reply = client.call("all", json!({ "from": 1, "to": 2 })).await.unwrap();
        // Over HTTP, a client that made a handshake does not name itself again.
        let name = if revision.has_handshake() { "" } else { "toolgrain-testing" };
        assert_eq!(reply.text(), format!("all 1 {revision} {name} t 2 ada hi 7"));
    }
}

#[tokio::test]
async fn an_option_is_none_for_what_is_not_there() {
    let tool = || {
        Tool::new(
            "a",
            |a: Option<State<u8>>, b: Option<Extension<u8>>, c: Option<Identity>| async move {
                format!("{} {} {}", a.is_some(), b.is_some(), c.is_some())
            },
        )
    };
    assert_eq!(call(&serve([tool()]), "a").await.text(), "false false false");
    let server = builder().auth(Auth::external(|_| None)).state(1_u8).tool(tool()).build().unwrap();
    let client = Client::new(server).extension(1_u8).identity(Identity::new("ada"));
    assert_eq!(client.call("a", json!({})).await.unwrap().text(), "true true true");
}

#[tokio::test]
async fn optional_arguments_are_absent_or_whole() {
    let server = serve([Tool::new("echo", |span: Option<Args<Span>>| async move {
        json!(span.map(|Args(span)| span)).to_string()
    })]);
    assert_eq!(tools(&server, Revision::LATEST).await[0]["inputSchema"].get("required"), None);
    assert_eq!(outcome(&server, json!(null)).await.unwrap(), json!(null));
    assert_eq!(outcome(&server, json!({})).await.unwrap(), json!(null));
    let span = json!({ "from": 1, "to": 2 });
    assert_eq!(outcome(&server, span.clone()).await.unwrap(), span);
    let error = outcome(&server, json!({ "from": 1 })).await.unwrap_err();
    assert_eq!(
        lines(&error),
        ["`to` is required, and must be an integer, at least 0, at most 255"]
    );
}

#[tokio::test]
async fn a_missing_extension_is_a_hidden_error_that_names_its_type() {
    let reports = Reports::default();
    let tool = Tool::new("a", |_: Extension<Vec<u8>>| async {});
    let server = builder().tool(tool).on_error(reports.sink()).build().unwrap();
    let reply = call(&server, "a").await;
    assert!(reply.is_error() && !reply.text().contains("Vec"));
    assert!(reports.take_one().text.contains("Vec<u8>"));
}

#[tokio::test]
async fn a_custom_extractor_can_refuse_and_be_optional() {
    let needs = || Tool::new("needs", |Greeting(text): Greeting| async { text });
    let may = Tool::new("may", |greeting: Option<Greeting>| async {
        greeting.map_or("none".into(), |it| it.0)
    });
    let client = Client::new(builder().state("hi").tool(needs()).tool(may).build().unwrap());
    let hidden = "The call failed because of an internal error.";
    let cases = [
        (json!("Welsh"), "hi in Welsh", "hi in Welsh"),
        (json!(null), "Name a language.", "none"),
        (json!(5), hidden, hidden),
    ];
    for (language, needed, optional) in cases {
        for (name, expected) in [("needs", needed), ("may", optional)] {
            let params = json!({ "name": name, "_meta": { "language": language } });
            assert_eq!(client.request("tools/call", params).await.unwrap().text(), expected);
        }
    }
    assert!(builder().tool(needs()).build().unwrap_err().to_string().contains("State<&str>"));
}
