//! Private copies of stdin and stdout, polled where they are pipes or sockets.

use std::{
    fs::File,
    future::pending,
    io,
    os::{fd::AsFd, unix::fs::FileTypeExt},
};

use rustix::fs::{OFlags, fcntl_getfl, fcntl_setfl};
use tokio::{io::Interest, net::unix::pipe};

use super::{Streams, read_on_thread};
use crate::transport::{HangUp, Input, Output};

pub(super) fn streams() -> io::Result<Streams> {
    // The copies are closed on exec, so no child process has them.
    let stdin = File::from(io::stdin().as_fd().try_clone_to_owned()?);
    let stdout = File::from(io::stdout().as_fd().try_clone_to_owned()?);
    rustix::stdio::dup2_stdin(File::open("/dev/null")?)?;
    rustix::stdio::dup2_stdout(io::stderr())?;

    let mut modes = Modes::default();
    let input: Input = if modes.make_pollable(&stdin)? {
        Box::pin(pipe::Receiver::from_file_unchecked(stdin)?)
    } else {
        read_on_thread(stdin)?
    };
    let (hang_up, output): (HangUp, Output) = if modes.make_pollable(&stdout)? {
        let watched = pipe::Sender::from_file_unchecked(stdout.try_clone()?)?;
        (Box::pin(hang_up(watched)), Box::pin(pipe::Sender::from_file_unchecked(stdout)?))
    } else {
        (Box::pin(pending()), Box::pin(tokio::fs::File::from_std(stdout)))
    };
    Ok(Streams { input, output, hang_up, modes })
}

async fn hang_up(stdout: pipe::Sender) {
    while stdout.ready(Interest::WRITABLE).await.is_ok_and(|ready| !ready.is_write_closed()) {
        // Clears the readiness, so that the next turn waits for a new event.
        _ = stdout.try_io(|| Err::<(), _>(io::ErrorKind::WouldBlock.into()));
    }
}

/// With a pipe's usual 64 KiB, the two processes must take turns within each large message.
#[cfg(target_os = "linux")]
fn widen(pipe: &File) {
    use rustix::pipe::{fcntl_getpipe_size, fcntl_setpipe_size};
    const PIPE_BYTES: usize = 512 << 10;
    // A socket has no such size, and a user past the system's quota keeps the usual one.
    if fcntl_getpipe_size(pipe).is_ok_and(|size| size < PIPE_BYTES) {
        _ = fcntl_setpipe_size(pipe, PIPE_BYTES);
    }
}

/// The streams' modes as they were. Other processes may share them, so dropping puts them back.
#[derive(Default)]
pub(crate) struct Modes(Vec<(File, OFlags)>);

impl Modes {
    /// False for a file, which cannot be polled, and a terminal, which the shell shares.
    fn make_pollable(&mut self, stream: &File) -> io::Result<bool> {
        let kind = stream.metadata()?.file_type();
        let is_pollable = kind.is_fifo() || kind.is_socket();
        if is_pollable {
            let flags = fcntl_getfl(stream)?;
            self.0.push((stream.try_clone()?, flags));
            fcntl_setfl(stream, flags | OFlags::NONBLOCK)?;
            #[cfg(target_os = "linux")]
            widen(stream);
        }
        Ok(is_pollable)
    }
}

impl Drop for Modes {
    fn drop(&mut self) {
        // In reverse, since both may be one socket.
        for (stream, flags) in self.0.iter().rev() {
            _ = fcntl_setfl(stream, *flags);
        }
    }
}
