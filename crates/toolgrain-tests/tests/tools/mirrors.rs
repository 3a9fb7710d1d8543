//! `Mcp-Param-*` headers must agree with the arguments as sent.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use toolgrain_core::{HandleOptions, Revision, adapter::ParamHeaders};
use toolgrain_tests::direct;

use crate::support::*;

#[derive(Deserialize, Serialize, JsonSchema)]
struct Query {
    #[schemars(extend("x-mcp-header" = "Region"))]
    region: Option<String>,
    #[schemars(extend("x-mcp-header" = "Shard"))]
    shard: Option<u64>,
    options: Option<Options>,
    limit: Option<u8>,
}

#[derive(Deserialize, Serialize, JsonSchema)]
struct Options {
    #[schemars(extend("x-mcp-header" = "Dry"))]
    dry: Option<bool>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Verdict {
    Runs,
    Mismatch,
    InvalidArguments,
}
use Verdict::*;

/// A header with no value is malformed.
type Header<'a> = (&'a str, Option<&'a str>);

/// Checks each case, whose arguments are JSON text, on a typed and a run-time tool.
async fn check(revision: Revision, cases: &[(&str, &[Header<'_>], Verdict)]) {
    for server in twins::<Query>().await {
        for (arguments, sent, expected) in cases {
            let mut headers = ParamHeaders::new();
            sent.iter().for_each(|(name, value)| headers.push(name, value.map(Into::into)));
            let options = HandleOptions::new().revision(revision).param_headers(headers);
            let request = direct::call_request(revision, "echo", json!("?")).to_string();
            let request = request.replace(r#""?""#, arguments);
            let response = direct::exchange(&server, request, options).await.unwrap();
            let verdict = match (response["error"]["code"].as_i64(), &response["result"]["isError"])
            {
                (Some(-32020), _) => Mismatch,
                (None, Value::Bool(true)) => InvalidArguments,
                (None, _) => Runs,
                _ => panic!("{response}"),
            };
            assert_eq!(verdict, *expected, "{arguments} with {sent:?} gave {response}");
        }
    }
}

#[tokio::test]
async fn a_header_that_is_sent_must_agree() {
    let (eu, five) = (("Region", Some("eu")), ("Shard", Some("5")));
    for &revision in Revision::ALL {
        let cases: &[(_, &[_], _)] = &[
            (r#"{"region":"eu","shard":5}"#, &[eu, five], Runs),
            (r#"{"region":"\u0065u"}"#, &[("REGION", Some("eu")), ("Other", None)], Runs),
            (r#"{"shard":5.0}"#, &[five], Runs),
            (r#"{"options":{"dry":true}}"#, &[("Dry", Some("true"))], Runs),
            (r#"{"region":null,"options":null}"#, &[], Runs),
            (r#"{"region":"EU"}"#, &[eu], Mismatch),
            (r#"{"region":"eu"}"#, &[eu, eu], Mismatch),
            (r#"{"region":"eu"}"#, &[("Region", None)], Mismatch),
            (r#"{"region":"eu","region":"us"}"#, &[eu], Mismatch),
            (r#"{"region":null}"#, &[eu], Mismatch),
            ("null", &[eu], Mismatch),
            (r#"{"options":{"dry":false}}"#, &[("Dry", Some("true"))], Mismatch),
            (r#"{"shard":9007199254740993}"#, &[("Shard", Some("9007199254740992"))], Mismatch),
        ];
        check(revision, cases).await;
    }
}

#[tokio::test]
async fn only_the_latest_revision_requires_the_header() {
    for &revision in Revision::ALL {
        let verdict = if revision.has_handshake() { Runs } else { Mismatch };
        check(revision, &[(r#"{"region":"eu"}"#, &[], verdict)]).await;
    }
}

#[tokio::test]
async fn repair_neither_creates_nor_changes_a_mirrored_value() {
    let cases: &[(_, &[_], _)] = &[
        (r#"{"shard":"5"}"#, &[("Shard", Some("5"))], InvalidArguments),
        (r#"{"options":"{\"dry\":true}"}"#, &[], InvalidArguments),
        (r#""{\"region\":\"us\"}""#, &[], InvalidArguments),
        (r#"{"region":"eu","limit":"5","options":"{}"}"#, &[("Region", Some("eu"))], Runs),
    ];
    check(Revision::LATEST, cases).await;
}
