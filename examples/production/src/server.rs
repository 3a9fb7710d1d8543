//! The server: its tools, and the policy around them.

use std::{sync::Arc, time::Duration};

use toolgrain_core::{
    Auth, BoxError, Server,
    store::{MemoryStore, Store},
};
use toolgrain_oauth::JwtVerifier;
use toolgrain_plugins::RateLimit;
use toolgrain_stores::RedisStore;

use crate::{audit, config::Config, memo, tools};

const NAME: &str = env!("CARGO_PKG_NAME");
/// Below the `shutdown_timeout` of 15 s, so that a restart cancels no call.
const CALL_TIMEOUT: Duration = Duration::from_secs(12);

pub async fn build(config: &Config) -> Result<Server, BoxError> {
    let store: Arc<dyn Store> = match &config.redis_url {
        Some(url) => {
            Arc::new(RedisStore::connect(url).await.map_err(|error| format!("REDIS_URL: {error}"))?)
        }
        None => Arc::new(MemoryStore::new()),
    };
    let mut server = Server::builder(NAME, "1.0.0")
        .store(store.clone())
        .group(tools::group())
        .group(memo::group(store, NAME))
        .timeout(CALL_TIMEOUT)
        .plugin(RateLimit::per_minute(config.calls_per_minute.get()))
        .layer(audit::layer());
    if let Some(issuer) = &config.issuer {
        server = server.auth(Auth::new(&config.url, JwtVerifier::new(issuer)?));
    }
    if !config.state_keys.is_empty() {
        server = server.state_keys(&config.state_keys);
    }
    if let Some(page_size) = config.page_size {
        server = server.page_size(page_size.get());
    }
    Ok(server.build()?)
}
