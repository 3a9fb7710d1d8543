//! What the tests in `tests/` share.

pub mod direct;
#[cfg(doctest)]
mod docs;
