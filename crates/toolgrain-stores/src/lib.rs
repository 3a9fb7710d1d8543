//! Stores for the state of a Toolgrain server, in place of the default one in memory.
//!
//! | Feature | Store | For |
//! |---|---|---|
//! | `sqlite` | `SqliteStore` | One process, whose state survives a restart |
//! | `redis` | `RedisStore` | Replicas, which share state and messages |
//!
//! ```no_run
//! # #[cfg(all(feature = "redis", feature = "sqlite"))]
//! # async fn choose() -> Result<(), toolgrain_core::store::StoreError> {
//! use std::sync::Arc;
//!
//! use toolgrain_core::store::Store;
//! use toolgrain_stores::{RedisStore, SqliteStore};
//!
//! let store: Arc<dyn Store> = match std::env::var("REDIS_URL") {
//!     Ok(url) => Arc::new(RedisStore::connect(&url).await?),
//!     Err(_) => Arc::new(SqliteStore::open("state.db")?),
//! };
//! # Ok(())
//! # }
//! ```
//!
//! [`toolgrain_core::store`] says what a store does, and how to use one.

#[cfg(feature = "redis")]
mod redis;
#[cfg(feature = "sqlite")]
mod sqlite;

#[cfg(feature = "redis")]
pub use crate::redis::RedisStore;
#[cfg(feature = "sqlite")]
pub use crate::sqlite::SqliteStore;
