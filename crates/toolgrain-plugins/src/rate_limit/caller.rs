//! Whose allowance a request uses.

use sha2::{Digest, Sha256};
use toolgrain_core::plugin::Arrival;

pub(super) type KeyFn = Box<dyn Fn(Arrival<'_>) -> Option<String> + Send + Sync>;

#[derive(Clone, Copy)]
pub(super) enum Caller {
    Anonymous,
    Subject(Hash),
    Key(Hash),
}

impl Caller {
    pub(super) fn of(request: Arrival<'_>, key: Option<&KeyFn>) -> Self {
        match (key.and_then(|key| key(request)), request.identity) {
            (Some(key), _) => Self::Key(Hash::of(&key)),
            // Not the client too: a user who can register clients would get an allowance with each.
            (None, Some(identity)) => Self::Subject(Hash::of(identity.subject())),
            (None, None) => Self::Anonymous,
        }
    }
}

/// Stands for a text in the store, so that every counter's name is short and plain.
#[derive(Clone, Copy)]
pub(super) struct Hash(pub(super) u128);

impl Hash {
    fn of(text: &str) -> Self {
        let digest = Sha256::digest(text);
        Self(u128::from_be_bytes(std::array::from_fn(|at| digest[at])))
    }
}
