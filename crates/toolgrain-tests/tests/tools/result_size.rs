//! `max_result_text`.

use serde_json::json;
use toolgrain_core::{
    Content, Group, ResourceContents, ResourceLink, Revision, Structured, Tool, ToolCall,
    ToolError, ToolOutput,
    middleware::{self, Next},
};

use crate::support::*;

fn saying(name: &str, text: String) -> Tool {
    Tool::new(name, move || async move { text })
}

#[tokio::test]
async fn past_it_the_model_gets_the_beginning_the_size_and_advice() {
    let server = serve([saying("long", "é".repeat(1000)).max_result_text(5)]);
    let result = result_in(Revision::LATEST, &server, "long").await;
    assert_eq!(result["content"][0]["text"], "éé");
    let note = result["content"][1]["text"].as_str().unwrap();
    for part in ["did run", "2000 bytes", "first 4", "`max_result_text` is 5", "narrow"] {
        assert!(note.contains(part), "{note}");
    }
    assert_eq!(result.get("isError"), None);
}

#[tokio::test]
async fn the_innermost_setting_counts_and_a_result_that_fits_is_whole() {
    let ten = |name| saying(name, "0123456789".into());
    let group =
        Group::new().max_result_text(4).tool(ten("group")).tool(ten("own").max_result_text(10));
    let server = builder().max_result_text(2).tool(ten("server")).group(group).build().unwrap();
    for (tool, kept, blocks) in
        [("server", "01", 2), ("group", "0123", 2), ("own", "0123456789", 1)]
    {
        let result = result_in(Revision::LATEST, &server, tool).await;
        assert_eq!(result["content"][0]["text"], kept);
        assert_eq!(result["content"].as_array().unwrap().len(), blocks);
    }
}

#[tokio::test]
async fn a_structured_result_that_is_cut_is_an_error_with_no_structure() {
    let rows = || async { Structured(vec!["row".to_owned(); 1_000_000]) };
    let server = serve([Tool::new("rows", rows).max_result_text(100)]);
    for &revision in Revision::ALL {
        let result = result_in(revision, &server, "rows").await;
        assert_eq!((&result["isError"], result.get("structuredContent")), (&json!(true), None));
        assert!(result["content"][0]["text"].as_str().unwrap().starts_with(r#"["row","row""#));
        assert!(result["content"][1]["text"].as_str().unwrap().contains("did run"));
        assert!(result.to_string().len() < 1000);
    }
}

#[tokio::test]
async fn embedded_text_is_cut_and_an_image_stays() {
    let mixed = || async {
        let file = Content::resource(ResourceContents::text("a://b", "0123456789"));
        vec![
            Content::text("abc"),
            file,
            Content::text("late"),
            Content::image(vec![0; 30], "image/png"),
        ]
    };
    let server = serve([Tool::new("mixed", mixed).max_result_text(5)]);
    let content = &result_in(Revision::LATEST, &server, "mixed").await["content"];
    assert_eq!(
        (&content[0]["text"], &content[1]["resource"]["text"]),
        (&json!("abc"), &json!("01"))
    );
    assert_eq!(content[2]["data"], "A".repeat(40));
    assert_eq!(content.as_array().unwrap().len(), 4);
}

#[tokio::test]
async fn it_covers_errors_and_what_middleware_adds() {
    let pad = |call: ToolCall, next: Next| async move {
        Ok(next.run(call).await?.content("x".repeat(1000)))
    };
    let fail = || async { Err::<(), _>(ToolError::new("x".repeat(1000))) };
    let server = builder()
        .max_result_text(10)
        .tool(saying("padded", "a".into()).layer(middleware::from_fn(pad)))
        .tool(Tool::new("fail", fail));
    let server = server.build().unwrap();
    assert!(call(&server, "padded").await.text().contains("1001 bytes"));
    let failed = call(&server, "fail").await;
    assert!(failed.is_error() && failed.text().contains("The call failed, and its error has 1000"));
}

#[tokio::test]
async fn links_count_and_structured_output_that_fits_stays() {
    let found = || async {
        let links = (0..1000).map(|at| Content::link(ResourceLink::new(format!("a://{at}"), "b")));
        links.fold(ToolOutput::new(), ToolOutput::content).structured(&json!({ "count": 1000 }))
    };
    let server = serve([Tool::new("found", found).max_result_text(100)]);
    let result = result_in(Revision::LATEST, &server, "found").await;
    assert_eq!(
        (&result["structuredContent"]["count"], result.get("isError")),
        (&json!(1000), None)
    );
    assert_eq!(result["content"][0]["uri"], "a://0");
    assert!(result["content"].as_array().unwrap().len() < 20);
}
