//! This process's stdin and stdout, as asynchronous streams.

#[cfg(unix)]
mod unix;

use std::{
    io::{self, ErrorKind, Read},
    sync::atomic::{AtomicBool, Ordering},
};

use bytes::Bytes;
use tokio_util::io::StreamReader;

use crate::transport::{HangUp, Input, Output};
#[cfg(unix)]
pub(crate) use unix::Modes;
#[cfg(unix)]
use unix::streams;

pub(crate) struct Streams {
    pub(crate) input: Input,
    pub(crate) output: Output,
    pub(crate) hang_up: HangUp,
    pub(crate) modes: Modes,
}

pub(crate) fn take() -> io::Result<Streams> {
    static IS_TAKEN: AtomicBool = AtomicBool::new(false);
    if IS_TAKEN.swap(true, Ordering::Relaxed) {
        return Err(io::Error::other("another transport has taken stdin and stdout"));
    }
    streams()
}

/// Only Unix changes the mode of a stream.
#[cfg(not(unix))]
#[derive(Default)]
pub(crate) struct Modes {}

#[cfg(not(unix))]
fn streams() -> io::Result<Streams> {
    Ok(Streams {
        input: read_on_thread(io::stdin())?,
        output: Box::pin(tokio::io::stdout()),
        hang_up: Box::pin(std::future::pending()),
        modes: Modes::default(),
    })
}

/// A read in tokio's blocking pool would keep the runtime from shutting down.
fn read_on_thread(mut input: impl Read + Send + 'static) -> io::Result<Input> {
    let (sender, mut chunks) = tokio::sync::mpsc::channel(1);
    std::thread::Builder::new().name("toolgrain-stdin".into()).spawn(move || {
        let mut buffer = vec![0; 64 << 10];
        loop {
            let chunk = match input.read(&mut buffer) {
                Ok(0) => return,
                Err(error) if error.kind() == ErrorKind::Interrupted => continue,
                read => read.map(|length| Bytes::copy_from_slice(&buffer[..length])),
            };
            if sender.blocking_send(chunk).is_err() {
                return;
            }
        }
    })?;
    Ok(Box::pin(StreamReader::new(futures_util::stream::poll_fn(move |cx| chunks.poll_recv(cx)))))
}
