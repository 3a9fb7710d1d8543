//! Changes to all but schemas.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use toolgrain_core::{Args, Prompt, Resource, Revision, Tool, testing::ChangeKind};

use super::{assert_lines, compare, compare_saved, snapshot};
use crate::support::*;

#[tokio::test]
async fn what_goes_breaks_and_what_comes_is_an_addition() {
    let small = || builder().tool(named("a"));
    let large = || {
        small()
            .tool(named("b"))
            .prompt(Prompt::new("p", || async { "" }))
            .resource(Resource::new("r://one", "one", || async { "" }))
            .resource(Resource::template("r://all/{id}", "all", || async { "" }))
    };
    assert_lines(&compare(large(), large()).await, &[]);
    assert_lines(
        &compare(large(), small()).await,
        &[
            "breaking: capabilities.prompts: The capability was removed.",
            "breaking: capabilities.resources: The capability was removed.",
            "breaking: tool `b`: The tool was removed.",
            "breaking: resource `r://one`: The resource was removed.",
            "breaking: template `r://all/{id}`: The template was removed.",
            "breaking: prompt `p`: The prompt was removed.",
        ],
    );
    let grown = compare(small(), large()).await;
    grown.assert_compatible();
    assert_eq!(
        grown.changes().iter().map(|it| it.kind).collect::<Vec<_>>(),
        [ChangeKind::Addition; 6]
    );
}

#[tokio::test]
#[should_panic = "older snapshot:\nbreaking: tool `a`: The tool was removed.\n"]
async fn the_assertion_lists_what_breaks() {
    let new = builder().instructions("New.").tool(named("b"));
    compare(builder().tool(named("a")), new).await.assert_compatible();
}

#[tokio::test]
async fn words_are_neutral_and_a_media_type_is_not() {
    let server = |words: &str, media: &str| {
        let resource = Resource::new("r://one", words, || async { "" }).mime_type(media);
        builder().instructions(words).tool(named("a").description(words)).resource(resource)
    };
    assert_lines(
        &compare(server("Old", "text/csv"), server("New", "text/html")).await,
        &[
            "wording: instructions: The instructions changed.",
            "wording: tool `a`: `description` changed.",
            r#"breaking: resource `r://one`: `mimeType` changed from "text/csv" to "text/html"."#,
            "wording: resource `r://one`: `name` changed.",
        ],
    );
}

#[tokio::test]
async fn a_tool_that_loses_a_quality_breaks() {
    let safer: [fn(Tool) -> Tool; 4] =
        [Tool::read_only, Tool::idempotent, |it| it.destructive(false), |it| it.open_world(false)];
    let hinted = |hint: fn(Tool) -> Tool| builder().tool(hint(named("t")));
    for hint in safer {
        assert!(!compare(hinted(hint), hinted(|it| it)).await.is_compatible());
        let gained = compare(hinted(|it| it), hinted(hint)).await;
        assert!(gained.is_compatible() && gained.changes()[0].kind == ChangeKind::Addition);
    }
    compare(hinted(|it| it.destructive(false)), hinted(Tool::read_only)).await.assert_compatible();
    let spelled_out = compare(hinted(|it| it), hinted(|it| it.destructive(true))).await;
    assert_lines(&spelled_out, &["wording: tool `t`: `destructiveHint` is now true."]);
}

#[tokio::test]
async fn a_prompts_arguments_break_when_they_go_move_or_become_required() {
    macro_rules! taking {
        ($($field:ident: $kind:ty),*) => {{
            #[derive(Deserialize, JsonSchema)]
            #[allow(dead_code)]
            struct Input { $($field: $kind),* }
            builder().prompt(Prompt::new("p", |_: Args<Input>| async { "" }))
        }};
    }
    let old = || taking!(a: String, b: Option<String>);
    compare(old(), taking!(a: Option<String>, b: Option<String>, c: Option<u8>))
        .await
        .assert_compatible();
    for (new, line) in [
        (taking!(a: String), "arguments.b: The field was removed."),
        (taking!(a: String, b: String), "arguments.b: The field is now required."),
        (taking!(a: String, c: Option<u8>, b: Option<String>), "`b` moved"),
        (taking!(a: std::net::IpAddr, b: Option<String>), "arguments.a: It has a new rule"),
    ] {
        let comparison = compare(old(), new).await;
        assert_contains(comparison.breaking().next().unwrap().to_string(), line);
    }
}

#[tokio::test]
async fn what_is_not_understood_breaks() {
    assert!(!compare_saved("_meta", &json!({ "ui": 1 }), &json!({ "ui": 2 })).is_compatible());
    assert!(!compare_saved("annotations", &json!({}), &json!({ "newHint": true })).is_compatible());
    let older = client(builder()).revision(Revision::V2025_06_18).snapshot().await.unwrap();
    assert_contains(older.compare(&snapshot(builder()).await).to_string(), "breaking: revision");
}
