//! The rule holds for run-time tools, prompts, templates and forms too.

use toolgrain_core::{
    Context, Prompt, Resource, ToolError,
    ask::{Answer, Form},
    testing::Client,
};

use super::{flattened::Range, untagged::Doubling, *};

#[derive(Deserialize, Serialize, JsonSchema)]
struct Span {
    #[serde(flatten)]
    range: Option<Range>,
    weight: Option<f32>,
}

#[tokio::test]
async fn a_run_time_tool_with_a_type_of_its_own_loses_nothing() {
    let server = serve([Tool::dynamic("echo", json!({ "type": "object" }), echo::<Span>)]);
    assert!(send(&server, r#"{"from":1,"to":2,"weight":0.1,"other":1}"#).await.is_ok());
    for (sent, start) in [(r#"{"from":1}"#, "`from` "), (r#"{"weight":16777217}"#, "`weight` ")] {
        let error = send(&server, sent).await.unwrap_err();
        assert!(lines(&error)[0].starts_with(start), "{error}");
    }
}

#[tokio::test]
async fn a_run_time_tool_does_not_read_a_type_whose_time_doubles() {
    let reports = direct::Reports::default();
    let tool = Tool::dynamic("echo", json!({ "type": "object" }), echo::<Field<Doubling>>);
    let server = builder().tool(tool).on_error(reports.sink()).build().unwrap();
    assert!(send(&server, r#"{"it":1}"#).await.is_err());
    assert!(reports.take_one().text.contains("doubles"));
}

#[tokio::test]
async fn a_prompt_and_a_template_refuse_half_an_option() {
    let server = builder()
        .prompt(Prompt::new("span", echo::<Span>))
        .resource(Resource::template("spans://{from}", "span", echo::<Span>))
        .build()
        .unwrap();
    for (method, params) in [
        ("prompts/get", json!({ "name": "span", "arguments": { "from": "1" } })),
        ("resources/read", json!({ "uri": "spans://1" })),
    ] {
        let response = direct::send(&server, Revision::LATEST, method, params).await;
        let message = response["error"]["message"].as_str().unwrap_or_default();
        assert!(message.contains("`from` ") && message.contains("`to`"), "{response}");
    }
}

#[tokio::test]
async fn half_an_option_is_no_answer_to_a_form() {
    async fn ask(context: Context) -> Result<String, ToolError> {
        let answer = context.ask("span", Form::<Span>::new("When?"))?;
        Ok(json!(answer.accepted()).to_string())
    }
    let client = Client::new(serve([Tool::new("ask", ask)]));
    let answering = |form| client.clone().answer("span", Answer::Accepted(form));
    let whole = answering(json!({ "from": 1, "to": 2 })).call("ask", json!({})).await.unwrap();
    assert!(whole.text().contains(r#""to":2"#) && whole.questions.len() == 1);
    let half = answering(json!({ "from": 1 })).call("ask", json!({})).await.unwrap();
    assert!(half.is_error() && half.questions.len() > 1, "{}", half.text());
}
