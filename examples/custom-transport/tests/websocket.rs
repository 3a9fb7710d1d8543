//! The program, with real WebSocket clients.

use std::process::Stdio;

use futures_util::{SinkExt, StreamExt};
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    net::TcpStream,
    process::{Child, Command},
};
use tokio_tungstenite::{
    MaybeTlsStream, WebSocketStream, connect_async,
    tungstenite::{ClientRequestBuilder, Error, Message},
};

const PING: &str = r#"{"jsonrpc":"2.0","id":1,"method":"ping"}"#;
const PONG: &str = r#"{"jsonrpc":"2.0","id":1,"result":{}}"#;

async fn start() -> (Child, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_custom-transport"));
    command.arg("127.0.0.1:0").stdout(Stdio::piped()).kill_on_drop(true);
    let mut child = command.spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    let line = lines.next_line().await.unwrap().unwrap();
    (child, line.strip_prefix("Listening on ").unwrap().to_owned())
}

/// The reply, or `None` if the server ends the connection.
async fn ask(
    socket: &mut WebSocketStream<MaybeTlsStream<TcpStream>>,
    text: &str,
) -> Option<String> {
    socket.send(text.into()).await.ok()?;
    match socket.next().await {
        Some(Ok(Message::Text(reply))) => Some(reply.to_string()),
        _ => None,
    }
}

#[tokio::test]
async fn a_page_from_another_site_is_refused() {
    let (_child, url) = start().await;
    let request = ClientRequestBuilder::new(url.parse().unwrap());
    let refused = connect_async(request.with_header("origin", "https://other.example")).await;
    assert!(matches!(refused, Err(Error::Http(response)) if response.status() == 403));
}

#[tokio::test]
async fn too_large_a_message_ends_its_own_connection_and_no_other() {
    let (_child, url) = start().await;
    let (mut first, _) = connect_async(&url).await.unwrap();
    let (mut second, _) = connect_async(&url).await.unwrap();

    assert!(ask(&mut first, "not JSON").await.unwrap().contains("-32700"));
    assert_eq!(ask(&mut first, PING).await.unwrap(), PONG);
    assert_eq!(ask(&mut first, &(" ".repeat(4 << 20) + PING)).await, None);
    assert_eq!(ask(&mut second, PING).await.unwrap(), PONG);
}
