//! What the model gets of a response.

use std::{
    convert::Infallible,
    future::pending,
    io,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    time::Duration,
};

use axum::response::Response;
use bytes::Bytes;
use futures_util::{StreamExt, future::join_all, stream};
use serde_json::json;
use tokio::{sync::mpsc, time::timeout};
use toolgrain_core::{
    Revision, Server,
    testing::{Client, Reply},
};
use toolgrain_openapi::{Api, ApiCredentials, Body};
use tower::service_fn;

use crate::support::*;

type Headers = &'static [(&'static str, &'static str)];

const JSON: (&str, &str) = ("content-type", "application/json");

fn get() -> Api {
    operation("get", "/", json!({}))
}

fn answering(api: Api, status: u16, headers: Headers, body: impl Into<Bytes>) -> Bridge {
    let body = body.into();
    Bridge::answering(api, move || {
        let head = headers.iter().fold(Response::builder(), |head, it| head.header(it.0, it.1));
        head.status(status).body(body.clone().into()).unwrap()
    })
}

async fn reply(status: u16, headers: Headers, body: impl Into<Bytes>) -> Reply {
    answering(get(), status, headers, body).reply().await
}

#[tokio::test]
async fn json_keeps_its_text_and_an_object_is_structured_too() {
    let exact = "{\n\"id\": 9007199254740993}";
    let object = reply(200, &[JSON], exact).await;
    assert_eq!(object.text(), exact);
    assert_eq!(object.result["structuredContent"], json!({ "id": 9_007_199_254_740_993_u64 }));
    let old = answering(get(), 200, &[JSON], exact).client.revision(Revision::V2025_03_26);
    assert_eq!(old.call("op", json!({})).await.unwrap().text(), exact);
    for text in ["[1]", "{broken", r#"{"a":"\ud83d"}"#] {
        let other = reply(200, &[JSON], text).await;
        assert_eq!((&*other.text(), other.result.get("structuredContent")), (text, None));
    }
}

#[tokio::test]
async fn each_media_type_becomes_its_content() {
    let latin =
        reply(200, &[("content-type", "text/csv; charset=ISO-8859-1")], &b"caf\xe9"[..]).await;
    assert_eq!(latin.text(), "café");
    assert_eq!(reply(200, &[("content-type", "text/csv")], &b"caf\xe9;"[..]).await.text(), "café;");
    assert_eq!(reply(200, &[], "plain").await.text(), "plain");
    assert_eq!(reply(200, &[("content-type", "image/svg+xml")], "<svg/>").await.text(), "<svg/>");
    assert_eq!(reply(204, &[], "").await.text(), "The API answered 204 No Content.");

    let block =
        async |headers| reply(200, headers, &b"\0\xff"[..]).await.result["content"][0].take();
    let image = json!({ "type": "image", "data": "AP8=", "mimeType": "image/png" });
    assert_eq!(block(&[("content-type", "Image/PNG")]).await, image);
    assert_eq!(block(&[("content-type", "audio/wav")]).await["type"], "audio");
    let file = json!({ "uri": "response:op", "blob": "AP8=", "mimeType": "image/tiff" });
    assert_eq!(block(&[("content-type", "image/tiff")]).await["resource"], file);
}

#[tokio::test]
async fn a_client_error_is_shown_and_a_server_error_is_reported() {
    let refused = reply(
        429,
        &[JSON, ("retry-after", "5"), ("set-cookie", "a=secret")],
        r#"{"why":"slow down"}"#,
    )
    .await;
    assert!(refused.is_error());
    let expected = "The API answered 429 Too Many Requests.\n{\"why\":\"slow down\"}\nResponse headers:\nretry-after: 5";
    assert_eq!(refused.text(), expected);

    let busy = reply(503, &[("retry-after", "7")], "").await;
    assert_eq!(busy.text(), "The API is unavailable for 7 s.");
    let bridge = answering(operation("post", "/", json!({})), 502, &[], "db password\nis wrong");
    let failed = bridge.reply().await;
    assert!(failed.is_error() && failed.text().contains("may already have had its effect"));
    assert!(!failed.result.to_string().contains("password"));
    assert!(bridge.reports.take_one().text.ends_with(r"502 Bad Gateway: db password\nis wrong"));
}

#[tokio::test]
async fn a_remote_apis_challenge_is_only_an_error() {
    let challenge = &[("www-authenticate", r#"Bearer error="insufficient_scope", scope="theirs""#)];
    assert!(reply(403, challenge, "").await.text().contains("403 Forbidden"));
}

#[tokio::test]
async fn a_redirect_gives_its_location() {
    let location = &[("location", "https://files.example.com/a")];
    let found = reply(302, location, "").await;
    assert!(!found.is_error() && found.text().ends_with("location: https://files.example.com/a"));
    assert!(
        answering(operation("post", "/", json!({})), 307, location, "").reply().await.is_error()
    );
}

#[tokio::test]
async fn paging_headers_reach_the_model_even_when_the_body_is_cut() {
    let headers = &[
        JSON,
        ("link", "</?page=2>; rel=\"next\""),
        ("x-total-count", "9"),
        ("x-powered-by", "x"),
    ];
    for size in [1, 1 << 20] {
        let page = reply(200, headers, json!({ "a": "a".repeat(size) }).to_string()).await;
        let text = page.text();
        assert!(
            text.contains("link: </?page=2>; rel=\"next\"\nx-total-count: 9")
                && !text.contains("powered")
        );
        assert!(!page.is_error() && page.result.get("structuredContent").is_none());
        assert!(text.len() < 66_000 && text.contains("`max_result_text` is 65536") == (size > 1));
    }
    let long = reply(201, &[JSON], format!("{}\n", json!({ "a": "a".repeat(100_000) }))).await;
    assert!(
        !long.is_error() && long.text().contains("has 100009 bytes"),
        "{}",
        &long.text()[65_000..]
    );
}

#[tokio::test]
async fn a_key_is_not_shown_where_the_api_repeats_it() {
    let api = get().credentials(|_| async { Ok(ApiCredentials::new().query("key", "s3cret/key")) });
    let bridge = answering(api, 200, &[("link", "</?key=s3cret%2Fkey&page=2>")], "for s3cret/key");
    assert_eq!(bridge.target(json!({})).await, "/?key=s3cret%2Fkey");
    assert_eq!(
        bridge.reply().await.text(),
        "for REDACTED\nResponse headers:\nlink: </?key=REDACTED&page=2>"
    );
    let api =
        || get().api_key("authorization", "Bearer s3cret-key").header("version", "2022-11-28");
    let said = "s3cret-key is no key in 2022-11-28";
    assert!(
        answering(api(), 401, &[], said)
            .reply()
            .await
            .text()
            .ends_with("REDACTED is no key in 2022-11-28")
    );
    let failing = answering(api(), 500, &[], said);
    assert!(
        failing.reply().await.is_error() && !failing.reports.take_one().text.contains("s3cret")
    );
}

#[tokio::test]
async fn an_endless_body_is_read_only_to_the_limit() {
    let endless = |byte: u8| {
        let chunks = move || stream::repeat(Ok::<_, Infallible>(vec![byte; 300]));
        Bridge::answering(get().max_response_bytes(1000), move || {
            Response::new(Body::from_stream(chunks()))
        })
    };
    let (text, file) = (endless(b'a').reply().await, endless(0).reply().await);
    assert!(!text.is_error() && text.text().starts_with(&format!("{}\n", "a".repeat(1000))));
    assert!(file.is_error() && file.text().contains("`max_response_bytes`, 1000"));
}

#[tokio::test(start_paused = true)]
async fn a_body_that_stalls_or_breaks_fails_the_call() {
    let start = || stream::iter([Ok::<_, io::Error>("a")]);
    let stalled = Bridge::answering(get(), move || {
        Response::new(Body::from_stream(start().chain(stream::pending())))
    });
    assert!(stalled.reply().await.text().contains("`timeout`"));
    let reset = || stream::iter([Err(io::Error::other("reset"))]);
    let broken =
        Bridge::answering(get(), move || Response::new(Body::from_stream(start().chain(reset()))));
    assert!(broken.reply().await.is_error() && broken.reports.take_one().text.contains("reset"));
}

#[tokio::test(start_paused = true)]
async fn a_cancelled_call_drops_its_request_at_once() {
    let (requests, mut started) = mpsc::unbounded_channel();
    let service = service_fn(move |_| {
        let (alive, dropped) = mpsc::channel::<()>(1);
        requests.send(dropped).unwrap();
        async move {
            let _alive = alive;
            pending::<Result<Response, Infallible>>().await
        }
    });
    let server = Server::builder("bridge", "1").group(get().remote(BASE_URL, service).unwrap());
    let (client, second) = (Client::new(server.build().unwrap()), Duration::from_secs(1));
    timeout(second, client.call("op", json!({}))).await.unwrap_err();
    assert_eq!(timeout(second, started.recv().await.unwrap().recv()).await, Ok(None));
}

#[tokio::test]
async fn an_output_schema_is_published_only_if_asked_for() {
    let schema = object(
        json!({ "id": { "type": "integer", "readOnly": true }, "secret": { "writeOnly": true } }),
    );
    let content = json!({ "application/xml": {}, "application/json": { "schema": schema } });
    let api = || operation("get", "/", json!({ "responses": { "200": { "content": content } } }));
    let drifted = r#"{"id":"7"}"#;
    let lenient = answering(api(), 200, &[JSON], drifted);
    assert_eq!(lenient.sent(json!({})).await.headers()["accept"], "application/json");
    assert_eq!(lenient.tools().await[0].get("outputSchema"), None);

    let strict = answering(api().adjust_all(|it| it.output_schema()), 200, &[JSON], drifted);
    assert_eq!(
        strict.tools().await[0]["outputSchema"],
        object(json!({ "id": { "type": "integer" } }))
    );
    assert!(strict.reply().await.is_error());
}

#[tokio::test(start_paused = true)]
async fn only_a_few_large_bodies_are_read_at_once() {
    let read = Arc::new(AtomicUsize::new(0));
    let counter = read.clone();
    let bridge = Bridge::answering(get(), move || {
        let counter = counter.clone();
        let chunks = stream::repeat(Ok::<_, Infallible>(vec![b'a'; 64 << 10])).take(16);
        let chunks = chunks.inspect(move |_| _ = counter.fetch_add(1, Relaxed));
        Response::new(Body::from_stream(chunks.chain(stream::pending())))
    });
    let calls = join_all((0..100).map(|_| bridge.reply()));
    timeout(Duration::from_secs(1), calls).await.unwrap_err();
    assert_eq!(read.load(Relaxed), 32 * 16 + 68 * 3);
}
