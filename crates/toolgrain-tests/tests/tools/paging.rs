//! A cursor works on any replica, even one whose tools differ.

use serde_json::{Value, json};
use toolgrain_core::{Prompt, Revision, Server, ServerBuilder, Tool};
use toolgrain_tests::direct;

use crate::support::*;

fn replica(names: &str) -> Server {
    let tools = names.chars().map(|name| Tool::new(name, || async {}));
    let builder = builder().page_size(2).prompt(Prompt::new("p", || async { "" }));
    tools.fold(builder, ServerBuilder::tool).build().unwrap()
}

/// The names on each page, asking the replicas in turn.
async fn pages(replicas: &[Server], revision: Revision) -> Vec<String> {
    let (mut pages, mut cursor) = (Vec::new(), Value::Null);
    for server in replicas.iter().cycle() {
        let mut page =
            direct::result(server, revision, "tools/list", json!({ "cursor": cursor })).await;
        pages.push(names(&page["tools"]).concat());
        cursor = page["nextCursor"].take();
        if cursor.is_null() {
            break;
        }
    }
    pages
}

#[tokio::test]
async fn replicas_share_cursors_whatever_order_they_were_built_in() {
    for &revision in Revision::ALL {
        assert_eq!(pages(&[replica("abcde"), replica("edcba")], revision).await, ["ab", "cd", "e"]);
    }
}

#[tokio::test]
async fn a_full_last_page_has_no_cursor() {
    assert_eq!(pages(&[replica("abcd")], Revision::LATEST).await, ["ab", "cd"]);
}

#[tokio::test]
async fn a_page_ends_before_it_passes_eight_mebibytes() {
    let tools = [("a", 3), ("b", 3), ("c", 3), ("d", 9), ("e", 0), ("f", 0)]
        .map(|(name, size)| Tool::new(name, || async {}).description("x".repeat(size << 20)));
    let server = tools.into_iter().fold(builder(), ServerBuilder::tool).build().unwrap();
    assert_eq!(pages(&[server], Revision::LATEST).await, ["ab", "c", "d", "ef"]);
}

#[tokio::test]
async fn no_tool_is_skipped_or_repeated_when_others_come_and_go() {
    assert_eq!(pages(&[replica("bcde"), replica("ade")], Revision::LATEST).await, ["bc", "de"]);
}

#[tokio::test]
async fn a_cursor_that_is_not_of_this_list_is_refused() {
    let server = replica("abc");
    let first =
        direct::result(&server, Revision::LATEST, "tools/list", json!({ "cursor": "" })).await;
    let cases = [
        ("prompts/list", first["nextCursor"].clone()),
        ("tools/list", json!("not a cursor")),
        ("tools/list", json!("AAAA")),
        ("tools/list", json!(2)),
    ];
    for (method, cursor) in cases {
        let response =
            direct::send(&server, Revision::LATEST, method, json!({ "cursor": cursor })).await;
        assert_eq!(response["error"]["code"], -32602, "{cursor}");
    }
}
