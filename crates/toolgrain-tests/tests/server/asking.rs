//! Asking in the middle of a call, as a handler sees it: the same in each revision that can.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use toolgrain_core::{
    Context, ErrorCode, HandleOptions, IntoToolError, Progress, Prompt, PromptMessage, Resource,
    ResourceLink, Revision, ServerBuilder, State, Tool, ToolError,
    ask::{Answer, Form, QuestionKind, Roots, Sample, Visit},
    testing::{Client, Reply},
};
use toolgrain_tests::direct::{Reports, exchange_bytes, send};

use crate::support::*;

/// A client for round trips and one for requests from the server, whose user is called Ann.
fn both_ways(builder: ServerBuilder) -> [Client; 2] {
    let client = client(builder).answer("who", Answer::Accepted(json!({ "name": "Ann" })));
    [client.clone(), client.revision(Revision::V2025_11_25)]
}

fn asked(reply: &Reply) -> Vec<&str> {
    reply.questions.iter().map(|(name, _)| name.as_str()).collect()
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Topping {
    Ham,
    Olives,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[expect(dead_code, reason = "read through `Debug`")]
struct Order {
    /// How many.
    #[schemars(range(min = 1, max = 9))]
    count: u8,
    #[schemars(email)]
    email: Option<String>,
    toppings: Vec<Topping>,
}

/// Asks one question of each kind that the client supports, all at once.
pub(crate) async fn ask_everything(context: Context) -> Result<String, ToolError> {
    let can = |kind| context.can_ask(kind);
    let sample = Sample::new([PromptMessage::user("Hi")], 5).system_prompt("Be brief.");
    let sample = context.ask("sample", sample.temperature(0.5).model_hints(["small"]));
    let roots = context.ask("roots", Roots);
    let who = can(QuestionKind::Form).then(|| context.ask("who", Form::<Name>::new("Who?")));
    let order = can(QuestionKind::MultipleChoiceForm)
        .then(|| context.ask("order", Form::<Order>::new("What?")));
    let visit = can(QuestionKind::Visit)
        .then(|| context.ask("pay", Visit::new("Pay.", "https://example.com/pay#top")));
    Ok(format!(
        "{:?} {:?} {:?} {:?} {:?}",
        sample?.accepted().map(|sampled| sampled.text),
        roots?.accepted().map(|roots| roots[0].uri.clone()),
        who.transpose()?.and_then(Answer::accepted),
        order.transpose()?.and_then(Answer::accepted),
        visit.transpose()?,
    ))
}

#[tokio::test]
async fn a_form_is_accepted_declined_or_cancelled() {
    for client in both_ways(builder().tool(Tool::new("ask", ask_name))) {
        assert_eq!(run(&client, "ask").await.unwrap().text(), "Ann");
        for (answer, expected) in [(Answer::Declined, "Declined"), (Answer::Cancelled, "Cancelled")]
        {
            let reply = run(&client.clone().answer("who", answer), "ask").await.unwrap();
            assert_eq!(reply.text(), expected);
        }
    }
}

#[tokio::test]
async fn every_kind_can_be_asked_in_one_round() {
    for client in both_ways(builder().max_rounds(1).tool(Tool::new("ask", ask_everything))) {
        let client = client
            .answer("sample", Answer::Accepted(json!("Hello")))
            .answer("roots", Answer::Accepted(json!([{ "uri": "file:///src" }])))
            .answer("order", Answer::Accepted(json!({ "count": 2, "toppings": ["olives"] })))
            .answer("pay", Answer::Accepted(Value::Null));
        let reply = run(&client, "ask").await.unwrap();
        let expected = concat!(
            r#"Some("Hello") Some("file:///src") Some(Name { name: "Ann" }) "#,
            "Some(Order { count: 2, email: None, toppings: [Olives] }) Some(Accepted(()))",
        );
        assert_eq!(reply.text(), expected);
        let (_, order) = reply.questions.iter().find(|(name, _)| name == "order").unwrap();
        let expected = json!({
            "type": "object",
            "properties": {
                "count": { "type": "integer", "description": "How many.", "minimum": 1, "maximum": 9 },
                "email": { "type": "string", "format": "email" },
                "toppings": { "type": "array", "items": { "type": "string", "enum": ["ham", "olives"] } },
            },
            "required": ["count", "toppings"],
        });
        assert_eq!(order["params"]["requestedSchema"], expected);
    }
}

#[tokio::test]
async fn prompts_and_reads_can_ask_but_listings_cannot() {
    let listing = |context: Context| async move {
        assert!(!context.can_ask(QuestionKind::Form));
        Ok::<_, ToolError>(vec![ResourceLink::new("a://b", ask_name(context).await?)])
    };
    let reports = Reports::default();
    let resource = Resource::new("a://b", "b", ask_name).list(listing);
    let builder = builder().prompt(Prompt::new("ask", ask_name)).resource(resource);
    for client in both_ways(builder.on_error(reports.sink())) {
        assert_eq!(client.prompt("ask", json!({})).await.unwrap().text(), "Ann");
        assert_eq!(client.read("a://b").await.unwrap().text(), "Ann");
        client.request("resources/list", json!({})).await.unwrap_err();
        assert_contains(reports.take_one().text, "only a tool, a prompt, the read");
    }
}

#[tokio::test]
async fn each_round_runs_from_the_top_but_for_what_is_wrapped_in_once() {
    async fn book(State(events): State<Events>, context: Context) -> Result<String, ToolError> {
        events.push("run");
        let reserve = async { Ok::<_, ToolError>((events.push("reserve"), 42).1) };
        let seat = context.once("seat", reserve).await?;
        let name = ask_name(context.clone()).await?;
        let friend = context.ask("friend", Form::<Name>::new(format!("Who joins {name}?")))?;
        Ok(format!("{seat} {name} {friend:?}"))
    }
    for revision in [LATEST, Revision::V2025_06_18] {
        let events = Events::default();
        let [client, _] = both_ways(builder().state(events.clone()).tool(Tool::new("book", book)));
        let reply = run(&client.revision(revision), "book").await.unwrap();
        assert_eq!(reply.text(), "42 Ann Cancelled");
        assert_eq!(asked(&reply), ["who", "friend"]);
        assert_eq!(events.all(), ["run", "reserve", "run", "run"]);
    }
}

#[tokio::test]
async fn an_error_inside_once_chooses_what_it_shows() {
    struct SoldOut;
    impl IntoToolError for SoldOut {
        fn into_tool_error(self) -> ToolError {
            ToolError::new("Sold out.")
        }
    }
    let client = client(builder().tool(Tool::new("book", |context: Context| async move {
        context.once("seat", async { Err::<String, _>(SoldOut) }).await
    })));
    assert_eq!(run(&client, "book").await.unwrap().text(), "Sold out.");
}

#[tokio::test]
async fn an_open_question_survives_whatever_the_handler_makes_of_its_error() {
    let mapped = |context| async { ask_name(context).await.map_err(|_| ToolError::new("Oops.")) };
    let swallowed = |context| async { ask_name(context).await.unwrap_or_default() };
    let reports = Reports::default();
    let builder =
        builder().tool(Tool::new("mapped", mapped)).tool(Tool::new("swallowed", swallowed));
    for client in both_ways(builder.tool(Tool::new("plain", ask_name)).on_error(reports.sink())) {
        for tool in ["mapped", "swallowed", "plain"] {
            assert_eq!(run(&client, tool).await.unwrap().text(), "Ann");
        }
    }
    assert_eq!(reports.take(), []);
}

#[tokio::test]
async fn an_answer_that_breaks_the_form_is_asked_for_again_up_to_the_cap() {
    for client in both_ways(builder().max_rounds(3).tool(Tool::new("ask", ask_name))) {
        for content in [json!({ "name": "" }), json!({ "name": [] }), json!({}), Value::Null] {
            let client = client.clone().answer("who", Answer::Accepted(content));
            let reply = run(&client, "ask").await.unwrap();
            assert!(reply.is_error());
            assert_contains(reply.text(), "`max_rounds`. The last answer did not fit:\n- `name`");
            assert_eq!(asked(&reply), ["who"; 3]);
            let message = |round: usize| reply.questions[round].1["params"]["message"].as_str();
            assert_eq!(message(0), Some("Who are you?"));
            assert_contains(message(1).unwrap(), "you?\n\nThe last answer did not fit:\n- `name`");
            assert_eq!(message(1), message(2));
        }
    }
}

#[tokio::test]
async fn an_answer_does_not_count_for_another_question_of_the_same_name() {
    async fn delete(State(events): State<Events>, context: Context) -> Result<String, ToolError> {
        let count = if events.all().is_empty() { 1 } else { 1000 };
        events.push("run");
        let answer =
            context.ask("who", Form::<Name>::new(format!("Who deletes {count} notes?")))?;
        Ok(format!("{count} {}", answer.accepted().is_some()))
    }
    for revision in [LATEST, Revision::V2025_06_18] {
        let [client, _] =
            both_ways(builder().state(Events::default()).tool(Tool::new("delete", delete)));
        let reply = run(&client.revision(revision), "delete").await.unwrap();
        assert_eq!(reply.text(), "1000 true");
        assert_eq!(asked(&reply), ["who", "who"]);
        assert_eq!(reply.questions[1].1["params"]["message"], "Who deletes 1000 notes?");
    }
}

#[tokio::test]
async fn a_missing_capability_is_its_own_error_and_names_what_is_needed() {
    let server = server_of(Tool::new("ask", ask_name));
    let response = send(&server, LATEST, "tools/call", json!({ "name": "ask" })).await;
    assert_eq!(code(&response), ErrorCode::MISSING_CAPABILITY);
    let needed = json!({ "requiredCapabilities": { "elicitation": { "form": {} } } });
    assert_eq!(response["error"]["data"], needed);
}

#[tokio::test]
async fn a_handler_can_do_without_one_question_and_ask_another() {
    let fall_back = |context: Context| async move {
        assert!(context.ask("roots", Roots).is_err());
        ask_name(context).await
    };
    for client in both_ways(builder().tool(Tool::new("ask", fall_back))) {
        let reply = run(&client.capabilities(json!({ "elicitation": {} })), "ask").await.unwrap();
        assert_eq!(reply.text(), "Ann");
    }
}

#[tokio::test]
async fn a_failure_after_doing_without_a_question_is_the_handlers_own() {
    let failing = |context: Context| async move {
        assert!(context.ask("roots", Roots).is_err());
        Err::<(), ToolError>("the disk is full".into())
    };
    let wrapping = |context: Context| async move {
        let roots = context.ask("roots", Roots).map_err(std::io::Error::other);
        Ok::<_, ToolError>(format!("{:?}", roots?))
    };
    let reports = Reports::default();
    let tools = builder().tool(Tool::new("fail", failing)).tool(Tool::new("wrap", wrapping));
    let client = client(tools.on_error(reports.sink())).capabilities(json!({}));
    assert!(run(&client, "fail").await.unwrap().is_error());
    assert_refused(run(&client, "wrap").await, ErrorCode::MISSING_CAPABILITY, "roots");
    assert_contains(reports.take_one().text, "the disk is full");
}

#[tokio::test]
async fn a_forms_fields_are_in_the_order_of_its_struct() {
    #[derive(Deserialize, JsonSchema)]
    #[expect(dead_code, reason = "only its schema matters")]
    struct Address {
        street: String,
        #[serde(rename = "zipCode", alias = "zip")]
        zip_code: Option<String>,
        city: String,
    }
    let server = server_of(Tool::new("ask", |context: Context| async move {
        context.ask("where", Form::<Address>::new("Where?")).map(drop).map_err(ToolError::from)
    }));
    let string = r#"{"type":"string"}"#;
    let expected =
        format!(r#""properties":{{"street":{string},"zipCode":{string},"city":{string}}}"#);

    let call = capable_request(LATEST, "tools/call", json!({ "name": "ask" }));
    let response = exchange_bytes(&server, call.to_string(), HandleOptions::new()).await.unwrap();
    assert_contains(String::from_utf8_lossy(&response), &expected);
}

#[tokio::test]
async fn an_answer_of_too_many_values_is_none() {
    let count = |context: Context| async move {
        let roots = context.ask("roots", Roots)?.accepted();
        Ok::<_, ToolError>(format!("{:?}", roots.map(|roots| roots.len())))
    };
    let [round_trips, requests] = both_ways(builder().max_rounds(1).tool(Tool::new("ask", count)));
    for (client, refusal) in [(round_trips, "`max_rounds`"), (requests, "None")] {
        for (count, expected) in [(24_000, "Some(24000)"), (25_000, refusal)] {
            let roots = json!(vec![json!({ "uri": "file:///" }); count]);
            let client = client.clone().answer("roots", Answer::Accepted(roots));
            assert_contains(run(&client, "ask").await.unwrap().text(), expected);
        }
    }
}

#[tokio::test]
async fn capabilities_over_64_kib_count_as_none() {
    for client in both_ways(builder().tool(Tool::new("can", |context: Context| async move {
        context.can_ask(QuestionKind::Roots).to_string()
    }))) {
        for (padding, expected) in [(63 << 10, "true"), (64 << 10, "false")] {
            let capabilities = json!({ "roots": {}, "padding": "x".repeat(padding) });
            let client = client.clone().capabilities(capabilities);
            assert_eq!(run(&client, "can").await.unwrap().text(), expected);
        }
    }
}

#[tokio::test]
async fn can_ask_follows_the_revision_and_the_capabilities() {
    use {QuestionKind as Kind, Revision::*};
    let client = client(builder().tool(Tool::new("kinds", |context: Context| async move {
        let kinds = [Kind::Form, Kind::MultipleChoiceForm, Kind::Visit, Kind::Sample, Kind::Roots];
        kinds.map(|kind| if context.can_ask(kind) { "y" } else { "-" }).concat()
    })));
    for (revision, capabilities, expected) in [
        (V2026_07_28, all_capabilities(), "yyyyy"),
        (V2025_11_25, all_capabilities(), "yyyyy"),
        (V2025_06_18, all_capabilities(), "y--yy"),
        (V2025_03_26, all_capabilities(), "---yy"),
        (V2024_11_05, all_capabilities(), "---yy"),
        (V2026_07_28, json!({}), "-----"),
        (V2026_07_28, json!({ "elicitation": {} }), "yy---"),
        (V2026_07_28, json!({ "elicitation": { "url": {} } }), "--y--"),
    ] {
        let client = client.clone().revision(revision).capabilities(capabilities);
        assert_eq!(run(&client, "kinds").await.unwrap().text(), expected, "{revision}");
    }
}

#[tokio::test]
async fn a_question_that_the_protocol_cannot_carry_is_reported() {
    #[derive(Deserialize, JsonSchema)]
    #[expect(dead_code, reason = "only its schema matters")]
    struct Nested {
        owner: Name,
    }
    let nested = |context: Context| async move {
        context.ask("q", Form::<Nested>::new("?")).map(drop).map_err(ToolError::from)
    };
    let relative = |context: Context| async move {
        Ok::<_, ToolError>(format!("{:?}", context.ask("q", Visit::new("?", "/login"))?))
    };
    let reports = Reports::default();
    let builder = builder().tool(Tool::new("nested", nested)).tool(Tool::new("relative", relative));
    let client = client(builder.on_error(reports.sink()));
    for (tool, why) in [("nested", "must be flat, but `owner`"), ("relative", "absolute")] {
        let reply = run(&client, tool).await.unwrap();
        assert!(reply.is_error() && reply.questions.is_empty());
        assert_contains(reports.take_one().text, why);
    }
}

#[tokio::test]
async fn progress_keeps_increasing_across_the_rounds_of_one_request() {
    let [_, client] = both_ways(builder().tool(Tool::new("ask", |context: Context| async move {
        context.progress(Progress::new(1.0));
        ask_name(context.clone()).await.inspect(|_| context.progress(Progress::new(2.0)))
    })));
    assert_eq!(run(&client, "ask").await.unwrap().progress, [1.0, 2.0].map(Progress::new));
}
