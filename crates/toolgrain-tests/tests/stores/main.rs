//! Shared state: spaces, and the stores in memory, SQLite and Redis.
//!
//! The Redis tests need `redis-server`, and run with `--ignored`.

mod redis;
mod redis_outages;
mod spaces;
mod sqlite;
mod suite;
mod support;
