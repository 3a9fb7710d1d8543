//! A caller finds and reaches only the tools that it sees.

use serde_json::json;
use toolgrain_core::{Group, Identity, Tool};

use super::support::*;

fn for_staff(caller: &Identity) -> bool {
    caller.has_scope("staff")
}

#[tokio::test]
async fn hidden_tools_make_no_difference_to_any_answer() {
    let shown = || tracker().tool(named("list_apples")).tool(named("list_pears"));
    // So many would make "apples" a common word, and so rank `list_pears` first.
    let hidden = (0..30).map(|n| named(&format!("apples_{n}")).description("Get issue apples"));
    let with = shown().group(group_of(hidden).visible_if(for_staff));
    let [with, without] =
        [with, shown()].map(|group| client(searching(group).auth(auth())).token("guest"));
    assert_eq!(names(&search(&with.clone().token("staff"), "apples").await).len(), 10);

    let queries = ["apples pears", "get issue", "apples_3", "3", "zebra", ""];
    let searches = queries.map(|query| (SEARCH, json!({ "query": query })));
    let by_name = [DESCRIBE, READ, CHANGE].map(|tool| (tool, json!({ "name": "apples_3" })));
    for (tool, arguments) in searches.into_iter().chain(by_name) {
        let answer = with.call(tool, arguments.clone()).await.unwrap().result;
        assert_eq!(answer, without.call(tool, arguments).await.unwrap().result);
    }
}

#[tokio::test]
async fn who_sees_none_of_the_group_sees_no_search() {
    let client =
        client(searching(tracker().visible_if(for_staff)).auth(auth()).tool(named("time")));
    assert_eq!(names(&list(&client.clone().token("guest")).await), ["time"]);
    assert_eq!(names(&list(&client.token("staff")).await).len(), 5);
}

#[tokio::test]
async fn each_tenant_finds_and_calls_its_own_namesake() {
    let report = |tenant: &'static str| {
        Tool::new("report", move || async move { tenant })
            .description(tenant)
            .visible_if(move |caller| caller.has_scope(tenant))
    };
    let group = tracker().tool(report("acme").read_only()).tool(report("globex"));
    let client = client(searching(group).auth(auth()));
    for (tenant, through) in [("acme", READ), ("globex", CHANGE)] {
        let client = client.clone().token(tenant);
        let found = search(&client, "report").await;
        assert_eq!(names(&found), ["report"]);
        assert_eq!(found["tools"][0]["description"], tenant);
        assert_eq!(found["tools"][0]["callWith"], through);
        assert_eq!(call(&client, through, "report", json!({})).await.text(), tenant);
    }
    assert_fails(&call(&client.clone().token("globex"), READ, "report", json!({})).await, CHANGE);

    let both = client.token("acme+globex");
    assert!(names(&search(&both, "report").await).is_empty());
    assert_fails(&call(&both, CHANGE, "report", json!({})).await, "is not one of the tools");
}

#[tokio::test]
async fn a_namesake_outside_the_group_is_not_reached() {
    let inside = named("report").read_only().visible_if(for_staff);
    let outside = Group::new().tool(named("report").visible_if(|caller| !for_staff(caller)));
    let server = searching(tracker().tool(inside)).auth(auth()).replaceable_group("own", outside);
    let refused = call(&client(server).token("guest"), READ, "report", json!({})).await;
    assert_fails(&refused, "is not one of the tools");
}

#[tokio::test]
async fn anonymous_callers_reach_only_public_tools() {
    let closed = client(searching(tracker()).auth(auth()));
    assert!(closed.request("tools/list", json!({})).await.unwrap_err().auth_error().is_some());

    let group = tracker()
        .tool(named("status").read_only().public())
        .tool(named("salaries").read_only().visible_if(for_staff));
    let client = client(searching(group).auth(auth()));
    assert_eq!(names(&search(&client, "status salaries").await), ["status"]);
    assert_eq!(call(&client, READ, "status", json!({})).await.text(), "status");
    for name in ["whoami", "salaries", "nothing"] {
        let refusal = client.call(READ, json!({ "name": name })).await.unwrap_err();
        assert!(refusal.auth_error().is_some(), "{name}: {refusal}");
    }
}
