//! What replicas tell each other.

use std::time::{Duration, UNIX_EPOCH};

use chacha20poly1305::aead::Generate;
use serde::{Deserialize, Serialize};

/// The most that a followed URI, or the id of a subscription, may take.
pub(crate) const MAX_NAME_BYTES: usize = 2048;

/// Each `session` is a [`Session::key`](super::session::Session::key).
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Signal {
    /// `uri` is in normal form. `only` is a subject.
    Updated {
        uri: String,
        only: Option<String>,
    },
    ListChanged {
        list: List,
        only: Option<String>,
    },
    /// The session has a new stream, in place of any earlier one.
    Opened {
        session: String,
        stream: u64,
    },
    Subscribed {
        session: String,
        uri: String,
    },
    Unsubscribed {
        session: String,
        uri: String,
    },
    /// Signals were lost, so every stream must refresh what it follows.
    Missed,
}

/// A list of whose changes a client can be told.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum List {
    Tools,
    Prompts,
    Resources,
}

impl List {
    pub(super) const ALL: [Self; 3] = [Self::Tools, Self::Prompts, Self::Resources];

    pub(crate) fn capability(self) -> &'static str {
        match self {
            Self::Tools => "tools",
            Self::Prompts => "prompts",
            Self::Resources => "resources",
        }
    }
}

/// The time since the Unix epoch, which replicas can compare.
pub(super) fn now() -> Duration {
    UNIX_EPOCH.elapsed().unwrap_or_default()
}

/// A number that no other replica chooses.
pub(super) fn unique_number() -> u64 {
    u64::from_le_bytes(<[u8; 8]>::generate())
}

/// 128 random bits, as text.
pub(crate) fn unique_text() -> String {
    base64_simd::URL_SAFE_NO_PAD.encode_to_string(<[u8; 16]>::generate())
}
