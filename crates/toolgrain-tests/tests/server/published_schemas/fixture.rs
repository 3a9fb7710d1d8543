//! A server that uses every field and every kind of content.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use toolgrain_core::{
    Args, CacheHint, Content, Context, Group, Icon, Progress, Prompt, PromptMessage, Resource,
    ResourceContents, ResourceLink, Role, Server, Structured, Tool, ToolError, ToolOutput,
};

use crate::{asking::ask_everything, support::builder};

#[derive(Deserialize, Serialize, JsonSchema)]
struct Tree {
    /// What it is called.
    #[schemars(title = "Label")]
    label: String,
    is_open: Option<bool>,
    anything: Option<Value>,
    #[serde(default)]
    children: Vec<Tree>,
}

macro_rules! described {
    ($item:expr) => {{
        let icon = Icon::new("https://example.com/a.png").mime_type("image/png").sizes(["48x48"]);
        $item.title("Title").description("Description").icon(icon.for_dark_theme(true))
    }};
}

macro_rules! annotated {
    ($item:expr) => {
        $item
            .audience([Role::User])
            .priority(0.5)
            .last_modified("2026-01-01T00:00:00Z")
            .meta("a/b", 1)
    };
}

fn link() -> ResourceLink {
    annotated!(described!(ResourceLink::new("a://link", "link"))).mime_type("text/plain").size(3)
}

fn contents() -> Vec<ResourceContents> {
    let blob = ResourceContents::blob("a://blob", vec![1]).mime_type("image/png").meta("a/b", 1);
    vec![ResourceContents::text("a://text", "text"), blob]
}

fn blocks() -> Vec<Content> {
    let media = [Content::image(vec![1], "image/png"), Content::audio(vec![1], "audio/wav")];
    let others = [Content::text("text"), Content::link(link())];
    let embedded = contents().into_iter().map(Content::resource);
    embedded.chain(media).chain(others).map(|block| annotated!(block)).collect()
}

pub(super) fn everything() -> Server {
    let tree = Tool::new("tree", |Args(tree): Args<Tree>| async move { Structured(tree) });
    let schema = json!({ "type": "object", "properties": { "any": true, "none": false } });
    let whole = || async { ToolOutput::new().content("text").meta("a/b", 1).structured(&5) };
    let progress = |context: Context| async move {
        context.progress(Progress::new(1.0));
        context.progress(Progress::new(1.5).total(2.0).message("Nearly."));
    };
    let messages =
        |_: Args<Tree>| async { blocks().into_iter().map(PromptMessage::user).collect::<Vec<_>>() };
    let fixed = Resource::new("a://fixed", "fixed", || async { contents() });
    let template =
        Resource::template("a://tree/{label}{?is_open}", "tree", |_: Args<Tree>| async { "" });
    described!(builder())
        .website_url("https://example.com")
        .instructions("Instructions")
        .replaceable_group("plugins", Group::new())
        .tool(
            described!(tree)
                .meta("a/b", 1)
                .read_only()
                .idempotent()
                .destructive(false)
                .open_world(false),
        )
        .tool(Tool::dynamic("dynamic", schema, || async {}))
        .tool(Tool::new("blocks", || async { blocks() }))
        .tool(Tool::new("list", || async { Structured(vec![1, 2]) }))
        .tool(Tool::new("whole", whole))
        .tool(Tool::new("fail", || async { Err::<(), _>(ToolError::new("No.")) }))
        .tool(Tool::new("progress", progress))
        .tool(Tool::new("ask", ask_everything))
        .prompt(described!(Prompt::new("messages", messages)).meta("a/b", 1))
        .prompt(Prompt::new("ask", ask_everything))
        .resource(annotated!(described!(fixed)).cache(CacheHint::public(Duration::MAX)))
        .resource(
            annotated!(described!(template))
                .mime_type("text/plain")
                .list(|| async { vec![link()] }),
        )
        .resource(Resource::new("a://ask", "ask", ask_everything))
        .resource(Resource::new("a://fail", "fail", || async {
            Err::<String, _>(ToolError::new("No."))
        }))
        .build()
        .unwrap()
}
