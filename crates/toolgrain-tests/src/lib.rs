//! What the tests in `tests/` share.

#[cfg(doctest)]
mod docs;
