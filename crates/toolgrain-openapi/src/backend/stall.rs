//! Keeping a concurrency limit on the whole app from stopping it.
//!
//! Each MCP request holds one of the limit's places until its response begins, and its tool's own
//! request needs another. Once MCP requests hold them all, none could go on. So when the app answers
//! nothing for a while, a waiting call begins its response, which frees its place.

use std::{
    sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
    time::Duration,
};

use tokio::time::timeout;
use toolgrain_http::HttpParts;

/// An app refuses a caller sooner than this, and the MCP response can then still be a challenge.
const PATIENCE: Duration = Duration::from_millis(250);
/// For the calls that queue up behind a stall.
const SHORT_PATIENCE: Duration = Duration::from_millis(50);

#[derive(Default)]
pub(super) struct StallWatch {
    answers: AtomicUsize,
    /// Whether a call has run out of patience since the last answer.
    is_stalled: AtomicBool,
}

impl StallWatch {
    pub(super) async fn wait<T>(
        &self,
        mut response: impl Future<Output = T> + Unpin,
        mcp_request: &HttpParts,
    ) -> T {
        let response = loop {
            let answers_before = self.answers.load(Relaxed);
            let patience = if self.is_stalled.load(Relaxed) { SHORT_PATIENCE } else { PATIENCE };
            if let Ok(response) = timeout(patience, &mut response).await {
                break response;
            }
            if self.answers.load(Relaxed) == answers_before {
                self.is_stalled.store(true, Relaxed);
                mcp_request.begin_response();
                break response.await;
            }
        };
        self.answers.fetch_add(1, Relaxed);
        self.is_stalled.store(false, Relaxed);
        response
    }
}
