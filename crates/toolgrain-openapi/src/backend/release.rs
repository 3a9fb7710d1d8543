//! Keeping a concurrency limit on the whole app from stopping it.
//!
//! Each MCP request holds one of the limit's places until its response begins, and its tool's own
//! request needs another. Once MCP requests hold them all, none could go on. So a call whose request
//! takes long begins its response, which frees its place.

use std::{
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
    time::Duration,
};

use tokio::time::timeout;
use toolgrain_http::HttpParts;

/// An app refuses a caller sooner than this, and the MCP response can then still be a challenge.
const PATIENCE: Duration = Duration::from_millis(250);
/// While another request is overdue, the app may well be stuck.
const SHORT_PATIENCE: Duration = Duration::from_millis(50);

#[derive(Default)]
pub(super) struct Release {
    overdue: AtomicUsize,
}

impl Release {
    pub(super) async fn while_waiting<T>(
        &self,
        mut response: impl Future<Output = T> + Unpin,
        mcp_request: &HttpParts,
    ) -> T {
        let patience = if self.overdue.load(Relaxed) > 0 { SHORT_PATIENCE } else { PATIENCE };
        if let Ok(response) = timeout(patience, &mut response).await {
            return response;
        }
        self.overdue.fetch_add(1, Relaxed);
        let _overdue = Overdue(&self.overdue);
        mcp_request.begin_response();
        response.await
    }
}

struct Overdue<'a>(&'a AtomicUsize);

impl Drop for Overdue<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Relaxed);
    }
}
