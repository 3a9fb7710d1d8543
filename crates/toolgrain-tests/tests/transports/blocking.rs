//! A handler that blocks its thread, as one that runs a program with `std::process` does.

use std::{
    io::{BufRead, BufReader, Write},
    net::TcpStream,
    sync::{Arc, Barrier},
    time::Duration,
};

use serde_json::{Value, json};
use tokio::net::TcpListener;
use toolgrain_core::{Server, Tool};
use toolgrain_stdio::{StdioTransport, connect};

use crate::support::wire::{call, ping, pong, said};

// The client blocks too, on the test's own thread, so that only the server drives the runtime.
#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn it_does_not_stop_the_connection() {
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
    connect(server, StdioTransport::new(input, output)).await.unwrap();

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
