//! `resources/list` and `resources/templates/list`, with what handlers list at run time.

use serde_json::{Value, json};
use toolgrain_core::{
    ErrorCode, Identity, Page, Resource, ResourceLink, ToolError, testing::Client,
};

use crate::support::*;

fn fixed(uri: &str) -> Resource {
    Resource::new(uri, "fixed", || async { "" })
}

fn template(template: &str) -> Resource {
    Resource::template(template, "template", || async { "" })
}

fn links(uris: impl IntoIterator<Item: Into<String>>) -> Vec<ResourceLink> {
    uris.into_iter().map(|uri| ResourceLink::new(uri, "listed")).collect()
}

/// The URIs on each page, with each page asked of the next client in turn.
pub(crate) async fn pages(clients: &[Client]) -> Value {
    let (mut pages, mut cursor) = (Vec::new(), Value::Null);
    for client in clients.iter().cycle() {
        let mut page = client.request("resources/list", json!({ "cursor": cursor })).await.unwrap();
        pages.push(json!(each(&page.result["resources"], "uri")));
        cursor = page.result["nextCursor"].take();
        if cursor.is_null() {
            break;
        }
    }
    pages.into()
}

#[tokio::test]
async fn fixed_resources_and_templates_have_a_list_each() {
    let described = fixed("a://b").description("B").mime_type("text/plain").priority(0.5);
    let client = client(builder().resource(described).resource(template("a://c/{x}")));
    let resources = list(&client, "resources/list").await;
    let expected = json!([{
        "uri": "a://b",
        "name": "fixed",
        "description": "B",
        "mimeType": "text/plain",
        "annotations": { "priority": 0.5 },
    }]);
    assert_eq!(resources["resources"], expected);
    assert_eq!(resources["cacheScope"], "public");
    let templates = list(&client, "resources/templates/list").await;
    let expected = json!([{ "uriTemplate": "a://c/{x}", "name": "template" }]);
    assert_eq!(templates["resourceTemplates"], expected);
}

#[tokio::test]
async fn computed_listings_merge_into_pages_that_any_replica_continues() {
    let replica = || {
        client(
            builder()
                .page_size(2)
                .resource(fixed("a://2"))
                .resource(fixed("a://5"))
                .resource(template("a://{x}").list(|| async { links(["a://4", "a://1", "a://2"]) }))
                .resource(
                    template("b://{x}").list(|| async { links(["a://6", "a://3", "a://4"]) }),
                ),
        )
    };
    let expected = json!([["a://1", "a://2"], ["a://3", "a://4"], ["a://5", "a://6"]]);
    assert_eq!(pages(&[replica(), replica()]).await, expected);
    assert_eq!(list(&replica(), "resources/list").await["cacheScope"], "private");
}

#[tokio::test]
async fn a_handler_with_many_items_can_return_only_the_page() {
    let only_the_page = |page: Page| async move {
        let uris = (0..5).map(|number| format!("a://{number}"));
        links(uris.filter(|uri| Some(uri) > page.after.as_ref()).take(page.limit))
    };
    let client = client(builder().page_size(2).resource(template("a://{x}").list(only_the_page)));
    assert_eq!(pages(&[client]).await, json!([["a://0", "a://1"], ["a://2", "a://3"], ["a://4"]]));
}

#[tokio::test]
async fn large_resources_and_links_share_the_bytes_of_a_page() {
    let long = || "x".repeat(3 << 20);
    let large = move |uri| ResourceLink::new(uri, "large").description(long());
    let listed = move || async move { Vec::from(["a://1", "a://3", "a://4", "a://5"].map(large)) };
    let builder = builder().resource(fixed("a://2").description(long())).resource(fixed("a://6"));
    let client = client(builder.resource(template("a://{x}").list(listed)));
    let expected = json!([["a://1", "a://2"], ["a://3", "a://4"], ["a://5", "a://6"]]);
    assert_eq!(pages(&[client]).await, expected);
}

#[tokio::test]
async fn a_listing_is_computed_for_its_caller() {
    let own = |who: Identity| async move { links([format!("a://{}", who.subject())]) };
    let client = client(builder().auth(auth()).resource(template("a://{x}").list(own)));
    for name in ["ann", "bob"] {
        let caller = client.clone().identity(Identity::new(name));
        assert_eq!(pages(&[caller]).await, json!([[format!("a://{name}")]]));
    }
}

#[tokio::test]
async fn a_listing_that_fails_is_an_error_and_not_a_shorter_list() {
    let failing = || async { Err::<Vec<ResourceLink>, _>(ToolError::new("The index is offline.")) };
    let client =
        client(builder().resource(fixed("a://b")).resource(template("a://{x}").list(failing)));
    let outcome = client.request("resources/list", json!({})).await;
    assert_refused(outcome, ErrorCode::INTERNAL_ERROR, "offline");
}
