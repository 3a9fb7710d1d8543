//! What middleware can attach, read and rewrite, and content through serde.

use serde_json::{Value, json};
use toolgrain_core::{
    Content, Context, Extension, Outcome, PromptMessage, Revision, Structured, Tool, ToolCall,
    ToolError, ToolOutput,
    ask::{Answer, Roots},
    middleware::{self, Next},
    plugin::PluginResult,
    testing::Client,
};

use crate::support::*;

#[tokio::test]
async fn a_layer_attaches_a_value_for_inner_layers_and_the_handler() {
    let attach = |mut call: ToolCall, next: Next| async move {
        call.attach(20_u8);
        next.run(call).await
    };
    let double = |mut call: ToolCall, next: Next| async move {
        let attached = *call.context().extensions().get::<u8>().unwrap();
        call.attach(attached * 2);
        next.run(call).await
    };
    let tell = |Extension(n): Extension<u8>, Extension(unit): Extension<char>| async move {
        format!("{n}{unit}")
    };
    let tool = Tool::new("tell", tell).layer(middleware::from_fn(double));
    let server = builder().tool(tool).layer(middleware::from_fn(attach)).build().unwrap();
    let reply = Client::new(server).extension('m').call("tell", json!({})).await.unwrap();
    assert_eq!(reply.text(), "40m");
}

#[tokio::test]
async fn a_layer_rewrites_text_and_structured_output_which_is_then_checked() {
    let redact = |call: ToolCall, next: Next| async move {
        let replacement = if call.name() == "broken" { json!(0) } else { json!("***") };
        let mut output = next.run(call).await?;
        for text in output.blocks_mut().iter_mut().filter_map(Content::text_mut) {
            *text = text.replace("hunter2", "***");
        }
        match output.take_structured() {
            Some(_) => output.structured(&[replacement]),
            None => Ok(output),
        }
    };
    let keys = || async { Structured(vec!["hunter2".to_owned()]) };
    let server = builder()
        .tool(Tool::new("text", || async { "It is hunter2." }))
        .tool(Tool::new("keys", keys))
        .tool(Tool::new("broken", keys))
        .layer(middleware::from_fn(redact));
    let server = server.on_error(|_| {}).build().unwrap();
    assert_eq!(call(&server, "text").await.text(), "It is ***.");
    let keys = call(&server, "keys").await;
    assert_eq!((&keys.result["structuredContent"], &*keys.text()), (&json!(["***"]), r#"["***"]"#));
    assert!(call(&server, "broken").await.text().contains("output was invalid"));
}

#[tokio::test]
async fn a_layer_rewrites_a_shown_error_and_a_hidden_one_is_still_reported() {
    let shout = |call: ToolCall, next: Next| async move {
        let mut error = next.run(call).await.unwrap_err();
        error.text_mut().into_iter().for_each(|text| text.make_ascii_uppercase());
        Err(error)
    };
    let reports = toolgrain_tests::direct::Reports::default();
    let server = builder()
        .tool(Tool::new("shown", || async { Err::<(), _>(ToolError::new("No.")) }))
        .tool(Tool::new("hidden", || async { Err::<(), ToolError>("secret".into()) }))
        .layer(middleware::from_fn(shout));
    let server = server.on_error(reports.sink()).build().unwrap();
    assert_eq!(call(&server, "shown").await.text(), "NO.");
    assert!(call(&server, "hidden").await.text().contains("internal error"));
    assert!(reports.take_one().text.contains("secret"));
}

#[tokio::test]
async fn a_question_is_no_error_to_a_layer() {
    let (seen, mut rounds) = tokio::sync::mpsc::unbounded_channel();
    let watch = |call: ToolCall, next: Next| async move {
        let output = next.run(call).await.unwrap();
        seen.send(output.needs_input()).unwrap();
        Ok(output)
    };
    let ask =
        |context: Context| async move { Ok::<_, ToolError>(_ = context.ask("roots", Roots)?) };
    let server = serve([Tool::new("ask", ask).layer(middleware::from_fn(watch))]);
    for revision in [Revision::LATEST, Revision::V2025_11_25] {
        let client = Client::new(server.clone()).revision(revision);
        let client = client.answer("roots", Answer::Accepted(json!([])));
        assert!(!client.call("ask", json!({})).await.unwrap().is_error());
        assert_eq!([rounds.try_recv(), rounds.try_recv()], [Ok(true), Ok(false)]);
    }
}

#[tokio::test]
async fn a_layer_cannot_make_a_success_of_a_question_that_cannot_be_asked() {
    let render = |call: ToolCall, next: Next| async move {
        next.run(call).await.map(|_| ToolOutput::new().content("Deleted."))
    };
    let ask =
        |context: Context| async move { Ok::<_, ToolError>(_ = context.ask("roots", Roots)?) };
    let server = serve([Tool::new("ask", ask).layer(middleware::from_fn(render))]);
    let client = Client::new(server).revision(Revision::V2025_11_25).over_http();
    let reply = client.call("ask", json!({})).await.unwrap();
    assert!(reply.is_error() && reply.text().contains("roots"), "{reply:?}");
}

#[tokio::test]
async fn a_plugins_result_that_a_client_could_not_tell_apart_is_a_failure() {
    for (revision, result_type) in [(Revision::V2025_11_25, "task"), (Revision::LATEST, "complete")]
    {
        let defer = move || async move {
            Ok::<_, ToolError>(ToolOutput::from(Outcome::Plugin(PluginResult::new(
                result_type,
                &json!({}),
            )?)))
        };
        let server = builder().tool(Tool::new("defer", defer)).on_error(|_| {}).build().unwrap();
        assert_eq!(result_in(revision, &server, "defer").await["isError"], true);
    }
}

#[tokio::test]
async fn a_handler_with_no_layer_can_give_a_plugins_result() {
    let defer = || async {
        let task = PluginResult::new("task", &json!({ "taskId": "7" }))?;
        Ok::<_, ToolError>(ToolOutput::from(Outcome::Plugin(task)))
    };
    let result = result_in(Revision::LATEST, &serve([Tool::new("defer", defer)]), "defer").await;
    assert_eq!((&result["resultType"], &result["taskId"]), (&json!("task"), &json!("7")));
}

#[tokio::test]
async fn another_servers_result_passes_through_serde_unchanged() {
    let upstream = json!({
        "content": [
            { "type": "text", "text": "a", "annotations": { "priority": 0.5 }, "_meta": { "a": 1 } },
            { "type": "image", "data": "AAEC", "mimeType": "image/png" },
            { "type": "audio", "data": "AAE=", "mimeType": "audio/wav" },
            { "type": "resource_link", "uri": "a://b", "name": "b", "size": 3 },
            { "type": "resource", "resource": { "uri": "a://b", "text": "c", "mimeType": "text/plain" } },
            { "type": "resource", "resource": { "uri": "a://b", "blob": "AAEC" } },
        ],
        "structuredContent": { "n": 1 },
        "isError": true,
        "_meta": { "com.example/trace": "t" },
    });
    let output: ToolOutput = serde_json::from_value(upstream.clone()).unwrap();
    assert_eq!(serde_json::to_value(&output).unwrap(), upstream);
    let server = serve([Tool::new("relay", move || async move { output })]);
    assert_eq!(result_in(Revision::V2025_11_25, &server, "relay").await, upstream);

    let message = json!({ "role": "assistant", "content": upstream["content"][1] });
    let read: PromptMessage = serde_json::from_value(message.clone()).unwrap();
    assert_eq!(serde_json::to_value(read).unwrap(), message);
}

#[test]
fn what_is_no_finished_result_is_not_read_as_one() {
    for other in [
        json!({ "resultType": "input_required", "content": [], "requestState": "x" }),
        json!({ "task": { "taskId": "7" } }),
        json!({ "jsonrpc": "2.0", "id": 1, "error": { "code": -32603, "message": "No." } }),
    ] {
        assert!(serde_json::from_value::<ToolOutput>(other).is_err());
    }
    let failed = json!({ "content": [], "structuredContent": null, "isError": true });
    assert_eq!(serde_json::from_value::<ToolOutput>(failed).unwrap().structured_json(), None);
}

#[test]
fn content_that_is_wrong_names_its_fault() {
    for (content, fault) in [
        (json!({ "type": "video" }), "unknown variant `video`"),
        (json!({ "type": "text" }), "missing field `text`"),
        (json!({ "type": "image", "data": "?", "mimeType": "image/png" }), "`data` must be base64"),
        (json!({ "type": "resource_link", "uri": "a://b" }), "missing field `name`"),
        (json!({ "type": "text", "text": "", "_meta": 1 }), "`_meta` must be an object"),
    ] {
        let error = serde_json::from_value::<Content>(content).unwrap_err().to_string();
        assert!(error.contains(fault), "{error}");
    }
}

#[tokio::test]
async fn a_handler_sees_the_clients_capabilities_where_the_transport_carries_them() {
    let tell = |context: Context| async move { json!(context.client_capabilities()).to_string() };
    let declared = json!({ "roots": {}, "extensions": { "com.example/ui": {} } });
    let client = Client::new(serve([Tool::new("tell", tell)])).capabilities(declared.clone());
    let old = client.clone().revision(Revision::V2025_11_25);
    for (client, seen) in
        [(client, &declared), (old.clone(), &declared), (old.over_http(), &Value::Null)]
    {
        let text = client.call("tell", json!({})).await.unwrap().text();
        assert_eq!(&serde_json::from_str::<Value>(&text).unwrap(), seen);
    }
}

#[tokio::test]
async fn show_gives_the_model_an_errors_own_text_and_none_of_its_causes() {
    #[derive(Debug, thiserror::Error)]
    #[error("There is no such order.")]
    struct NoOrder(#[source] std::io::Error);

    let look_up = || Err::<(), _>(NoOrder(std::io::Error::other("secret")));
    let find = move || async move { look_up().map_err(ToolError::show) };
    let reply = call(&serve([Tool::new("find", find)]), "find").await;
    assert_eq!((reply.is_error(), &*reply.text()), (true, "There is no such order."));
}
