//! Each kind of content, and the text that stands for it in a revision that lacks it.

use serde_json::{Value, json};
use toolgrain_core::{Content, ResourceContents, ResourceLink, Revision, Role, Tool};

use crate::support::*;

/// Checks that `block` is sent as `since` from revision `first` on, and as `before` until then.
async fn check(block: Content, first: Revision, since: Value, before: impl Fn(Revision) -> Value) {
    let server = serve([Tool::new("get", || async { block })]);
    for &revision in Revision::ALL {
        let expected = if revision >= first { since.clone() } else { before(revision) };
        assert_eq!(result_in(revision, &server, "get").await["content"], json!([expected]));
    }
}

async fn check_everywhere(block: Content, expected: Value) {
    check(block, Revision::LATEST, expected.clone(), |_| expected.clone()).await;
}

#[tokio::test]
async fn an_image_is_base64() {
    let expected = json!({ "type": "image", "mimeType": "image/png", "data": "+/8=" });
    check_everywhere(Content::image(vec![0xfb, 0xff], "image/png"), expected).await;
}

#[tokio::test]
async fn an_embedded_resource_is_text_or_base64() {
    let text = ResourceContents::text("note://1", "a").mime_type("text/plain");
    let resource = json!({ "uri": "note://1", "mimeType": "text/plain", "text": "a" });
    check_everywhere(Content::resource(text), json!({ "type": "resource", "resource": resource }))
        .await;
    let blob = ResourceContents::blob("note://1", vec![0]);
    let resource = json!({ "uri": "note://1", "blob": "AA==" });
    check_everywhere(Content::resource(blob), json!({ "type": "resource", "resource": resource }))
        .await;
}

#[tokio::test]
async fn audio_is_described_to_the_first_revision() {
    let audio = json!({ "type": "audio", "mimeType": "audio/wav", "data": "AAA=" });
    check(Content::audio(vec![0, 0], "audio/wav"), Revision::V2025_03_26, audio, |revision| {
        let text = format!(
            "[2 bytes of audio/wav audio, which protocol revision {revision} cannot carry]"
        );
        json!({ "type": "text", "text": text })
    })
    .await;
}

#[tokio::test]
async fn a_link_keeps_its_address_and_annotations_as_text() {
    let link = ResourceLink::new("note://1", "plan").description("The plan.").size(3).priority(1.0);
    let annotations = json!({ "priority": 1.0 });
    let expected = json!({
        "type": "resource_link",
        "uri": "note://1",
        "name": "plan",
        "description": "The plan.",
        "size": 3,
        "annotations": annotations,
    });
    check(Content::link(link), Revision::V2025_06_18, expected, |_| {
        let text = "[Resource plan: note://1] The plan.";
        json!({ "type": "text", "text": text, "annotations": annotations })
    })
    .await;
}

#[tokio::test]
async fn a_block_has_annotations_and_later_meta() {
    let block = Content::text("a").audience([Role::User]).priority(7.0).meta("a/b", true);
    let annotations = json!({ "audience": ["user"], "priority": 1.0 });
    let before = json!({ "type": "text", "text": "a", "annotations": annotations });
    let mut since = before.clone();
    since["_meta"] = json!({ "a/b": true });
    check(block, Revision::V2025_06_18, since, |_| before.clone()).await;
}
