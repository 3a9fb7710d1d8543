//! Prompts with arguments, completion, each kind of content, and a question.

use schemars::JsonSchema;
use serde::Deserialize;
use toolgrain_core::{
    Args, Content, Context, Group, Partial, Prompt, PromptMessage, ResourceContents, ToolError,
    ask::Form,
};

use crate::media;

pub fn group() -> Group {
    Group::new()
        .prompt(Prompt::new("test_simple_prompt", simple).description("A fixed text."))
        .prompt(
            Prompt::new("test_prompt_with_arguments", with_arguments)
                .description("A text with two arguments.")
                .complete("arg1", suggest_words),
        )
        .prompt(
            Prompt::new("test_prompt_with_embedded_resource", with_resource)
                .description("A resource to process."),
        )
        .prompt(Prompt::new("test_prompt_with_image", with_image).description("An image to study."))
        .prompt(
            Prompt::new("test_input_required_result_prompt", with_question)
                .description("A text that the user is asked for."),
        )
        .prompt(Prompt::new("poem", poem).description("A poem about a season."))
}

async fn simple() -> &'static str {
    "This is a simple prompt for testing."
}

#[derive(Deserialize, JsonSchema)]
struct Pair {
    /// First test argument
    arg1: String,
    /// Second test argument
    arg2: String,
}

async fn with_arguments(Args(Pair { arg1, arg2 }): Args<Pair>) -> String {
    format!("Prompt with arguments: arg1='{arg1}', arg2='{arg2}'")
}

async fn suggest_words(partial: Partial) -> Vec<String> {
    let words = ["paris", "park", "party", "pasta", "test"].into_iter();
    words.filter(|word| word.starts_with(&partial.value)).map(str::to_owned).collect()
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Embed {
    /// URI of the resource to embed
    resource_uri: String,
}

async fn with_resource(Args(input): Args<Embed>) -> Vec<PromptMessage> {
    let contents =
        ResourceContents::text(input.resource_uri, "Embedded resource content for testing.");
    vec![
        PromptMessage::user(Content::resource(contents.mime_type("text/plain"))),
        PromptMessage::user("Please process the embedded resource above."),
    ]
}

async fn with_image() -> Vec<PromptMessage> {
    vec![
        PromptMessage::user(Content::image(media::PNG, "image/png")),
        PromptMessage::user("Please analyze the image above."),
    ]
}

#[derive(Deserialize, JsonSchema)]
struct Background {
    context: String,
}

async fn with_question(context: Context) -> Result<String, ToolError> {
    let question = Form::<Background>::new("What context should the prompt use?");
    Ok(match context.ask("user_context", question)?.accepted() {
        Some(background) => format!("Answer in this context: {}", background.context),
        None => "Answer in general terms.".to_owned(),
    })
}

#[derive(Deserialize, JsonSchema)]
struct Poem {
    /// What the poem is about.
    season: Season,
    /// How long it is. The default is 4.
    lines: Option<u8>,
}

/// An argument that is an enum completes with no further code.
#[derive(Debug, Deserialize, JsonSchema)]
enum Season {
    Spring,
    Summer,
    Autumn,
    Winter,
}

async fn poem(Args(poem): Args<Poem>) -> String {
    format!("Write {} lines about {:?}.", poem.lines.unwrap_or(4), poem.season)
}
