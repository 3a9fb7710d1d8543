//! Only an allowed host and origin get through, and no entry breaks `build`.
#![no_main]

use std::sync::LazyLock;

use http::{HeaderValue, Request, StatusCode};
use libfuzzer_sys::fuzz_target;
use toolgrain_core::Server;
use toolgrain_fuzz::{block_on, builder};
use toolgrain_http::HttpHandler;

static SERVER: LazyLock<Server> = LazyLock::new(|| builder().build().unwrap());

fuzz_target!(|text: &str| {
    let handler = || HttpHandler::builder(SERVER.clone());
    if let Ok(mcp) = handler().allowed_hosts([text]).build() {
        assert!(!text.contains(['*', '/', '@']));
        assert!(passes(&mcp, text.trim(), None));
    }
    if handler().allowed_origins([text]).build().is_ok() {
        assert!(text.contains("://") && !text.contains(['*', '@']));
    }

    let lower = text.to_ascii_lowercase();
    let (name, port) = match lower.rsplit_once(':').filter(|_| !lower.ends_with(']')) {
        Some((name, port)) => (name, Some(port.parse::<u16>())),
        None => (&*lower, None),
    };
    if passes(&handler().build().unwrap(), text, None) {
        assert!(["localhost", "127.0.0.1", "[::1]"].contains(&name));
        assert!(!matches!(port, Some(Err(_))));
    }
    let listed =
        handler().allowed_hosts(["a.io"]).allowed_origins(["https://a.io"]).build().unwrap();
    if passes(&listed, text, None) {
        assert!(name == "a.io" && matches!(port, None | Some(Ok(80 | 443))));
    }
    assert_eq!(passes(&listed, "a.io", Some(text)), lower == "https://a.io");
});

/// A GET that passes both checks is refused for its method.
fn passes(mcp: &HttpHandler, host: &str, origin: Option<&str>) -> bool {
    let mut request = Request::get("/mcp").header("host", host);
    if let Some(origin) = origin {
        request = request.header("origin", HeaderValue::from_str(origin).unwrap_or(0.into()));
    }
    let Ok(request) = request.body(String::new()) else { return false };
    block_on(mcp.handle(request)).status() == StatusCode::METHOD_NOT_ALLOWED
}
