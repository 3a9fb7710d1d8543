//! Any bytes give one valid response or none, and spelling never changes the meaning.

use fastrand::Rng;
use serde_json::{Value, json};
use toolgrain_core::{HandleOptions, Revision, Server, Tool};
use toolgrain_tests::direct::{self, Reports};

use super::{
    generate::{any_value, instance, pick, spell, spoil},
    schemas::Unions,
};
use crate::support::*;

struct Fixture {
    server: Server,
    schema: Value,
    /// Panics that the server caught.
    reports: Reports,
}

impl Fixture {
    async fn new() -> Self {
        let (schema, reports) = (input_schema::<Unions>().await, Reports::default());
        let server = builder()
            .tool(Tool::new("typed", echo::<Unions>))
            .tool(Tool::dynamic("dynamic", schema.clone(), echo::<Value>))
            .on_error(reports.sink());
        Self { server: server.build().unwrap(), schema, reports }
    }

    /// A request that is right, or nearly so.
    fn request(&self, rng: &mut Rng, revision: Revision) -> Value {
        let methods = [
            "tools/call",
            "tools/call",
            "tools/call",
            "tools/list",
            "initialize",
            "server/discover",
        ];
        let params = json!({
            "name": pick(rng, &["typed", "dynamic"]),
            "arguments": instance(rng, &self.schema, &self.schema, 3),
            "protocolVersion": revision.as_str(),
        });
        let method = *pick(rng, &methods);
        let mut request = direct::request(revision, method, params);
        request["id"] = pick(rng, &[json!(0), json!("é/"), json!(u64::MAX)]).clone();
        spoil(rng, &mut request, 30);
        request
    }
}

fn assert_is_response(response: &Value, seed: u64) {
    let error = &response["error"];
    let has_id = response["id"].is_string() || response["id"].is_i64() || response["id"].is_u64();
    let is_result = response["result"].is_object() && has_id && response.get("error").is_none();
    let is_error = error["code"].is_i64()
        && error["message"].is_string()
        && response.get("result").is_none()
        && (has_id || response.get("id").is_none());
    assert!(response["jsonrpc"] == "2.0" && (is_result || is_error), "seed {seed}: {response}");
}

#[tokio::test]
async fn any_bytes_give_one_valid_response_or_none() {
    let fixture = Fixture::new().await;
    let mut results = 0;
    for seed in 0..3000 {
        let rng = &mut Rng::with_seed(seed);
        let revision = *pick(rng, Revision::ALL);
        let message = match rng.u8(..10) {
            0 => any_value(rng, 3),
            1 => json!([fixture.request(rng, revision), any_value(rng, 1)]),
            _ => fixture.request(rng, revision),
        };
        let mut bytes = message.to_string().into_bytes();
        for _ in 0..rng.u8(..3) {
            let at = rng.usize(..=bytes.len());
            let end = bytes.len().min(at + pick(rng, &[0, 1, 1, 8, 1000]));
            let byte = [*pick(rng, br#"{}[]",:\u0-e."#), rng.u8(..)];
            bytes.splice(at..end, byte.into_iter().take(rng.usize(..=2)));
        }
        let sent = serde_json::from_slice::<Value>(&bytes).ok();
        let options = HandleOptions::new().revision(revision);
        let Some(text) = direct::exchange_bytes(&fixture.server, bytes, options).await else {
            let sent = sent.unwrap();
            assert!(sent.get("id").is_none() || sent.get("method").is_none(), "seed {seed}");
            continue;
        };
        assert!(!text.contains(&b'\n') && !text.contains(&b'\r'), "seed {seed}");
        let response: Value = serde_json::from_slice(&text).unwrap();
        for response in response.as_array().map_or(std::slice::from_ref(&response), Vec::as_slice) {
            assert_is_response(response, seed);
            results += usize::from(response["result"].is_object());
        }
        assert_eq!(fixture.reports.take(), [], "seed {seed}");
    }
    assert!(results > 300, "only {results} messages got as far as a result");
}

#[tokio::test]
async fn a_message_means_the_same_however_it_is_spelled() {
    let fixture = Fixture::new().await;
    let answer = async |text: String, revision| {
        let options = HandleOptions::new().revision(revision);
        let mut response = direct::exchange(&fixture.server, text, options).await?;
        // Problems are listed in the order of the keys. So is an echo, with `preserve_order`.
        if let Some(Value::String(text)) = response.pointer_mut("/result/content/0/text") {
            if let Ok(mut echo) = serde_json::from_str::<Value>(text) {
                echo.sort_all_objects();
                *text = echo.to_string();
            }
            let mut lines: Vec<_> = text.lines().collect();
            lines.sort_unstable();
            *text = lines.join("\n");
        }
        Some(response)
    };
    for seed in 0..1000 {
        let rng = &mut Rng::with_seed(seed);
        let revision = *pick(rng, Revision::ALL);
        let request = fixture.request(rng, revision);
        let spelled = format!("{}{}", pick(rng, &["", "\u{feff}"]), spell(rng, &request));
        let expected = answer(request.to_string(), revision).await;
        assert_eq!(answer(spelled.clone(), revision).await, expected, "seed {seed}: {spelled}");
    }
}
