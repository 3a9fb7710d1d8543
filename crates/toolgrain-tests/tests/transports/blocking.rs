//! A handler that blocks its thread, as one that runs a program with `std::process` does.

use std::{
    io::{BufRead, BufReader, Cursor, Write},
    net::TcpStream,
    sync::{Arc, Barrier},
    time::Duration,
};

use serde_json::{Value, json};
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt},
    net::{
        TcpListener,
        tcp::{OwnedReadHalf, OwnedWriteHalf},
    },
};
use toolgrain_core::{BoxError, Bytes, Message, Server, Tool};
use toolgrain_stdio::{StdioTransport, connect};
use toolgrain_transport::{Callbacks, Transport};

use crate::support::wire::{call, cancel, lines, ping, pong, said};

/// An outsider's transport, written as the manual shows.
struct Socket(Option<OwnedReadHalf>, OwnedWriteHalf);

impl Transport for Socket {
    async fn start(&mut self, callbacks: Callbacks) -> Result<(), BoxError> {
        let mut lines = tokio::io::BufReader::new(self.0.take().unwrap()).lines();
        tokio::spawn(async move {
            while let Ok(Some(line)) = lines.next_line().await {
                if let Ok(message) = Message::parse(line) {
                    callbacks.message(message);
                }
                callbacks.ready().await;
            }
        });
        Ok(())
    }

    async fn send(&mut self, message: Bytes) -> Result<(), BoxError> {
        Ok(self.1.write_all(&[&message[..], b"\n"].concat()).await?)
    }

    async fn close(&mut self) -> Result<(), BoxError> {
        Ok(())
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn it_does_not_stop_stdio() {
    serves_beside_a_blocked_handler(StdioTransport::new).await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn it_does_not_stop_any_other_transport() {
    serves_beside_a_blocked_handler(|input, output| Socket(Some(input), output)).await;
}

// The client blocks too, on the test's own thread, so that only the server drives the runtime.
async fn serves_beside_a_blocked_handler<T: Transport>(
    transport: fn(OwnedReadHalf, OwnedWriteHalf) -> T,
) {
    let meeting = Arc::new(Barrier::new(2));
    let in_tool = meeting.clone();
    let block = move || async move {
        in_tool.wait();
        in_tool.wait();
        "done"
    };
    let server = Server::builder("test", "1.0.0").tool(Tool::new("block", block)).build().unwrap();
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let client = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    client.set_read_timeout(Some(Duration::from_secs(30))).unwrap();
    let (input, output) = listener.accept().await.unwrap().0.into_split();
    connect(server, transport(input, output)).await.unwrap();

    let send = |lines: String| (&client).write_all(lines.as_bytes()).unwrap();
    let mut lines = BufReader::new(&client).lines();
    let mut receive = || serde_json::from_str::<Value>(&lines.next()?.ok()?).ok();
    // A long burst makes the reader yield in its middle.
    for burst in [0, 300].repeat(10) {
        let notifications =
            format!("{}\n", json!({ "jsonrpc": "2.0", "method": "x" })).repeat(burst);
        send(format!("{}\n{notifications}", call(1, "block")));
        meeting.wait();
        send(format!("{}\n", ping(2)));
        let meanwhile = receive();
        meeting.wait();
        assert_eq!(meanwhile, Some(pong(2)));
        assert_eq!(receive(), Some(said(1, "done")));
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn cancellations_overtake_a_backlog_of_calls_that_compute() {
    const CALLS: u64 = 300;
    let compute = || async { std::thread::sleep(Duration::from_millis(5)) };
    let server = Server::builder("test", "1.0.0").tool(Tool::new("compute", compute));
    let input = lines((0..CALLS).map(|id| call(id, "compute")).chain((0..CALLS).map(cancel)));
    let (output, mut replies) = tokio::io::duplex(1 << 20);
    connect(server.build().unwrap(), StdioTransport::new(Cursor::new(input), output))
        .await
        .unwrap();

    let mut answered = String::new();
    replies.read_to_string(&mut answered).await.unwrap();
    let answered = answered.lines().count() as u64;
    assert!(answered < CALLS / 6, "{answered} calls were answered");
}
