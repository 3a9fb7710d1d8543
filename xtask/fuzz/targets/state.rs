//! Sealed state opens only as it was given out.
#![no_main]

use std::sync::LazyLock;

use libfuzzer_sys::fuzz_target;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use toolgrain_core::{Context, Server, Tool, ToolError, ask::Form};
use toolgrain_fuzz::{builder, send};

#[derive(Deserialize, JsonSchema)]
struct Name {
    name: String,
}

async fn greet(context: Context) -> Result<String, ToolError> {
    let answer = context.ask("name", Form::<Name>::new("Who are you?"))?;
    Ok(answer.accepted().map(|form| form.name).unwrap_or_default())
}

static SERVER: LazyLock<Server> =
    LazyLock::new(|| builder().tool(Tool::new("greet", greet)).build().unwrap());

fuzz_target!(|edit: (u16, u16, &str)| {
    let asked = send(&SERVER, "tools/call", json!({ "name": "greet" }));
    let sealed = asked["result"]["requestState"].as_str().unwrap();
    let start = usize::from(edit.0).min(sealed.len());
    let end = (start + usize::from(edit.1)).min(sealed.len());
    let state = [&sealed[..start], edit.2, &sealed[end..]].concat();

    let answers = json!({ "name": { "action": "accept", "content": { "name": "x" } } });
    let retry = json!({ "name": "greet", "requestState": state, "inputResponses": answers });
    let response = send(&SERVER, "tools/call", retry);
    if state == sealed {
        assert_eq!(response["result"]["content"][0]["text"], "x");
    } else if !state.is_empty() {
        assert_eq!(response["error"]["code"], -32602);
    }
});
