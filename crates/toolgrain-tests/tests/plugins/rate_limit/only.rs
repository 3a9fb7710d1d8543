//! A limit on some requests only.

use serde_json::json;
use toolgrain_core::{Server, Tool, testing::Client};
use toolgrain_plugins::RateLimit;

#[tokio::test]
async fn other_requests_neither_count_nor_are_refused() {
    let exports =
        RateLimit::per_hour(2).only("exports", |request| request.target == Some("export"));
    let tools = ["export", "search"].map(|name| Tool::new(name, || async {}));
    let builder =
        tools.into_iter().fold(Server::builder("test", "1.0.0"), |it, tool| it.tool(tool));
    let client = Client::new(builder.plugin(exports).build().unwrap());
    for tool in ["search", "export", "search", "export", "search"] {
        client.call(tool, json!({})).await.unwrap();
    }
    let refusal = client.call("export", json!({})).await.unwrap_err();
    assert!(refusal.message().starts_with("The limit is 2 exports an hour"), "{refusal}");
}
