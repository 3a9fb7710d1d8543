//! Reading responses' bodies within a limit for each, and for all together.

use axum::body::Body;
use http_body_util::BodyExt;
use tokio::sync::Semaphore;

/// Only so many bodies of one API are read past [`SMALL_BYTES`] at once. The rest wait.
const MAX_LARGE_AT_ONCE: usize = 32;
const SMALL_BYTES: usize = 128 << 10;

pub(super) struct BodyReader {
    turns: Semaphore,
}

impl BodyReader {
    pub(super) fn new() -> Self {
        Self { turns: Semaphore::new(MAX_LARGE_AT_ONCE) }
    }

    /// The body's first bytes, and whether it has more.
    pub(super) async fn read(
        &self,
        mut body: Body,
        max_bytes: usize,
    ) -> Result<(Vec<u8>, bool), axum::Error> {
        let (mut bytes, mut turn) = (Vec::new(), None);
        while let Some(frame) = body.frame().await {
            let Ok(chunk) = frame?.into_data() else { continue };
            let room = max_bytes - bytes.len();
            bytes.extend_from_slice(&chunk[..chunk.len().min(room)]);
            if chunk.len() > room {
                return Ok((bytes, true));
            }
            if bytes.len() > SMALL_BYTES && turn.is_none() {
                turn = Some(self.turns.acquire().await);
            }
        }
        Ok((bytes, false))
    }
}
