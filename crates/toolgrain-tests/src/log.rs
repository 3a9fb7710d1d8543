//! A log that a test can read.

use std::{io, sync::Arc};

use parking_lot::Mutex;
use tracing_subscriber::fmt::MakeWriter;

/// What a subscriber wrote: `fmt().with_writer(text.clone())`.
#[derive(Clone, Debug, Default)]
pub struct LogText(Arc<Mutex<Vec<u8>>>);

impl LogText {
    /// All that was written so far.
    pub fn read(&self) -> String {
        String::from_utf8_lossy(&self.0.lock()).into_owned()
    }
}

impl io::Write for LogText {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.lock().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl MakeWriter<'_> for LogText {
    type Writer = Self;

    fn make_writer(&self) -> Self {
        self.clone()
    }
}
