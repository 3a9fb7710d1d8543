//! The handler's options: paths, hosts, origins, and mistakes in them.

use std::time::Duration;

use toolgrain_axum::{HttpHandler, HttpHandlerBuilder};

use crate::support::*;

fn options() -> HttpHandlerBuilder {
    handler(&Probe::new().server())
}

async fn assert_allows(
    options: HttpHandlerBuilder,
    header: &'static str,
    good: &[&str],
    bad: &[&str],
) {
    let mcp = options.build().unwrap();
    for (values, status) in [(good, 200), (bad, 403)] {
        for value in values {
            let answer = answer(&mcp, Call::echo("a").with(header, value)).await;
            assert_eq!(answer.status, status, "{header}: {value}");
        }
    }
}

#[tokio::test]
async fn the_default_hosts_are_the_loopback_names_on_any_port() {
    let good = ["localhost", "LOCALHOST:1", "127.0.0.1:65535", "[::1]", "[::1]:80"];
    let bad = [
        "",
        "0.0.0.0",
        "localhost.a.example",
        "localhost@a.example",
        "a.example@localhost",
        "localhost:80@a.example",
        "localhost:http",
        "localhost:65536",
        "localhost:",
        "localhost:+80",
        "localhost:80:80",
        "::1",
        "[::1",
        "[::1]x",
        "[localhost]",
        "localhost/a",
        "localhost, a.example",
        "löcalhost",
    ];
    assert_allows(options(), "host", &good, &bad).await;
}

#[tokio::test]
async fn listed_hosts_are_exact_and_replace_the_default() {
    let listed = options().allowed_hosts(["MCP.example.com", "10.0.0.5:3000"]);
    let good = ["mcp.example.com", "mcp.EXAMPLE.com:443", "mcp.example.com:80", "10.0.0.5:3000"];
    let bad =
        ["localhost", "mcp.example.com:3000", "a.mcp.example.com", "10.0.0.5", "10.0.0.5:300"];
    assert_allows(listed, "host", &good, &bad).await;
    assert_allows(options().allowed_hosts([""; 0]), "host", &[], &["localhost"]).await;
}

#[tokio::test]
async fn a_predicate_gets_only_plain_hosts_in_lower_case() {
    let tenants = options().allow_host_if(|host| host.ends_with(".example.com"));
    let good = ["a.example.com", "B.Example.COM:443", "localhost"];
    let bad = ["example.com", "a.example.com:8080", "a.example/.example.com", "a@b.example.com"];
    assert_allows(tenants, "host", &good, &bad).await;
}

#[tokio::test]
async fn origins_are_exact_and_written_as_a_browser_would() {
    let entries = ["https://App.example.com:443/", "http://localhost:5173", "tauri://localhost"];
    let good = ["https://app.example.com", "http://localhost:5173", "tauri://localhost"];
    let bad = [
        "",
        "null",
        "http://app.example.com",
        "https://app.example.com:8443",
        "https://app.example.com.a.example",
        "http://localhost",
    ];
    assert_allows(options().allowed_origins(entries), "origin", &good, &bad).await;
}

#[test]
fn the_path_matches_with_or_without_a_final_slash() {
    let default = HttpHandler::builder(Probe::new().server()).build().unwrap();
    assert!(default.matches("/mcp") && default.matches("/mcp/") && !default.matches("/"));
    let slashed = options().path("/rpc/").build().unwrap();
    assert!(slashed.matches("/rpc") && slashed.matches("/rpc/"));
    let root = options().path("/").build().unwrap();
    assert!(root.matches("/") && !root.matches("/mcp"));
}

#[test]
fn build_names_every_mistake_at_once() {
    let hosts = ["https://a.example", "b.example/mcp", "*.c.example", "*", "d.example:port", ""];
    let origins = ["null", "e.example", "https://f.example/app", "https://*.g.example", "://h"];
    let options = options().path("mcp").allowed_hosts(hosts).allowed_origins(origins);
    let error = options.body_timeout(Duration::ZERO).build().unwrap_err().to_string();
    for (entries, setting) in [(&hosts[..], "allowed_hosts"), (&origins, "allowed_origins")] {
        for entry in entries {
            assert!(error.contains(&format!("{entry:?} in `{setting}`")), "{entry}: {error}");
        }
    }
    assert!(error.contains("the path \"mcp\"") && error.contains("`body_timeout`"), "{error}");
}

#[test]
fn a_path_with_more_than_a_path_is_a_mistake() {
    for path in ["", "/mcp?a=b", "/mcp#a", "/m cp", "/{tenant}/mcp", "https://a.example/mcp"] {
        assert!(options().path(path).build().is_err(), "{path}");
    }
}
