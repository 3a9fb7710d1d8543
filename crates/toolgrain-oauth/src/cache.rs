//! Tokens that have been verified, in bounded memory.

use std::time::SystemTime;

use quick_cache::{Equivalent, Weighter, sync::Cache};
use serde_json::Value;
use toolgrain_core::Identity;

use crate::claims::Claims;

const MAX_BYTES: u64 = 32 * 1024 * 1024;
/// What one value or scope takes besides its text.
const SLOT_BYTES: usize = 96;
const TYPICAL_ENTRY_BYTES: u64 = 4 * 1024;

/// Identities by token and resource. `S` is what the verifier needs to tell that one is stale.
pub(crate) struct TokenCache<S>(Cache<Key, Entry<S>, ByBytes>);

/// A token, and the resource that it was presented to. Not `Debug`, on purpose.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Key {
    pub(crate) token: Box<str>,
    pub(crate) resource: Box<str>,
}

impl Key {
    pub(crate) fn new(token: &str, resource: &str) -> Self {
        Self { token: token.into(), resource: resource.into() }
    }
}

/// Hashes as [`Key`] does, so that a look-up allocates nothing.
#[derive(Hash)]
struct BorrowedKey<'a> {
    token: &'a str,
    resource: &'a str,
}

impl Equivalent<Key> for BorrowedKey<'_> {
    fn equivalent(&self, key: &Key) -> bool {
        *self.token == *key.token && *self.resource == *key.resource
    }
}

#[derive(Clone)]
struct Entry<S> {
    identity: Identity,
    stamp: S,
    claim_bytes: usize,
}

#[derive(Clone)]
struct ByBytes;

impl<S> Weighter<Key, Entry<S>> for ByBytes {
    fn weight(&self, key: &Key, entry: &Entry<S>) -> u64 {
        let scope_bytes = entry.identity.scopes().len() * SLOT_BYTES;
        (key.token.len() + key.resource.len() + entry.claim_bytes + scope_bytes) as u64
    }
}

impl<S: Clone> TokenCache<S> {
    pub(crate) fn new() -> Self {
        Self(Cache::with_weighter((MAX_BYTES / TYPICAL_ENTRY_BYTES) as usize, MAX_BYTES, ByBytes))
    }

    /// The identity that `token` was found to have, unless it has expired since.
    pub(crate) fn get(&self, token: &str, resource: &str) -> Option<(Identity, S)> {
        let Entry { identity, stamp, .. } = self.0.get(&BorrowedKey { token, resource })?;
        let live = identity.expiry().is_none_or(|expiry| SystemTime::now() < expiry);
        live.then_some((identity, stamp))
    }

    /// `claim_bytes` is the [`footprint`] of the identity's claims.
    pub(crate) fn insert(&self, key: Key, identity: Identity, claim_bytes: usize, stamp: S) {
        self.0.insert(key, Entry { identity, stamp, claim_bytes });
    }

    pub(crate) fn remove(&self, key: &Key) {
        self.0.remove(key);
    }
}

/// Roughly the memory that an identity with these claims takes.
pub(crate) fn footprint(claims: &Claims) -> usize {
    // A map allocates room for a dozen members at once.
    const MAP_BYTES: usize = 768;
    let members = claims.iter().map(|(key, value)| key.len() + value_footprint(value));
    MAP_BYTES + members.sum::<usize>()
}

fn value_footprint(value: &Value) -> usize {
    SLOT_BYTES
        + match value {
            // The identity has its own copies of the subject, the client and the scopes.
            Value::String(text) => 2 * text.len(),
            Value::Array(items) => items.iter().map(value_footprint).sum(),
            Value::Object(members) => footprint(members),
            Value::Null | Value::Bool(_) | Value::Number(_) => 0,
        }
}
