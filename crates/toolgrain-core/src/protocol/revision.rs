//! The protocol's revisions, and everything that differs between them.

use std::{fmt, str::FromStr};

use serde_json::{Map, Value};

use super::error::{ErrorCode, ProtocolError};

/// A revision of the Model Context Protocol. Later revisions compare greater.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Revision {
    /// 2024-11-05.
    V2024_11_05,
    /// 2025-03-26, the one revision with batches.
    V2025_03_26,
    /// 2025-06-18.
    V2025_06_18,
    /// 2025-11-25, the last revision with a handshake.
    V2025_11_25,
    /// 2026-07-28, in which each request carries its revision and the client's capabilities.
    V2026_07_28,
}

/// Something that only some revisions have.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Feature {
    AnyStructuredOutput,
    Audio,
    Batches,
    CacheHints,
    ElicitationIds,
    Forms,
    MultipleChoice,
    ProgressMessages,
    ResourceLinks,
    RoundTrips,
    SelfDescribingResults,
    StructuredOutput,
    Titles,
    ToolAnnotations,
    UrlVisits,
}

impl Revision {
    /// Every supported revision, newest first.
    pub const ALL: &[Self] = &[
        Self::V2026_07_28,
        Self::V2025_11_25,
        Self::V2025_06_18,
        Self::V2025_03_26,
        Self::V2024_11_05,
    ];

    /// The newest revision.
    pub const LATEST: Self = Self::V2026_07_28;

    /// The revision of a request that names none and follows no handshake.
    pub const UNSTATED: Self = Self::V2025_03_26;

    pub(crate) const OLDEST: Self = Self::V2024_11_05;
    pub(crate) const LAST_WITH_HANDSHAKE: Self = Self::V2025_11_25;

    /// The revision's name on the wire, such as `2026-07-28`.
    pub const fn as_str(self) -> &'static str {
        match self {
            Self::V2024_11_05 => "2024-11-05",
            Self::V2025_03_26 => "2025-03-26",
            Self::V2025_06_18 => "2025-06-18",
            Self::V2025_11_25 => "2025-11-25",
            Self::V2026_07_28 => "2026-07-28",
        }
    }

    /// Whether a client begins with `initialize`, rather than describing itself in each request.
    pub fn has_handshake(self) -> bool {
        self <= Self::LAST_WITH_HANDSHAKE
    }

    /// The answer to an `initialize` that asks for `requested`.
    pub(crate) fn negotiate(requested: &str) -> Self {
        let known = requested.parse().ok();
        known.filter(|known: &Self| known.has_handshake()).unwrap_or(Self::LAST_WITH_HANDSHAKE)
    }

    pub(crate) fn has(self, feature: Feature) -> bool {
        use Feature::*;
        match feature {
            Batches => self == Self::V2025_03_26,
            ElicitationIds => self == Self::V2025_11_25,
            Audio | ProgressMessages | ToolAnnotations => self >= Self::V2025_03_26,
            Forms | ResourceLinks | StructuredOutput | Titles => self >= Self::V2025_06_18,
            MultipleChoice | UrlVisits => self >= Self::V2025_11_25,
            AnyStructuredOutput | CacheHints | RoundTrips | SelfDescribingResults => {
                self >= Self::V2026_07_28
            }
        }
    }

    /// Copies the descriptive fields, leaving out those that came with a later revision.
    pub(crate) fn known_fields(self, fields: &Map<String, Value>) -> Map<String, Value> {
        let known = |name: &str| match name {
            "title" => self.has(Feature::Titles),
            "_meta" => self >= Self::V2025_06_18,
            "icons" | "websiteUrl" => self >= Self::V2025_11_25,
            _ => true,
        };
        let mut fields = fields.clone();
        fields.retain(|name, _| known(name));
        fields
    }

    pub(crate) fn resource_not_found(self) -> ErrorCode {
        if self.has_handshake() { ErrorCode::RESOURCE_NOT_FOUND } else { ErrorCode::INVALID_PARAMS }
    }

    /// The names of all revisions, as JSON.
    pub(crate) fn names() -> Value {
        Self::ALL.iter().map(|revision| revision.as_str()).collect()
    }
}

impl FromStr for Revision {
    type Err = ProtocolError;

    fn from_str(name: &str) -> Result<Self, ProtocolError> {
        let found = Self::ALL.iter().find(|revision| revision.as_str() == name);
        found.copied().ok_or_else(|| ProtocolError::unsupported_revision(name))
    }
}

impl fmt::Display for Revision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}
