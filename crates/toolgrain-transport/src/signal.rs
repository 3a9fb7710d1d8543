//! Stopping on the signals by which a process is told to end.

use std::io;

#[cfg(unix)]
use tokio::signal::unix::{Signal, SignalKind, signal};
#[cfg(windows)]
use tokio::signal::windows::{CtrlBreak, CtrlC, ctrl_break, ctrl_c};

use crate::TransportHandle;

/// SIGINT and SIGTERM; on Windows, Ctrl-C and Ctrl-Break.
///
/// Make it before the transport starts, so that no signal is missed. From then on these signals no
/// longer end the process by themselves.
#[derive(Debug)]
pub struct StopSignals {
    #[cfg(unix)]
    streams: (Signal, Signal),
    #[cfg(windows)]
    streams: (CtrlC, CtrlBreak),
}

impl StopSignals {
    /// Begins to catch the signals.
    ///
    /// # Errors
    ///
    /// When the system refuses a signal handler.
    pub fn new() -> io::Result<Self> {
        #[cfg(unix)]
        let streams = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
        #[cfg(windows)]
        let streams = (ctrl_c()?, ctrl_break()?);
        Ok(Self { streams })
    }

    /// Waits for the transport's end. The first signal calls `stop`, such as
    /// [`TransportHandle::close`]; a second cancels all calls and returns at once.
    pub async fn wait(mut self, handle: &TransportHandle, stop: impl FnOnce(&TransportHandle)) {
        let signalled_twice = async {
            self.next().await;
            stop(handle);
            self.next().await;
            handle.abort();
        };
        tokio::select! {
            () = handle.closed() => {}
            () = signalled_twice => {}
        }
    }

    async fn next(&mut self) {
        tokio::select! {
            _ = self.streams.0.recv() => {}
            _ = self.streams.1.recv() => {}
        }
    }
}
