//! One JSON-RPC message in each WebSocket message. A transport only frames: `connect` does the rest.

use axum::extract::ws::{self, WebSocket};
use futures_util::{
    SinkExt, StreamExt,
    stream::{SplitSink, SplitStream},
};
use tokio_util::task::AbortOnDropHandle;
use toolgrain_core::{BoxError, Bytes, Message};
use toolgrain_transport::{Callbacks, Transport};

pub struct WebSocketTransport {
    output: SplitSink<WebSocket, ws::Message>,
    input: Option<SplitStream<WebSocket>>,
    reading: Option<AbortOnDropHandle<()>>,
}

impl WebSocketTransport {
    pub fn new(socket: WebSocket) -> Self {
        let (output, input) = socket.split();
        Self { output, input: Some(input), reading: None }
    }
}

impl Transport for WebSocketTransport {
    async fn start(&mut self, callbacks: Callbacks) -> Result<(), BoxError> {
        let input = self.input.take().ok_or("the transport has started before")?;
        self.reading = Some(AbortOnDropHandle::new(tokio::spawn(read(input, callbacks))));
        Ok(())
    }

    async fn send(&mut self, message: Bytes) -> Result<(), BoxError> {
        Ok(self.output.send(ws::Message::Text(message.try_into()?)).await?)
    }

    async fn close(&mut self) -> Result<(), BoxError> {
        self.reading = None;
        // It fails only when the client has gone already.
        _ = self.output.close().await;
        Ok(())
    }
}

/// Reads until the client leaves, breaks the WebSocket protocol, or sends too large a message.
async fn read(mut input: SplitStream<WebSocket>, callbacks: Callbacks) {
    while let Some(Ok(frame)) = input.next().await {
        if let ws::Message::Text(_) | ws::Message::Binary(_) = frame {
            match Message::parse(frame.into_data()) {
                Ok(message) => callbacks.message(message),
                Err(error) => callbacks.parse_failure(error),
            }
        }
        // A client that sends faster than the server answers is made to wait.
        callbacks.ready().await;
    }
    callbacks.close();
}
