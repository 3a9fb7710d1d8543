//! A server that asks, logs and announces, for the tests of each transport.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use toolgrain_core::{
    Args, Context, Group, Identity, LogLevel, Notifier, Resource, ServerBuilder, Tool, ToolError,
    ask::{Answer, Form},
};

/// The method of the notice that a resource has changed.
pub const UPDATED: &str = "notifications/resources/updated";

#[derive(Deserialize, JsonSchema)]
struct Name {
    name: String,
}

#[derive(Deserialize, JsonSchema)]
struct Note {
    owner: String,
    id: String,
}

#[derive(Deserialize, JsonSchema)]
struct Touch {
    uri: String,
}

/// Adds log messages, the tools `ask_name`, `about`, `log` and `touch`, and the replaceable group
/// `extras`. A signed-in caller can read only its own `notes://{owner}/{id}`, and anyone `notes://inbox`.
pub fn talkative(builder: ServerBuilder) -> ServerBuilder {
    builder
        .client_logging()
        .tool(Tool::new("ask_name", ask_name))
        .tool(Tool::new("about", about))
        .tool(Tool::new("log", log))
        .tool(Tool::new("touch", touch))
        .resource(Resource::template("notes://{owner}/{id}", "note", read).subscribable())
        .resource(Resource::new("notes://inbox", "inbox", || async { "Empty." }).subscribable())
        .replaceable_group("extras", Group::new())
}

/// A group with one tool.
pub fn extra_tool() -> Group {
    Group::new().tool(Tool::new("extra", || async {}))
}

/// Each notice in short: its URI, its log level, or else its method.
pub fn gist(notices: &[Value]) -> Vec<&str> {
    notices.iter().map(|it| short(it).unwrap_or("response")).collect()
}

fn short(notice: &Value) -> Option<&str> {
    ["/params/uri", "/params/level", "/method"].iter().find_map(|at| notice.pointer(at)?.as_str())
}

async fn ask_name(context: Context) -> Result<String, ToolError> {
    Ok(match context.ask("who", Form::<Name>::new("Who are you?"))? {
        Answer::Accepted(form) => form.name,
        Answer::Declined => "declined".into(),
        Answer::Cancelled => "cancelled".into(),
    })
}

async fn about(context: Context) -> String {
    let about = json!({
        "revision": context.revision().as_str(),
        "name": context.client_info().map(|info| info.name),
        "capabilities": context.client_capabilities(),
    });
    about.to_string()
}

async fn log(context: Context) -> &'static str {
    context.log(LogLevel::Debug, "Opening.").await;
    context.log(LogLevel::Info, "Two\n\ndata: lines").await;
    context.log(LogLevel::Error, json!({ "row": 7 })).await;
    "logged"
}

async fn touch(Args(input): Args<Touch>, notifier: Notifier) {
    notifier.resource_updated(input.uri);
}

async fn read(Args(note): Args<Note>, caller: Option<Identity>) -> Option<String> {
    caller.is_none_or(|caller| caller.subject() == note.owner).then_some(note.id)
}
