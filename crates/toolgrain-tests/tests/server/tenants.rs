//! Definitions that share a name, each for callers of its own.

use serde_json::json;
use toolgrain_core::{ErrorCode, Group, Identity, Prompt, ServerBuilder, Tool};
use toolgrain_tests::direct::Reports;

use crate::support::*;

fn of_tenant(tenant: &'static str) -> Group {
    Group::new()
        .visible_if(move |caller: &Identity| caller.has_scope(tenant))
        .tool(Tool::new("search", move || async move { tenant }).description(tenant))
        .prompt(Prompt::new("brief", move || async move { tenant }))
}

fn tenants() -> ServerBuilder {
    builder().auth(auth()).group(of_tenant("acme")).group(of_tenant("globex")).tool(named("time"))
}

#[tokio::test]
async fn each_tenant_lists_and_calls_its_own() {
    let client = client(tenants().page_size(1));
    for tenant in ["acme", "globex"] {
        let client = client.clone().token(&format!("ann:{tenant}"));
        assert_eq!(run(&client, "search").await.unwrap().text(), tenant);
        let brief = client.request("prompts/get", json!({ "name": "brief" })).await.unwrap();
        assert_eq!(brief.result["messages"][0]["content"]["text"], tenant);

        let first = list(&client, "tools/list").await;
        assert_eq!(each(&first["tools"], "description"), [tenant]);
        let rest = client.request("tools/list", json!({ "cursor": first["nextCursor"] })).await;
        assert_eq!(each(&rest.unwrap().result["tools"], "name"), ["time"]);
    }
}

#[tokio::test]
async fn a_caller_who_would_see_both_gets_neither() {
    let reports = Reports::default();
    let client = client(tenants().on_error(reports.sink())).token("ann:acme globex");
    assert_refused(run(&client, "search").await, ErrorCode::INVALID_PARAMS, "search");
    assert_contains(reports.take_one().text, "`visible_if`");
    assert_eq!(each(&list(&client, "tools/list").await["tools"], "name"), ["time"]);
    assert_contains(reports.take_one().text, "search");
}

#[test]
fn each_namesake_needs_a_rule_of_its_own() {
    assert_mistake(tenants().tool(named("search")).build(), "more than once");
    let one_rule = Group::new().visible_if(|_| true).tool(named("a")).tool(named("a"));
    assert_mistake(builder().auth(auth()).group(one_rule).build(), "more than once");
}

#[tokio::test]
async fn one_tenants_question_is_not_answered_for_another() {
    let purge =
        |tenant| Tool::new("purge", ask_name).visible_if(move |caller| caller.has_scope(tenant));
    let server = builder().auth(auth()).tool(purge("acme")).tool(purge("globex")).build().unwrap();
    let mut request = capable_request(LATEST, "tools/call", json!({ "name": "purge" }));
    let send = async |request, token| {
        handle(&server, request, signed_in(&server, token).await).await.unwrap()
    };
    let asked = send(request.clone(), "ann:acme").await;
    request["params"]["requestState"] = asked["result"]["requestState"].clone();
    request["params"]["inputResponses"] =
        json!({ "who": { "action": "accept", "content": { "name": "Ann" } } });
    assert_eq!(code(&send(request.clone(), "ann:globex").await), ErrorCode::INVALID_PARAMS);
    assert_eq!(text(&send(request, "ann:acme").await), "Ann");
}
