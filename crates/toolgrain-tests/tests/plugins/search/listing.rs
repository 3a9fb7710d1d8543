//! What is listed in place of the group.

use serde_json::{Value, json};
use toolgrain_core::{Group, Prompt, Revision, Tool, testing::Client};
use toolgrain_plugins::Search;

use super::support::*;

#[tokio::test]
async fn a_large_group_lists_in_under_4_kib() {
    let tool = |n| named(&format!("tool_{n}")).description("Does a thing. ".repeat(50));
    let tools = (0..767).map(|n| if n % 2 == 0 { tool(n).read_only() } else { tool(n) });
    let client = client(builder().plugin(Search::new(group_of(tools)).about("A REST API.")));
    for revision in [Revision::V2024_11_05, Revision::V2025_11_25, Revision::LATEST] {
        let listed = list(&client.clone().revision(revision)).await;
        assert_eq!(names(&listed), [CHANGE, READ, DESCRIBE, SEARCH]);
        assert!(listed["tools"][3]["description"].as_str().unwrap().ends_with("A REST API."));
        assert!(listed.to_string().len() < 4096, "{listed}");
    }
}

#[tokio::test]
async fn chosen_tools_and_all_else_stay_listed() {
    let group =
        Group::new().prefix("t_").group(tracker()).prompt(Prompt::new("brief", async || ""));
    let search_it = Search::new(group).keep_listed(["t_whoami"]);
    let client = client(builder().tool(named("time")).plugin(search_it));
    assert_eq!(names(&list(&client).await), [CHANGE, READ, DESCRIBE, SEARCH, "t_whoami", "time"]);
    assert_eq!(names(&search(&client, "whoami").await), ["t_whoami"]);
    let prompts = client.request("prompts/list", json!({})).await.unwrap().result;
    assert_eq!(prompts["prompts"][0]["name"], "t_brief");
}

#[tokio::test]
async fn unlisted_tools_take_no_place_on_a_page() {
    let client = client(searching(tracker()).page_size(4));
    let page = list(&client).await;
    assert_eq!((names(&page).len(), page.get("nextCursor")), (4, None));
}

#[test]
fn mistakes_are_named_once() {
    let mistakes = |search| builder().plugin(search).build().unwrap_err().mistakes().to_vec();
    let [unknown] = mistakes(Search::new(tracker()).keep_listed(["whoareyou"])).try_into().unwrap();
    assert!(unknown.contains(r#""whoareyou" is to stay listed"#), "{unknown}");
    let [twice] = mistakes(Search::new(tracker().tool(named("whoami")))).try_into().unwrap();
    assert!(twice.contains("more than once"), "{twice}");
}

#[tokio::test]
async fn two_searches_keep_to_their_own_groups() {
    let wiki = || Search::new(group_of([named("get_page").read_only()]));
    assert!(searching(tracker()).plugin(wiki()).build().is_err());

    let client = client(searching(tracker()).plugin(wiki().prefix("wiki_")));
    let found = parse(&client.call("wiki_search_tools", json!({ "query": "get" })).await.unwrap());
    assert_eq!(names(&found), ["get_page"]);
    let through = found["tools"][0]["callWith"].as_str().unwrap();
    assert_eq!(call(&client, through, "get_page", json!({})).await.text(), "get_page");
    assert_fails(&call(&client, through, "whoami", json!({})).await, "`wiki_search_tools`");
}

#[tokio::test]
async fn only_what_has_a_tool_to_serve_is_listed() {
    let listed = async |tool: Tool| list(&client(searching(group_of([tool])))).await;
    assert_eq!(names(&listed(named("a").read_only()).await), [READ, DESCRIBE, SEARCH]);
    assert_eq!(names(&listed(named("a")).await), [CHANGE, DESCRIBE, SEARCH]);
    let empty = client(searching(Group::new()).tool(named("time")));
    assert_eq!(names(&list(&empty).await), ["time"]);
}

#[tokio::test]
async fn hints_are_the_most_cautious_of_the_tools_behind_them() {
    let hints = async |group| -> [Value; 2] {
        let listed = list(&client(searching(group))).await;
        [0, 1].map(|at| listed["tools"][at]["annotations"].clone())
    };
    let mild = || {
        let add = named("add").destructive(false).idempotent().open_world(false);
        group_of([add, named("get").read_only().open_world(false)])
    };
    let reading = json!({ "readOnlyHint": true, "openWorldHint": false });
    let changing =
        json!({ "destructiveHint": false, "idempotentHint": true, "openWorldHint": false });
    assert_eq!(hints(mild()).await, [changing, reading.clone()]);
    let changing = json!({ "destructiveHint": true, "openWorldHint": true });
    assert_eq!(hints(mild().tool(named("no_hints"))).await, [changing, reading]);
}

#[tokio::test]
async fn a_snapshot_notices_a_change_to_an_unlisted_tool() {
    let snapshot = async |client: Client| client.snapshot().await.unwrap();
    let before = snapshot(client(searching(tracker().tool(named("purge"))))).await;
    let after = snapshot(client(searching(tracker()))).await;
    let comparison = before.compare(&after);
    let breaking: Vec<_> = comparison.breaking().map(ToString::to_string).collect();
    assert!(matches!(&breaking[..], [only] if only.contains("purge")), "{breaking:?}");
}
