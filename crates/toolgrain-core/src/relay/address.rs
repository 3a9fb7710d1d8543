//! The name by which an answer or a cancellation finds its call.

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::session::Session;
use crate::{auth::identity::Identity, protocol::id::RequestId};

/// One request of one caller's session. It is a digest, so it is small and alike on every replica.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Address(u128);

impl Address {
    /// `None` for the session of a connection, which routes its own messages.
    pub(crate) fn of(
        session: &Session,
        caller: Option<&Identity>,
        request: &RequestId,
    ) -> Option<Self> {
        if session.is_connection() {
            return None;
        }
        let mut number = itoa::Buffer::new();
        let (kind, id) = match request {
            RequestId::Number(id) => (b"n", number.format(*id)),
            RequestId::String(id) => (b"s", id.as_str()),
        };
        let mut digest = Sha256::new_with_prefix(kind);
        for name in session.names(caller).chain([id]) {
            digest.update(name);
            // No UTF-8 text has this byte, so the names cannot run together.
            digest.update([0xFF]);
        }
        digest.finalize().first_chunk().copied().map(u128::from_le_bytes).map(Self)
    }

    pub(super) fn to_channel(self) -> String {
        format!("{:x}", self.0)
    }
}
