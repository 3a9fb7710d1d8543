//! `toolgrain_stdio::serve` in a real child process.

use std::{fs, path::Path};

use serde_json::json;
use toolgrain_core::{ErrorCode, Revision};
use toolgrain_tests::direct;

use crate::support::{
    child::{Host, command, success},
    wire::{assert_refused, by_id, call, echo, initialize, lines, parse_lines, ping, pong, said},
};

#[tokio::test]
async fn a_line_that_is_not_json_is_refused_and_the_next_is_served() {
    let mut host = Host::start();
    for line in [&b"hello\n"[..], b"{\"cut\":\n", b"\xFF\xFE\0\n", b"Content-Length: 5\r\n\r\n"] {
        host.write(line).await;
        assert_refused(&host.receive().await, None, ErrorCode::PARSE_ERROR, "JSON");
        assert_eq!(host.exchange(ping(1)).await, pong(1));
    }
}

#[tokio::test]
async fn a_byte_order_mark_crlf_blank_lines_and_no_final_newline_are_served() {
    let input = format!("\u{FEFF}{}\r\n\r\n\n \t\n  {} \n{}", ping(1), ping(2), ping(3));
    let (replies, stderr) = Host::start().finish(input).await;
    assert_eq!(by_id(replies), [pong(1), pong(2), pong(3)]);
    assert_eq!(stderr, "");
}

/// The most memory that the process has had, where the system tells.
fn peak_kib(host: &Host) -> Option<u64> {
    let status = fs::read_to_string(format!("/proc/{}/status", host.child.id()?)).ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?;
    line.trim().strip_suffix(" kB")?.parse().ok()
}

#[tokio::test]
async fn a_50_mb_line_is_refused_without_being_buffered() {
    let mut host = Host::start();
    assert_eq!(host.exchange(ping(1)).await, pong(1));
    let before = peak_kib(&host);

    let text = "x".repeat(50_000_000);
    host.write(lines([echo(2, "TEXT")]).replace("TEXT", &text)).await;
    let reply = host.receive().await;
    assert_refused(&reply, Some(2), ErrorCode::INVALID_REQUEST, "max_message_bytes");
    assert_eq!(host.exchange(ping(3)).await, pong(3));
    if cfg!(target_os = "linux") {
        let growth = peak_kib(&host).unwrap() - before.unwrap();
        assert!(growth < 25_000, "{growth} KiB");
    }
}

#[tokio::test]
async fn every_reply_is_written_when_input_ends_right_after_the_last_request() {
    let text = "x".repeat(200);
    let requests = (0..2000).map(|id| echo(id, &text)).chain([call(2000, "slow")]);
    let (replies, stderr) = Host::start().finish(lines(requests)).await;
    let expected = (0..2000).map(|id| said(id, &text)).chain([said(2000, "slow")]);
    assert_eq!(by_id(replies), expected.collect::<Vec<_>>());
    assert_eq!(stderr, "");
}

#[tokio::test]
async fn an_open_question_counts_as_cancelled_when_input_ends() {
    let mut host = Host::start();
    host.exchange(initialize(Revision::V2025_06_18)).await;
    assert_eq!(host.exchange(call(1, "ask")).await["method"], "roots/list");
    assert_eq!(host.finish("").await.0, [said(1, "cancelled")]);
}

#[tokio::test]
async fn discover_and_ping_are_answered_before_the_handshake_which_still_works() {
    let mut host = Host::start();
    let discover = direct::request(Revision::V2026_07_28, "server/discover", json!({}));
    let versions = host.exchange(discover).await["result"]["supportedVersions"].take();
    assert!(versions.as_array().unwrap().contains(&json!("2026-07-28")));
    assert_eq!(host.exchange(ping(2)).await, pong(2));

    let reply = host.exchange(initialize(Revision::V2025_06_18)).await;
    assert_eq!(reply["result"]["protocolVersion"], "2025-06-18");
    let initialized = json!({ "jsonrpc": "2.0", "method": "notifications/initialized" });
    assert_eq!(host.finish(lines([initialized, echo(3, "hi")])).await.0, [said(3, "hi")]);
}

#[tokio::test]
async fn a_panic_is_one_error_result_and_other_calls_go_on() {
    let input = lines([call(1, "slow"), call(2, "panic"), echo(3, "after")]);
    let mut replies = by_id(Host::start().finish(input).await.0);
    let failed = replies.remove(1);
    assert_eq!(failed["result"]["isError"], true);
    assert!(!failed.to_string().contains("secret"));
    assert_eq!(replies, [said(1, "slow"), said(3, "after")]);
}

#[tokio::test]
async fn the_streams_are_taken_only_once() {
    let mut host = Host::start();
    let reply = host.exchange(call(1, "take_again")).await;
    assert!(reply.to_string().contains("another transport has taken stdin"), "{reply}");
    assert_eq!(host.exchange(ping(2)).await, pong(2));
}

#[tokio::test]
async fn files_serve_as_stdin_and_stdout() {
    let scratch = Path::new(env!("CARGO_TARGET_TMPDIR"));
    let [input, output] =
        ["in", "out"].map(|end| scratch.join(format!("{}.{end}", std::process::id())));
    let text = "x".repeat(100_000);
    fs::write(&input, lines((0..5).map(|id| echo(id, &text)))).unwrap();
    let (stdin, stdout) = (fs::File::open(&input).unwrap(), fs::File::create(&output).unwrap());
    assert_eq!(success(command().stdin(stdin).stdout(stdout).spawn().unwrap()).await, "");

    let replies = by_id(parse_lines(&fs::read(&output).unwrap()));
    [input, output].iter().try_for_each(fs::remove_file).unwrap();
    assert_eq!(replies, (0..5).map(|id| said(id, &text)).collect::<Vec<_>>());
}
