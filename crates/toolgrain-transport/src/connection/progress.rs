//! One call's progress reports, which are skipped while its client does not read.

use std::sync::Arc;

use bytes::Bytes;
use parking_lot::Mutex;

use super::outbox::Outbox;

pub(super) struct Reports {
    outbox: Arc<Outbox>,
    /// The latest report, if it was skipped.
    unsent: Mutex<Option<Bytes>>,
}

impl Reports {
    pub(super) fn new(outbox: Arc<Outbox>) -> Arc<Self> {
        Arc::new(Self { outbox, unsent: Mutex::default() })
    }

    pub(super) fn send(&self, report: Bytes) {
        *self.unsent.lock() = Some(report);
        if !self.outbox.is_full() {
            self.send_last();
        }
    }

    /// The last report goes out before the result, however full the outbox is.
    pub(super) fn send_last(&self) {
        if let Some(report) = self.unsent.lock().take() {
            self.outbox.push(report);
        }
    }
}
