//! A message connection inside one process, for tests and as a model of a transport.

use bytes::Bytes;
use tokio::sync::mpsc::{Receiver, Sender, channel};
use tokio_util::task::AbortOnDropHandle;
use toolgrain_core::{BoxError, Message};

use crate::{Callbacks, Transport, TransportError};

/// The messages in each direction that the other side has not taken yet.
const CAPACITY: usize = 16;

/// Makes the two ends of a connection. Give the first to [`connect`](crate::connect).
pub fn pair() -> (MemoryTransport, MemoryClient) {
    let (to_server, from_client) = channel(CAPACITY);
    let (to_client, from_server) = channel(CAPACITY);
    (
        MemoryTransport { from_client: Some(from_client), to_client, reading: None },
        MemoryClient { to_server: Some(to_server), from_server },
    )
}

/// The server's end of a [`pair`].
#[derive(Debug)]
pub struct MemoryTransport {
    from_client: Option<Receiver<Bytes>>,
    to_client: Sender<Bytes>,
    reading: Option<AbortOnDropHandle<()>>,
}

impl Transport for MemoryTransport {
    async fn start(&mut self, callbacks: Callbacks) -> Result<(), BoxError> {
        let mut from_client = self.from_client.take().ok_or("the transport has started before")?;
        let to_client = self.to_client.clone();
        self.reading = Some(AbortOnDropHandle::new(tokio::spawn(async move {
            let read = async {
                while let Some(bytes) = from_client.recv().await {
                    match Message::parse(bytes) {
                        Ok(message) => callbacks.message(message),
                        Err(error) => callbacks.parse_failure(error),
                    }
                    callbacks.ready().await;
                }
                callbacks.end_of_input();
            };
            let hang_up = async {
                to_client.closed().await;
                callbacks.close();
            };
            tokio::join!(read, hang_up);
        })));
        Ok(())
    }

    async fn send(&mut self, message: Bytes) -> Result<(), BoxError> {
        // A client that has left is no error: the reading task closes the connection.
        _ = self.to_client.send(message).await;
        Ok(())
    }

    async fn close(&mut self) -> Result<(), BoxError> {
        self.reading = None;
        Ok(())
    }
}

/// The client's end of a [`pair`]. Dropping it closes the connection and cancels its calls.
#[derive(Debug)]
pub struct MemoryClient {
    to_server: Option<Sender<Bytes>>,
    from_server: Receiver<Bytes>,
}

impl MemoryClient {
    /// Sends the text of one message. It waits while the server has paused reading.
    ///
    /// # Errors
    ///
    /// When the connection is closed, or its input has ended.
    pub async fn send(&self, message: impl Into<Bytes>) -> Result<(), TransportError> {
        let to_server = self.to_server.as_ref().ok_or(TransportError::Closed)?;
        to_server.send(message.into()).await.map_err(|_| TransportError::Closed)
    }

    /// The server's next message, or `None` once the connection has closed.
    pub async fn receive(&mut self) -> Option<Bytes> {
        self.from_server.recv().await
    }

    /// Ends the input. The server finishes and sends what is in flight, and then closes.
    pub fn end_input(&mut self) {
        self.to_server = None;
    }
}
