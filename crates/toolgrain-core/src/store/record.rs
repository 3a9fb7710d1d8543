//! The stored form of a value: its format version, a colon, and its JSON.

use std::any::type_name;

use bytes::Bytes;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::error::Category;

use super::error::StoreError;

/// A type that is stored or published, as JSON with a format version.
pub trait Record: Serialize + DeserializeOwned {
    /// Raise it when old and new programs would misread each other's JSON. A new optional field
    /// needs no new version.
    const VERSION: u32;

    /// Reads the JSON of an earlier version. `None`, the default, gives [`StoreError::Version`].
    fn upgrade(version: u32, json: &[u8]) -> Option<Self> {
        let _ = (version, json);
        None
    }
}

pub(super) fn encode<T: Record>(value: &T) -> Result<Bytes, StoreError> {
    let mut stored = format!("{}:", T::VERSION).into_bytes();
    serde_json::to_writer(&mut stored, value)
        .map_err(|_| mismatch::<T>("it cannot be written as JSON".into()))?;
    // Some values serialize but cannot be read back, such as a NaN or very deep nesting. Refuse the
    // write now, or the record would be lost later.
    decode::<T>(&stored)?;
    // Spare capacity would be memory that no quota counts.
    Ok(stored.into_boxed_slice().into())
}

pub(super) fn decode<T: Record>(stored: &[u8]) -> Result<T, StoreError> {
    let (found, json) =
        split_version(stored).ok_or_else(|| mismatch::<T>("it has no version".into()))?;
    if found == T::VERSION {
        return serde_json::from_slice(json).map_err(|error| unreadable::<T>(&error));
    }
    let upgraded = if found < T::VERSION { T::upgrade(found, json) } else { None };
    upgraded.ok_or(StoreError::Version { record: type_name::<T>(), found, expected: T::VERSION })
}

fn split_version(stored: &[u8]) -> Option<(u32, &[u8])> {
    let colon = stored.iter().position(|&byte| byte == b':')?;
    let version = str::from_utf8(&stored[..colon]).ok()?.parse().ok()?;
    Some((version, &stored[colon + 1..]))
}

/// Leaves out serde's own text, which quotes the value: that may be a secret.
fn unreadable<T>(error: &serde_json::Error) -> StoreError {
    let fault = match error.classify() {
        Category::Data => "a field is missing or has the wrong type",
        _ => "its JSON is broken or nested too deeply",
    };
    mismatch::<T>(format!("{fault}, at byte {}", error.column()))
}

fn mismatch<T>(reason: String) -> StoreError {
    StoreError::Format { record: type_name::<T>(), reason }
}
