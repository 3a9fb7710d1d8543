//! What a search finds, and how it says so.

use serde_json::{Value, json};
use toolgrain_core::{Args, Tool};

use super::support::*;

fn with_argument(name: &str, argument: &str, description: &str) -> Tool {
    let properties = json!({ argument: { "type": "string", "description": description } });
    let schema = json!({ "type": "object", "properties": properties });
    Tool::dynamic(name, schema, |_: Args<Value>| async {})
}

#[tokio::test]
async fn every_part_of_a_definition_counts_however_it_is_spelt() {
    let client = client(searching(group_of([
        named("list_open_invoices"),
        named("rotateAPIKey"),
        named("dns-flush-cache"),
        named("a").title("Shipping labels"),
        named("b").description("Reads parcels/tracking from GitHub."),
        with_argument("c", "postalCode", ""),
        named("d").description("Удаляет заказ"),
        named("e").description("查询天气预报"),
    ])));
    for (query, expected) in [
        ("the opened invoice", "list_open_invoices"),
        ("rotating api keys", "rotateAPIKey"),
        ("FLUSH DNS", "dns-flush-cache"),
        ("ship a label", "a"),
        ("track", "b"),
        ("github", "b"),
        ("postal_code", "c"),
        ("ЗАКАЗ", "d"),
        ("明天的天气", "e"),
    ] {
        assert_eq!(names(&search(&client, query).await), [expected], "{query}");
    }
}

#[tokio::test]
async fn the_best_match_comes_first() {
    let client = client(searching(group_of([
        named("create_repository"),
        named("delete_repository"),
        named("delete_organization"),
        named("audit").description("Says who came to delete a repository."),
        named("get").description("Gives the settings that are in force."),
        named("get_get").title("Get"),
        named("follow_user"),
        named("unfollow_user"),
    ])));
    for (query, expected) in [
        ("delete a repository", "delete_repository"),
        ("remove the repo", "delete_repository"),
        ("make a new repo", "create_repository"),
        ("stop following that user", "unfollow_user"),
        ("get", "get"),
    ] {
        assert_eq!(names(&search(&client, query).await)[0], expected, "{query}");
    }
}

#[tokio::test]
async fn a_question_prefers_a_tool_that_reads() {
    let tools = [named("x_backup").read_only(), named("y_backup"), named("z_backup").read_only()];
    let client = client(searching(group_of(tools)));
    for (query, expected) in [
        ("is there backup", ["x_backup", "z_backup", "y_backup"]),
        ("take the backup", ["y_backup", "x_backup", "z_backup"]),
        ("backup", ["x_backup", "y_backup", "z_backup"]),
    ] {
        assert_eq!(names(&search(&client, query).await), expected, "{query}");
    }
}

#[tokio::test]
async fn a_match_has_all_that_a_call_needs() {
    let found = search(&client(searching(tracker())), "close").await;
    let listed = list(&client(builder().group(tracker()))).await;
    let expected = json!([{
        "name": "close_issue",
        "callWith": CHANGE,
        "description": "Closes an issue.",
        "inputSchema": listed["tools"][0]["inputSchema"],
    }]);
    assert_eq!(found["tools"], expected);
}

#[tokio::test]
async fn a_result_is_bounded_and_a_definition_is_whole() {
    let large = |n| {
        with_argument(&format!("export_{n:02}"), "format", &"A format. ".repeat(800))
            .description("Exports \"é\". ".repeat(100))
    };
    let server = || searching(group_of((0..40).map(large)));
    let reply = client(server()).call(SEARCH, json!({ "query": "export", "limit": "25" })).await;
    let reply = reply.unwrap();
    assert!(reply.text().len() <= 16 << 10, "{}", reply.text().len());
    let found = parse(&reply);
    assert_eq!(names(&found).len(), 25);
    assert!(found["tools"][1].get("inputSchema").is_none());
    let note = found["note"].as_str().unwrap();
    assert!(note.contains("25 of 40") && note.contains(DESCRIBE), "{note}");

    let cutting = client(server().max_result_text(100));
    let described = parse(&cutting.call(DESCRIBE, json!({ "name": "export_01" })).await.unwrap());
    let listed = list(&client(builder().tool(large(1)))).await;
    assert_eq!(described, json!({ "callWith": CHANGE, "tool": listed["tools"][0] }));
}

#[tokio::test]
async fn a_query_that_finds_nothing_is_told_why() {
    let client = client(searching(tracker()));
    let ask = async |query: &str| client.call(SEARCH, json!({ "query": query })).await.unwrap();
    assert_fails(&ask(" \n").await, "`query` is empty");
    assert_fails(&ask(&"issue ".repeat(100_000)).await, "1000");
    for query in ["Fehlerbericht schließen", "关闭问题", "?!", "of the"] {
        let found = parse(&ask(query).await);
        let note = found["note"].as_str().unwrap();
        assert!(names(&found).is_empty(), "{found}");
        assert!(note.contains("language") && note.contains("close_issue"), "{note}");
    }
}
