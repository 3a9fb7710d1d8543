//! The severity of a log message.

use jsonschema::json::Node as _;
use serde::{Deserialize, Serialize};

use super::{error::ProtocolError, json::Node};

/// The severity of a [log message](crate::Context::log), as in syslog. More severe compares greater.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum LogLevel {
    /// Details for finding a fault.
    Debug,
    /// What is going on.
    Info,
    /// A normal event that matters.
    Notice,
    /// Something may be wrong.
    Warning,
    /// An operation failed.
    Error,
    /// A component failed.
    Critical,
    /// Somebody must act now.
    Alert,
    /// The system is unusable.
    Emergency,
}

impl LogLevel {
    pub(crate) fn read(node: Option<Node<'_>>) -> Result<Self, ProtocolError> {
        let name = node.and_then(|node| node.as_string());
        name.and_then(|name| serde_json::from_value(name.into()).ok()).ok_or_else(|| {
            ProtocolError::invalid_params(
                "A log level is one of debug, info, notice, warning, error, critical, alert, emergency.",
            )
        })
    }
}
