//! Any cursor is refused, or leads to the end of the list with no tool twice.
#![no_main]

use std::{collections::BTreeSet, sync::LazyLock};

use libfuzzer_sys::fuzz_target;
use serde_json::{Value, json};
use toolgrain_core::{Server, Tool};
use toolgrain_fuzz::{builder, send};

static SERVER: LazyLock<Server> = LazyLock::new(|| {
    let tools = ["a", "b", "c", "d"].map(|name| Tool::new(name, || async {}));
    tools
        .into_iter()
        .fold(builder().page_size(2), |builder, tool| builder.tool(tool))
        .build()
        .unwrap()
});

fuzz_target!(|bytes: &[u8]| {
    follow(String::from_utf8_lossy(bytes).into());
    follow(base64_simd::URL_SAFE_NO_PAD.encode_to_string(bytes).into());
});

fn follow(mut cursor: Value) {
    let mut seen = BTreeSet::new();
    while cursor.is_string() {
        let mut response = send(&SERVER, "tools/list", json!({ "cursor": cursor }));
        let Some(tools) = response["result"]["tools"].as_array() else {
            return assert!(seen.is_empty() && response["error"]["code"] == -32602);
        };
        assert!(tools.iter().all(|tool| seen.insert(tool["name"].to_string())));
        cursor = response["result"]["nextCursor"].take();
    }
}
