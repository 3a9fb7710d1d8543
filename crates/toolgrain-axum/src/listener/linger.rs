//! Closing a connection so that a client which is still sending gets to read its refusal.
//!
//! A socket that closes with bytes unread resets the connection. The client's upload then fails,
//! and it never sees the 413 or the 401.

use std::{
    ops::{Deref, DerefMut},
    pin::Pin,
    time::Duration,
};

use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
    sync::oneshot,
    time::timeout,
};

/// A client that has sent nothing for this long is done.
const MAX_SILENCE: Duration = Duration::from_secs(1);
const MAX_LINGER: Duration = Duration::from_secs(30);

/// hyper must own its socket. This one comes back when hyper drops it.
pub(super) struct Lent(Option<(TcpStream, oneshot::Sender<TcpStream>)>);

pub(super) struct Lender(oneshot::Receiver<TcpStream>);

pub(super) fn lend(socket: TcpStream) -> (Pin<Lent>, Lender) {
    let (sender, receiver) = oneshot::channel();
    (Pin::new(Lent(Some((socket, sender)))), Lender(receiver))
}

impl Lender {
    /// Discards what the client still sends, until it closes or falls silent.
    pub(super) async fn linger(mut self) {
        // After an upgrade, the application has the socket.
        let Ok(mut socket) = self.0.try_recv() else { return };
        _ = socket.shutdown().await;
        let mut discarded = vec![0; 16 << 10];
        let discard = async {
            while let Ok(Ok(1..)) = timeout(MAX_SILENCE, socket.read(&mut discarded)).await {}
        };
        _ = timeout(MAX_LINGER, discard).await;
    }
}

impl Deref for Lent {
    type Target = TcpStream;

    fn deref(&self) -> &TcpStream {
        &self.0.as_ref().expect("only `drop` takes the socket").0
    }
}

impl DerefMut for Lent {
    fn deref_mut(&mut self) -> &mut TcpStream {
        &mut self.0.as_mut().expect("only `drop` takes the socket").0
    }
}

impl Drop for Lent {
    fn drop(&mut self) {
        if let Some((socket, lender)) = self.0.take() {
            _ = lender.send(socket);
        }
    }
}
