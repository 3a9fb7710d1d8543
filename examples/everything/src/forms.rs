//! Forms with each kind of default and of choice.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolgrain_core::{
    Args, Context, Group, Tool, ToolError,
    ask::{Answer, Form},
};

pub fn group() -> Group {
    Group::new()
        .tool(Tool::new("test_elicitation", account).description("Ask for a name and an address."))
        .tool(
            Tool::new("test_elicitation_sep1034_defaults", defaults)
                .description("Show a form with a default in each field."),
        )
        .tool(
            Tool::new("test_elicitation_sep1330_enums", choices)
                .description("Show a form with each kind of choice."),
        )
}

#[derive(Deserialize, JsonSchema)]
struct Request {
    /// The message to show the user.
    message: String,
}

#[derive(Deserialize, Serialize, JsonSchema)]
struct Account {
    /// User's response
    username: String,
    /// User's email address
    email: String,
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(default)]
struct Profile {
    name: String,
    age: u8,
    score: f64,
    status: Status,
    verified: bool,
}

impl Default for Profile {
    fn default() -> Self {
        Self {
            name: "John Doe".into(),
            age: 30,
            score: 95.5,
            status: Status::Active,
            verified: true,
        }
    }
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Status {
    Active,
    Inactive,
    Pending,
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Choices {
    untitled_single: Untitled,
    titled_single: TitledOption,
    legacy_enum: Legacy,
    untitled_multi: Vec<Untitled>,
    titled_multi: Vec<TitledChoice>,
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Untitled {
    Option1,
    Option2,
    Option3,
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum TitledOption {
    #[schemars(title = "First Option")]
    Value1,
    #[schemars(title = "Second Option")]
    Value2,
    #[schemars(title = "Third Option")]
    Value3,
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(extend("enumNames" = ["Option One", "Option Two", "Option Three"]))]
enum Legacy {
    Opt1,
    Opt2,
    Opt3,
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum TitledChoice {
    #[schemars(title = "First Choice")]
    Value1,
    #[schemars(title = "Second Choice")]
    Value2,
    #[schemars(title = "Third Choice")]
    Value3,
}

async fn account(Args(request): Args<Request>, context: Context) -> Result<String, ToolError> {
    let answer = context.ask("account", Form::<Account>::new(request.message))?;
    report("User response", answer)
}

async fn defaults(context: Context) -> Result<String, ToolError> {
    let answer = context.ask("profile", Form::<Profile>::new("Check your profile."))?;
    report("Elicitation completed", answer)
}

async fn choices(context: Context) -> Result<String, ToolError> {
    let answer = context.ask("choices", Form::<Choices>::new("Make your choices."))?;
    report("Elicitation completed", answer)
}

fn report(lead: &str, answer: Answer<impl Serialize>) -> Result<String, ToolError> {
    let (action, content) = match answer {
        Answer::Accepted(form) => ("accept", serde_json::to_string(&form)?),
        Answer::Declined => ("decline", "{}".to_owned()),
        Answer::Cancelled => ("cancel", "{}".to_owned()),
    };
    Ok(format!("{lead}: action={action}, content={content}"))
}
