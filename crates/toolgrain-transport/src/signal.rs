//! Stopping on the signals by which a process is told to end.

use std::io;

#[cfg(unix)]
use tokio::signal::unix::{Signal, SignalKind, signal};
#[cfg(windows)]
use tokio::signal::windows::{CtrlBreak, CtrlC, ctrl_break, ctrl_c};

use crate::TransportHandle;

/// SIGINT and SIGTERM; on Windows, Ctrl-C and Ctrl-Break.
///
/// Make it before the transport starts, so that no signal is missed. While it lives, these signals
/// do not end the process by themselves.
#[derive(Debug)]
pub struct StopSignals {
    #[cfg(unix)]
    streams: (Signal, Signal),
    #[cfg(windows)]
    streams: (CtrlC, CtrlBreak),
    #[cfg(unix)]
    _catching: unix::Catching,
}

impl StopSignals {
    /// Begins to catch the signals.
    ///
    /// # Errors
    ///
    /// When the system refuses a signal handler.
    pub fn new() -> io::Result<Self> {
        // Before tokio's handlers, which wake the task that may then drop this. A signal that is
        // still being handled would otherwise end the process.
        #[cfg(unix)]
        let _catching = unix::Catching::begin()?;
        #[cfg(unix)]
        let streams = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
        #[cfg(windows)]
        let streams = (ctrl_c()?, ctrl_break()?);
        Ok(Self {
            streams,
            #[cfg(unix)]
            _catching,
        })
    }

    /// Waits for the transport's end. The first signal calls `stop`, such as
    /// [`TransportHandle::close`]; a second cancels all calls and returns at once.
    ///
    /// Work can outlive the transport, as that of `spawn_blocking` does. So once this has returned, a
    /// signal ends the process, if one came before or the runtime is shutting down.
    pub async fn wait(mut self, handle: &TransportHandle, stop: impl FnOnce(&TransportHandle)) {
        let mut was_signalled = false;
        let signalled_twice = async {
            self.next().await;
            was_signalled = true;
            stop(handle);
            self.next().await;
            handle.abort();
        };
        tokio::select! {
            () = handle.closed() => {}
            () = signalled_twice => {}
        }
        if !was_signalled {
            // The program may go on, with a graceful shutdown of its own for the first signal.
            tokio::spawn(async move { self.next().await });
        }
    }

    async fn next(&mut self) {
        tokio::select! {
            _ = self.streams.0.recv() => {}
            _ = self.streams.1.recv() => {}
        }
    }
}

/// tokio never removes its handlers on Unix, so a signal that nobody waits for would be ignored.
#[cfg(unix)]
mod unix {
    use std::{
        io,
        sync::atomic::{AtomicBool, Ordering},
    };

    use parking_lot::Mutex;
    use signal_hook::{
        consts::{SIGINT, SIGTERM},
        flag::register_conditional_default,
    };

    static SIGNALS_END_PROCESS: AtomicBool = AtomicBool::new(false);
    /// How many of [`Catching`] there are; `None` before the first.
    static CATCHING: Mutex<Option<usize>> = Mutex::new(None);

    /// When the last of these drops, the signals end the process again.
    #[derive(Debug)]
    pub(super) struct Catching(());

    impl Catching {
        pub(super) fn begin() -> io::Result<Self> {
            let mut count = CATCHING.lock();
            if count.is_none() {
                for signal in [SIGINT, SIGTERM] {
                    register_conditional_default(signal, &SIGNALS_END_PROCESS)?;
                }
            }
            *count.get_or_insert(0) += 1;
            SIGNALS_END_PROCESS.store(false, Ordering::SeqCst);
            Ok(Self(()))
        }
    }

    impl Drop for Catching {
        fn drop(&mut self) {
            if let Some(count) = &mut *CATCHING.lock() {
                *count -= 1;
                SIGNALS_END_PROCESS.store(*count == 0, Ordering::SeqCst);
            }
        }
    }
}
