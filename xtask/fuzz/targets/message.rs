//! Any bytes give one valid response or none, and a request gets its own id back.
#![no_main]

use std::sync::LazyLock;

use libfuzzer_sys::fuzz_target;
use serde_json::Value;
use toolgrain_core::Server;
use toolgrain_fuzz::{builder, exchange};

static SERVER: LazyLock<Server> = LazyLock::new(|| builder().build().unwrap());
const CALL: &[u8] =
    br#"{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"search","arguments":"#;

fuzz_target!(|bytes: &[u8]| {
    check(bytes);
    check(&[CALL, bytes, b"}}"].concat());
});

fn check(bytes: &[u8]) {
    let response = exchange(&SERVER, bytes.to_vec());
    let Ok(sent) = serde_json::from_slice::<Value>(bytes) else { return };
    if sent["method"].is_string() && (sent["id"].is_string() || sent["id"].is_i64()) {
        assert_eq!(response.unwrap()["id"], sent["id"]);
    }
}
