//! Completing a prompt's arguments and a template's variables.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use toolgrain_core::{Args, ErrorCode, Partial, Prompt, Resource, testing::Client};

use crate::support::*;

#[derive(Deserialize, JsonSchema)]
enum Language {
    /// The snake.
    Python,
    Perl,
    Rust,
}

#[derive(Deserialize, JsonSchema)]
#[expect(dead_code, reason = "only its schema matters")]
struct Review {
    language: Language,
    target: Option<Language>,
    strict: Option<bool>,
    file: Option<String>,
}

const TEMPLATE: &str = "review://{language}{?target,strict,file}";

async fn review(_: Args<Review>) -> String {
    String::new()
}

fn prompt() -> Value {
    json!({ "type": "ref/prompt", "name": "review" })
}

fn params(reference: Value, argument: &str, typed: &str) -> Value {
    json!({ "ref": reference, "argument": { "name": argument, "value": typed } })
}

async fn complete(client: &Client, params: Value) -> Value {
    client.request("completion/complete", params).await.unwrap().result["completion"].take()
}

#[tokio::test]
async fn enums_and_booleans_complete_with_no_code() {
    let template = Resource::template(TEMPLATE, "review", review);
    let client = client(builder().prompt(Prompt::new("review", review)).resource(template));
    for reference in [prompt(), json!({ "type": "ref/resource", "uri": TEMPLATE })] {
        for revision in revisions() {
            for (argument, typed, expected) in [
                ("language", "p", &["Perl", "Python"][..]),
                ("language", "x", &[]),
                ("target", "", &["Perl", "Python", "Rust"]),
                ("strict", "T", &["true"]),
                ("file", "", &[]),
                ("unknown", "", &[]),
            ] {
                let params = params(reference.clone(), argument, typed);
                let completion = complete(&client.clone().revision(revision), params).await;
                let mut values = Vec::<String>::deserialize(&completion["values"]).unwrap();
                values.sort();
                assert_eq!(values, expected, "{argument}");
            }
        }
    }
}

#[tokio::test]
async fn a_handler_sees_what_is_typed_and_takes_the_place_of_the_enum() {
    let suggest =
        |partial: Partial| async move { vec![partial.value + &partial.arguments["file"]] };
    let client =
        client(builder().prompt(Prompt::new("review", review).complete("language", suggest)));
    let mut params = params(prompt(), "language", "P");
    params["context"] = json!({ "arguments": { "file": "main.rs" } });
    let expected = json!({ "values": ["Pmain.rs"], "total": 1, "hasMore": false });
    assert_eq!(complete(&client, params).await, expected);
}

#[tokio::test]
async fn a_reply_holds_at_most_a_hundred_values() {
    let count =
        |partial: Partial| async move { vec![String::new(); partial.value.parse().unwrap()] };
    let client = client(builder().prompt(Prompt::new("review", review).complete("file", count)));
    for (total, has_more) in [(100, false), (101, true)] {
        let completion = complete(&client, params(prompt(), "file", &total.to_string())).await;
        let expected = json!({ "values": vec![""; 100], "total": total, "hasMore": has_more });
        assert_eq!(completion, expected);
    }
}

#[tokio::test]
async fn a_wrong_request_names_what_is_wrong() {
    let client = client(builder().prompt(Prompt::new("review", review)));
    for (params, why) in [
        (params(json!({ "type": "ref/prompt", "name": "other" }), "a", ""), "Unknown prompt"),
        (params(json!({ "type": "ref/resource", "uri": "a://{b}" }), "a", ""), "Unknown resource"),
        (params(json!({ "type": "ref/tool" }), "a", ""), "ref/tool"),
        (json!({ "ref": prompt() }), "params.argument"),
        (json!({}), "params.ref"),
    ] {
        let outcome = client.request("completion/complete", params).await;
        assert_refused(outcome, ErrorCode::INVALID_PARAMS, why);
    }
}

#[test]
fn completing_an_argument_that_does_not_exist_fails_the_build() {
    let prompt = Prompt::new("review", review).complete("lang", || async { Vec::<String>::new() });
    assert_mistake(builder().prompt(prompt).build(), "`lang`, which is not one of its arguments");
}
