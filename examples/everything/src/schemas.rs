//! Tools with derived schemas, with a schema given as data, and with an argument in a header.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use toolgrain_core::{Args, Group, Structured, Tool};

pub fn group() -> Group {
    Group::new()
        .tool(Tool::new("measure", measure).description("Measure a text.").read_only())
        .tool(Tool::new("split", split).description("Split a text into words.").read_only())
        .tool(Tool::new("route", route).description("Name the region that a call is for."))
        .tool(
            Tool::dynamic("json_schema_2020_12_tool", contact_schema(), echo)
                .description("Tool with JSON Schema 2020-12 features"),
        )
}

#[derive(Deserialize, JsonSchema)]
struct Input {
    /// The text to look at.
    #[schemars(length(min = 1))]
    text: String,
}

#[derive(Serialize, JsonSchema)]
struct Measures {
    words: usize,
    /// Null if there are no words.
    longest: Option<String>,
}

async fn measure(Args(input): Args<Input>) -> Structured<Measures> {
    let words = input.text.split_whitespace();
    Structured(Measures {
        words: words.clone().count(),
        longest: words.max_by_key(|word| word.chars().count()).map(str::to_owned),
    })
}

/// Revisions whose structured output must be an object get this list inside one.
async fn split(Args(input): Args<Input>) -> Structured<Vec<String>> {
    Structured(input.text.split_whitespace().map(str::to_owned).collect())
}

#[derive(Deserialize, JsonSchema)]
struct Route {
    /// Clients repeat this in the `Mcp-Param-Region` header, for a proxy to route by.
    #[schemars(extend("x-mcp-header" = "Region"))]
    region: String,
}

async fn route(Args(input): Args<Route>) -> String {
    format!("Routed to {}.", input.region)
}

async fn echo(Args(arguments): Args<Value>) -> String {
    arguments.to_string()
}

fn contact_schema() -> Value {
    json!({
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "type": "object",
        "$defs": {
            "address": {
                "$anchor": "addressDef",
                "type": "object",
                "properties": { "street": { "type": "string" }, "city": { "type": "string" } },
            },
        },
        "properties": {
            "name": { "type": "string" },
            "address": { "$ref": "#/$defs/address" },
            "contactMethod": { "type": "string", "enum": ["phone", "email"] },
            "phone": { "type": "string" },
            "email": { "type": "string" },
        },
        "allOf": [{ "anyOf": [{ "required": ["phone"] }, { "required": ["email"] }] }],
        "if": {
            "properties": { "contactMethod": { "const": "phone" } },
            "required": ["contactMethod"],
        },
        "then": { "required": ["phone"] },
        "else": { "required": ["email"] },
        "additionalProperties": false,
    })
}
