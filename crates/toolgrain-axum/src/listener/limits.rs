//! The limits on connections.

use std::time::Duration;

use toolgrain_core::BoxError;

/// A timeout is added to the present time, which `Duration::MAX` would overflow.
const LONGEST_TIMEOUT: Duration = Duration::from_secs(365 * 24 * 3600);

#[derive(Clone, Copy)]
pub(super) struct Limits {
    pub(super) header_timeout: Duration,
    pub(super) idle_timeout: Duration,
    pub(super) write_timeout: Duration,
    pub(super) max_connections: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            header_timeout: Duration::from_secs(10),
            idle_timeout: Duration::from_secs(620),
            write_timeout: Duration::from_secs(30),
            max_connections: 10_000,
        }
    }
}

impl Limits {
    pub(super) fn checked(self) -> Result<Self, BoxError> {
        let zeros = [
            ("header_timeout", self.header_timeout.is_zero()),
            ("idle_timeout", self.idle_timeout.is_zero()),
            ("write_timeout", self.write_timeout.is_zero()),
            ("max_connections", self.max_connections == 0),
        ];
        if let Some((name, _)) = zeros.iter().find(|(_, is_zero)| *is_zero) {
            return Err(format!("`{name}` must be more than zero").into());
        }
        Ok(Self {
            header_timeout: self.header_timeout.min(LONGEST_TIMEOUT),
            idle_timeout: self.idle_timeout.min(LONGEST_TIMEOUT),
            write_timeout: self.write_timeout.min(LONGEST_TIMEOUT),
            ..self
        })
    }
}
