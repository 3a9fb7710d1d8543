//! A stream gets the same replies however its bytes are split.
#![no_main]

use std::sync::LazyLock;

use libfuzzer_sys::fuzz_target;
use tokio::io::{AsyncReadExt, AsyncWriteExt, duplex};
use toolgrain_core::Server;
use toolgrain_fuzz::{block_on, builder};
use toolgrain_stdio::{StdioTransport, connect};

static SERVER: LazyLock<Server> =
    LazyLock::new(|| builder().max_message_bytes(96).build().unwrap());

fuzz_target!(|input: (u8, &[u8])| {
    let (piece, bytes) = input;
    let whole = block_on(replies(bytes, bytes.len() + 1));
    let split = block_on(replies(bytes, usize::from(piece) + 1));
    // Whether a repeated id or a cancellation finds a call in flight is a matter of timing.
    let is_timed = |text: &str| text.contains("in flight") || text.contains("cancelled");
    if !whole.iter().chain(&split).any(|line| is_timed(line))
        && !is_timed(&String::from_utf8_lossy(bytes))
    {
        assert_eq!(whole, split);
    }
});

async fn replies(bytes: &[u8], piece: usize) -> Vec<String> {
    let (mut to_server, input) = duplex(piece);
    let (output, mut from_server) = duplex(1 << 16);
    connect(SERVER.fork(), StdioTransport::new(input, output)).await.unwrap();
    let mut text = String::new();
    let write = async move { to_server.write_all(bytes).await };
    tokio::try_join!(write, from_server.read_to_string(&mut text)).unwrap();
    let mut lines: Vec<_> = text.lines().map(str::to_owned).collect();
    lines.sort();
    lines
}
