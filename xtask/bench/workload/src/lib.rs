//! What the driver and every contestant share, so that the library is all that differs.

pub mod fixtures;
pub mod serve;
mod setup;
mod types;

pub use setup::*;
pub use types::*;
