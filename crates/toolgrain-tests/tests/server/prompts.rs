//! Listing and getting prompts.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use toolgrain_core::{
    Args, Content, ErrorCode, Group, Prompt, PromptMessage, Resource, Revision, State, ToolError,
    testing::Client,
};
use toolgrain_tests::direct;

use crate::support::*;

#[derive(Deserialize, JsonSchema)]
struct Summary {
    /// What to sum up.
    topic: String,
    audience: String,
    #[schemars(range(min = 10))]
    length: Option<u32>,
}

async fn summarize(Args(input): Args<Summary>) -> String {
    format!("{} for {} in {:?}", input.topic, input.audience, input.length)
}

fn summaries() -> Client {
    client(builder().prompt(Prompt::new("summarize", summarize).description("Sum up.")))
}

#[tokio::test]
async fn arguments_are_listed_with_the_required_ones_first() {
    let expected = json!([{
        "name": "summarize",
        "description": "Sum up.",
        "arguments": [
            { "name": "topic", "description": "What to sum up.", "required": true },
            { "name": "audience", "required": true },
            { "name": "length", "required": false },
        ],
    }]);
    for revision in revisions() {
        assert_eq!(
            list(&summaries().revision(revision), "prompts/list").await["prompts"],
            expected
        );
    }
}

#[tokio::test]
async fn strings_become_the_fields_types_and_a_blank_optional_field_is_absent() {
    for (length, expected) in [("50", "5 for  in Some(50)"), ("", "5 for  in None")] {
        let arguments = json!({ "topic": "5", "audience": "", "length": length });
        let result = summaries().prompt("summarize", arguments).await.unwrap().result;
        assert_eq!(result["description"], "Sum up.");
        let content = json!({ "type": "text", "text": expected });
        assert_eq!(result["messages"], json!([{ "role": "user", "content": content }]));
    }
}

#[tokio::test]
async fn wrong_arguments_and_names_are_invalid_params() {
    for (name, arguments, why) in [
        ("summarize", json!({ "topic": "a" }), "audience"),
        ("summarize", json!(null), "topic"),
        ("summarize", json!(5), "object"),
        ("summarize", json!({ "topic": "a", "audience": "b", "length": "9" }), "length"),
        ("summarize", json!({ "topic": "a", "audience": "b", "lenght": "90" }), "lenght"),
        ("summarise", json!({}), "Unknown prompt: summarise"),
    ] {
        assert_refused(summaries().prompt(name, arguments).await, ErrorCode::INVALID_PARAMS, why);
    }
}

#[tokio::test]
async fn a_shown_error_blames_the_arguments_and_a_hidden_one_the_server() {
    let shown = Prompt::new("shown", || async { Err::<String, _>(ToolError::new("No such tag.")) });
    let hidden = Prompt::new("hidden", || async { Err::<String, ToolError>("disk full".into()) });
    let client = client(builder().prompt(shown).prompt(hidden));
    assert_refused(client.prompt("shown", json!({})).await, ErrorCode::INVALID_PARAMS, "such tag");
    assert_refused(client.prompt("hidden", json!({})).await, ErrorCode::INTERNAL_ERROR, "internal");
}

#[tokio::test]
async fn content_that_a_revision_lacks_becomes_text() {
    let client = client(builder().prompt(Prompt::new("listen", || async {
        vec![
            PromptMessage::user(Content::audio(vec![1], "audio/wav")),
            PromptMessage::assistant("I hear it."),
        ]
    })));
    for revision in revisions() {
        let reply = client.clone().revision(revision).prompt("listen", json!({})).await.unwrap();
        let messages = &reply.result["messages"];
        assert_eq!(each(messages, "role"), ["user", "assistant"]);
        let expected = if revision == Revision::V2024_11_05 { "text" } else { "audio" };
        assert_eq!(messages[0]["content"]["type"], expected);
    }
}

#[tokio::test]
async fn a_prompt_takes_its_groups_prefix_and_state() {
    let motto = || Prompt::new("motto", |State(motto): State<&'static str>| async move { motto });
    assert_mistake(builder().prompt(motto()).build(), "State<&str>");
    let client =
        client(builder().group(Group::new().prefix("shop.").state("Buy!").prompt(motto())));
    assert_eq!(client.prompt("shop.motto", json!({})).await.unwrap().text(), "Buy!");
}

#[tokio::test]
async fn a_number_that_may_group_thousands_is_refused() {
    let arguments = json!({ "topic": "a", "audience": "b", "length": "10.000" });
    let reply = summaries().prompt("summarize", arguments).await;
    assert_refused(reply, ErrorCode::INVALID_PARAMS, "`length` must be an integer");
}

#[tokio::test]
async fn a_prompt_with_no_arguments_refuses_one() {
    #[derive(Deserialize, JsonSchema)]
    struct Nothing {}
    let bare = Prompt::new("bare", || async { "Hi." });
    let empty = Prompt::new("empty", |_: Args<Nothing>| async { "Hi." });
    let client = client(builder().prompt(bare).prompt(empty));
    for name in ["bare", "empty"] {
        let reply = client.prompt(name, json!({ "tone": "dry" })).await;
        assert_refused(reply, ErrorCode::INVALID_PARAMS, "`tone` is not a known field");
        for nothing in [json!(null), json!({}), json!({ "tone": "" })] {
            assert_eq!(client.prompt(name, nothing).await.unwrap().text(), "Hi.");
        }
    }
}

#[tokio::test]
async fn a_failed_prompt_or_read_does_not_warn_of_an_effect() {
    async fn panics() -> String {
        panic!("broken");
    }
    let resource = Resource::new("doc://a", "a", panics);
    let server = builder().prompt(Prompt::new("a", panics)).resource(resource).build().unwrap();
    for (method, params) in
        [("prompts/get", json!({ "name": "a" })), ("resources/read", json!({ "uri": "doc://a" }))]
    {
        let response = direct::send(&server, Revision::LATEST, method, params).await;
        assert_eq!(response["error"]["message"], "The call failed unexpectedly.");
    }
}

#[tokio::test]
async fn choices_that_are_not_strings_are_completed() {
    #[derive(Deserialize, JsonSchema)]
    struct Play {
        #[schemars(extend("enum" = [1, 2, 8]))]
        speed: u8,
    }
    let play = Prompt::new("play", |Args(play): Args<Play>| async move { play.speed.to_string() });
    let params = json!({
        "ref": { "type": "ref/prompt", "name": "play" },
        "argument": { "name": "speed", "value": "" },
    });
    let server = builder().prompt(play).build().unwrap();
    let result = direct::result(&server, Revision::LATEST, "completion/complete", params).await;
    assert_eq!(result["completion"]["values"], json!(["1", "2", "8"]));
}
