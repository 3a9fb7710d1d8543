//! What the tests of all crates share. They use the public API alone.
