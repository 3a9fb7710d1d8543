//! No template breaks `build`, and no URI gives a variable that leaves its directory.
#![no_main]

use std::{collections::BTreeMap, sync::LazyLock};

use libfuzzer_sys::fuzz_target;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::json;
use toolgrain_core::{Args, Resource, Server};
use toolgrain_fuzz::send;

static SERVER: LazyLock<Server> = LazyLock::new(|| server("f://{one}/{+many}{?query}").unwrap());

fuzz_target!(|input: (&str, &str)| {
    let (template, text) = input;
    let variables = |server: &Server, uri: String| -> Option<BTreeMap<String, String>> {
        let response = send(server, "resources/read", json!({ "uri": uri }));
        serde_json::from_str(response["result"]["contents"][0]["text"].as_str()?).ok()
    };
    if let Some(server) = server(&format!("f:{template}")) {
        variables(&server, format!("f:{text}"));
    }
    if let Some(found) = variables(&SERVER, format!("f://{text}")) {
        assert!(!found["one"].contains('/'));
        for path in [&found["one"], &found["many"]] {
            assert!(!path.starts_with('/') && !path.contains(['\\', '\0']));
            assert!(path.split('/').all(|segment| segment != ".."));
        }
    }
    let encoded = utf8_percent_encode(text, NON_ALPHANUMERIC);
    let found = variables(&SERVER, format!("f://a/b?query={encoded}")).unwrap();
    assert_eq!(found.get("query").map_or("", String::as_str), text);
});

fn server(template: &str) -> Option<Server> {
    let echo = |Args(variables): Args<BTreeMap<String, String>>| async move {
        json!(variables).to_string()
    };
    Server::builder("fuzz", "1.0.0")
        .resource(Resource::template(template, "echo", echo))
        .build()
        .ok()
}
