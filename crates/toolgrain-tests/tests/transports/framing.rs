//! Lines over any pair of byte streams.

use std::io::{self, ErrorKind};

use bytes::Bytes;
use fastrand::Rng;
use futures_util::stream;
use serde_json::Value;
use tokio::io::{AsyncReadExt, AsyncWriteExt, duplex};
use tokio_util::io::StreamReader;
use toolgrain_core::ErrorCode;
use toolgrain_stdio::{StdioTransport, TransportError, connect};

use crate::support::{
    now,
    rig::builder,
    wire::{assert_refused, by_id, echo, lines, padded, parse_lines, ping, pong, said},
};

const BYTE_ORDER_MARK: &str = "\u{FEFF}";

/// Serves an input that arrives in exactly these reads. Gives the replies, and the transport's error.
async fn serve(
    limit: usize,
    reads: Vec<io::Result<Bytes>>,
) -> (Vec<Value>, Option<TransportError>) {
    let server = builder().max_message_bytes(limit).build().unwrap();
    let (output, mut client) = duplex(100);
    let transport = StdioTransport::new(StreamReader::new(stream::iter(reads)), output);
    let connection = connect(server, transport).await.unwrap();
    let mut written = Vec::new();
    now(client.read_to_end(&mut written)).await.expect("the output stays open").unwrap();
    connection.closed().await;
    (parse_lines(&written), connection.error())
}

async fn replies(limit: usize, input: &[u8], mut read_bytes: impl FnMut() -> usize) -> Vec<Value> {
    let (mut rest, mut reads) = (Bytes::copy_from_slice(input), Vec::new());
    while !rest.is_empty() {
        reads.push(Ok(rest.split_to(read_bytes().min(rest.len()))));
    }
    let (mut replies, error) = serve(limit, reads).await;
    assert!(error.is_none(), "{error:?}");
    replies.sort_by_cached_key(|reply| (reply["id"].as_u64(), reply.to_string()));
    replies
}

/// A `ping` with this much padding before its id, and after it.
fn ping_between(id: u64, before: usize, after: usize) -> String {
    let (before, after) = ("x".repeat(before), "x".repeat(after));
    format!(r#"{{"a":"{before}","id":{id},"jsonrpc":"2.0","method":"ping","z":"{after}"}}"#)
}

fn random_line(id: u64, rng: &mut Rng) -> Vec<u8> {
    // Also lengths that put the id at the very edge of what is kept of a long line.
    let mut length = || [0, rng.usize(440..520), rng.usize(..3000)][rng.usize(..3)];
    let (before, after) = (length(), length());
    let text = match rng.u8(..8) {
        0 => " \t".repeat(before).into_bytes(),
        1 => (0..before).map(|_| rng.u8(..)).collect(),
        2 => echo(id, "é\n✓ \u{1F980}\u{2028}").to_string().into_bytes(),
        _ => ping_between(id, before, after).into_bytes(),
    };
    let start = if rng.u8(..4) == 0 { BYTE_ORDER_MARK } else { "" };
    [start.as_bytes(), &text, if rng.bool() { b"\r\n" } else { b"\n" }].concat()
}

#[tokio::test(start_paused = true)]
async fn input_means_the_same_however_its_bytes_are_split() {
    for seed in 0..100 {
        let rng = &mut Rng::with_seed(seed);
        let limit = rng.usize(50..2000);
        let mut input: Vec<_> = (0..8).flat_map(|id| random_line(id, rng)).collect();
        input.truncate(input.len() - rng.usize(..2));
        let whole = replies(limit, &input, || usize::MAX).await;
        assert!(!whole.is_empty());
        for most in [8, 1500] {
            assert_eq!(replies(limit, &input, || rng.usize(1..most)).await, whole, "seed {seed}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn the_limit_is_exact_and_leaves_out_the_framing() {
    let (fits, too_long) = (ping_between(1, 0, 1000), ping_between(2, 0, 1001));
    let input = format!("{BYTE_ORDER_MARK}{fits}\r\n{too_long}\n");
    for read_bytes in [1, usize::MAX] {
        let replies = replies(fits.len(), input.as_bytes(), || read_bytes).await;
        assert_eq!(replies[0], pong(1));
        assert_refused(&replies[1], Some(2), ErrorCode::INVALID_REQUEST, "max_message_bytes");
    }
}

#[tokio::test(start_paused = true)]
async fn the_refusal_of_a_long_line_has_the_id_from_either_end() {
    let long = [(1, 0, 9000), (2, 9000, 0), (3, 9000, 9000)];
    let input = long.map(|(id, before, after)| ping_between(id, before, after)).join("\n");
    let replies = replies(1000, input.as_bytes(), || 100).await;
    assert_eq!(replies.len(), 3);
    for (reply, id) in replies.iter().zip([None, Some(1), Some(2)]) {
        assert_refused(reply, id, ErrorCode::INVALID_REQUEST, "max_message_bytes");
    }
}

#[tokio::test(start_paused = true)]
async fn large_and_small_replies_stay_whole_and_on_one_line_each() {
    let texts = ["a\r\nb".into(), "é\n".repeat(50_000), "c".into(), "d".repeat(32 << 10)];
    let input = lines((0..).zip(&texts).map(|(id, text): (_, &String)| echo(id, text)));
    let expected: Vec<_> = (0..).zip(&texts).map(|(id, text)| said(id, text)).collect();
    assert_eq!(replies(1 << 20, input.as_bytes(), || 70_000).await, expected);
}

#[tokio::test(start_paused = true)]
async fn a_failed_read_is_an_error_and_what_came_before_is_answered() {
    let reads = vec![Ok(lines([ping(1), ping(2)]).into()), Err(io::Error::other("a bad disk"))];
    let (replies, error) = serve(1000, reads).await;
    assert_eq!(by_id(replies), [pong(1), pong(2)]);
    assert_eq!(error.unwrap().to_string(), "a bad disk");
}

#[tokio::test(start_paused = true)]
async fn a_peer_that_leaves_is_no_error() {
    let (_, error) = serve(1000, vec![Err(ErrorKind::ConnectionReset.into())]).await;
    assert!(error.is_none());

    let ((input, mut client), (output, _)) = (duplex(100), duplex(100));
    let transport = StdioTransport::new(input, output);
    let connection = connect(builder().build().unwrap(), transport).await.unwrap();
    client.write_all(lines([ping(1)]).as_bytes()).await.unwrap();
    now(connection.closed()).await.expect("it is still open");
    assert!(connection.error().is_none());
}

#[tokio::test(start_paused = true)]
async fn a_peer_that_never_reads_cannot_write_on() {
    let ((input, mut client), (output, _unread)) = (duplex(1000), duplex(1000));
    let server = builder().max_queued_bytes(10_000).build().unwrap();
    connect(server, StdioTransport::new(input, output)).await.unwrap();
    let flood = lines((0..1000).map(|id| padded(ping(id), 100)));
    let mut rest = flood.as_bytes();
    assert!(now(client.write_all_buf(&mut rest)).await.is_none());
    assert!(flood.len() - rest.len() < 20_000);
}
