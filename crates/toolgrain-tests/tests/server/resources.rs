//! Reading a resource.

use std::time::Duration;

use serde_json::{Value, json};
use toolgrain_core::{
    Args, CacheHint, ErrorCode, Resource, ResourceContents, Structured, ToolError, ask::Answer,
    testing::Client,
};
use toolgrain_tests::direct::{Reports, send};

use crate::support::*;

async fn contents(resource: Resource) -> Value {
    client(builder().resource(resource)).read("a://b").await.unwrap().result["contents"].take()
}

#[tokio::test]
async fn bare_text_bytes_and_values_get_the_uri_and_the_media_type() {
    let text = Resource::new("a://b", "b", || async { "one\n\"two\"" }).mime_type("text/plain");
    let expected = json!([{ "uri": "a://b", "mimeType": "text/plain", "text": "one\n\"two\"" }]);
    assert_eq!(contents(text).await, expected);

    let bytes = Resource::new("a://b", "b", || async { vec![0_u8, 255, 254] });
    assert_eq!(contents(bytes).await, json!([{ "uri": "a://b", "blob": "AP/+" }]));

    let value = Resource::new("a://b", "b", || async { Structured([1, 2]) });
    let expected = json!([{ "uri": "a://b", "mimeType": "application/json", "text": "[1,2]" }]);
    assert_eq!(contents(value).await, expected);
}

#[tokio::test]
async fn contents_at_other_uris_keep_their_own_fields() {
    let folder = Resource::new("a://b", "b", || async {
        vec![
            ResourceContents::text("a://b/1", "one"),
            ResourceContents::blob("a://b/2", vec![2]).mime_type("image/png"),
        ]
    });
    let expected = json!([
        { "uri": "a://b/1", "text": "one" },
        { "uri": "a://b/2", "mimeType": "image/png", "blob": "Ag==" },
    ]);
    assert_eq!(contents(folder.mime_type("inode/directory")).await, expected);
}

#[tokio::test]
async fn not_found_has_each_revisions_code() {
    let gone = Resource::new("a://gone", "gone", || async { None::<String> });
    let server = builder().resource(gone).build().unwrap();
    for revision in revisions() {
        for uri in ["a://gone", "a://never"] {
            let response = send(&server, revision, "resources/read", json!({ "uri": uri })).await;
            assert_eq!(code(&response).0, if revision == LATEST { -32602 } else { -32002 });
            assert_eq!(response["error"]["data"], json!({ "uri": uri }));
        }
    }
}

#[tokio::test]
async fn only_an_error_made_to_be_shown_reaches_the_client() {
    let reports = Reports::default();
    let shown = || async { Err::<String, _>(ToolError::new("Try tomorrow.")) };
    let hidden = || async { Err::<String, ToolError>("disk full".into()) };
    let client = client(
        builder()
            .resource(Resource::new("a://shown", "shown", shown))
            .resource(Resource::new("a://hidden", "hidden", hidden))
            .on_error(reports.sink()),
    );
    assert_refused(client.read("a://shown").await, ErrorCode::INTERNAL_ERROR, "Try tomorrow.");
    let error = client.read("a://hidden").await.unwrap_err();
    assert_eq!(error.message(), "The call failed because of an internal error.");
    assert_eq!(reports.take_one().text, r#"resource "a://hidden" failed (request 1): disk full"#);
}

#[tokio::test]
async fn a_read_is_private_and_stale_unless_its_hint_says_otherwise() {
    let minute = CacheHint::public(Duration::from_secs(60));
    let client = client(
        builder()
            .resource(Resource::new("a://default", "a", || async { "" }))
            .resource(Resource::new("a://shared", "b", || async { "" }).cache(minute))
            .resource(Resource::new("a://asks", "c", ask_name).cache(minute)),
    )
    .answer("who", Answer::Accepted(json!({ "name": "Ann" })));
    let hint = async |client: &Client, uri| {
        let result = client.read(uri).await.unwrap().result;
        json!([result["ttlMs"], result["cacheScope"]])
    };
    assert_eq!(hint(&client, "a://default").await, json!([0, "private"]));
    assert_eq!(hint(&client, "a://shared").await, json!([60_000, "public"]));
    assert_eq!(hint(&client, "a://asks").await, json!([0, "private"]));
    for revision in handshake_revisions() {
        assert_eq!(
            hint(&client.clone().revision(revision), "a://shared").await,
            json!([null, null])
        );
    }
}

#[test]
fn a_fixed_resource_has_one_valid_uri_and_no_arguments() {
    let fixed = |uri| Resource::new(uri, "r", || async { "" });
    for (builder, mistake) in [
        (builder().resource(fixed("notes")), "starts with a scheme"),
        (builder().resource(fixed("a://b c")), "no white space"),
        (builder().resource(fixed("a://{b}")), "takes `Resource::template`"),
        (builder().resource(fixed("a://b")).resource(fixed("a://b")), "more than once"),
        (
            builder().resource(Resource::new("a://b", "r", |_: Args<Name>| async { "" })),
            "takes `Args`",
        ),
    ] {
        assert_mistake(builder.build(), mistake);
    }
}
