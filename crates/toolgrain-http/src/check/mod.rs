//! The checks of a request. `exchange` makes them in their order.

pub(crate) mod bearer;
pub(crate) mod host;
pub(crate) mod media;
pub(crate) mod mirrors;
pub(crate) mod origin;
pub(crate) mod upload;
