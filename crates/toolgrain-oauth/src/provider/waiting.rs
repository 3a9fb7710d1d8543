//! A bound on the memory of the requests that wait for the provider.
//!
//! Their callers are not known yet, so anyone can send them, and no limit of the server counts them.

use tokio::sync::{Semaphore, SemaphorePermit};

use crate::error::ProviderError;

const MAX_BYTES: usize = 32 * 1024 * 1024;
/// An estimate of what a waiting request holds besides its token.
const REQUEST_BYTES: usize = 8 * 1024;

pub(crate) struct WaitingRoom(Semaphore);

impl WaitingRoom {
    pub(crate) fn new() -> Self {
        Self(Semaphore::new(MAX_BYTES))
    }

    /// Counts a request with `token` until the permit is dropped, or refuses it at once.
    pub(crate) fn enter(&self, token: &str) -> Result<SemaphorePermit<'_>, ProviderError> {
        let bytes = u32::try_from(REQUEST_BYTES + token.len()).unwrap_or(u32::MAX);
        let full = |_| ProviderError::new("32 MiB of requests already wait for the provider");
        self.0.try_acquire_many(bytes).map_err(full)
    }
}
