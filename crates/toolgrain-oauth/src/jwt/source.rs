//! Where a verifier's keys come from.

use std::{sync::Arc, time::Duration};

use parking_lot::Mutex;

use super::{
    keys::{KeySet, NO_USABLE_KEY},
    token::Signature,
};
use crate::{
    error::ProviderError,
    provider::{Client, ProviderUrl, Refreshed, Version, discover, within},
};

/// What the user chose.
#[derive(Clone)]
pub(super) enum KeyOrigin {
    Discovery,
    Url(ProviderUrl),
    Given(Arc<Version<KeySet>>),
}

pub(super) enum KeySource {
    Given(Arc<Version<KeySet>>),
    Fetched(Refreshed<KeySet>),
}

impl KeySource {
    pub(super) fn new(origin: &KeyOrigin, issuer: &Arc<str>, timeout: Duration) -> Self {
        let given_url = match origin {
            KeyOrigin::Given(keys) => return Self::Given(keys.clone()),
            KeyOrigin::Url(url) => Some(url.clone()),
            KeyOrigin::Discovery => None,
        };
        let fetcher = Arc::new(Fetcher {
            client: Client::new(),
            issuer: issuer.clone(),
            given_url,
            working_url: Mutex::new(None),
        });
        Self::Fetched(Refreshed::new(move || {
            let fetcher = fetcher.clone();
            async move { within(timeout, "fetching the provider's keys", fetcher.fetch()).await }
        }))
    }

    /// The number of the key set that is in force.
    pub(super) async fn version(&self) -> Result<u64, ProviderError> {
        Ok(self.get(|_| true).await?.number)
    }

    /// The number of the key set that vouches for `signature`, or `None` if it is not genuine.
    pub(super) async fn verify(
        &self,
        signature: &Signature<'_>,
    ) -> Result<Option<u64>, ProviderError> {
        let mut keys = self.get(|_| true).await?;
        if keys.value.verifies(signature) {
            return Ok(Some(keys.number));
        }

        // The provider may have a new key. Without an id, only a fetch can tell.
        let has_key = |keys: &KeySet| signature.key_id.as_ref().is_some_and(|id| keys.has_id(id));
        let tried = keys.number;
        keys = self.get(has_key).await?;
        if keys.value.is_empty() {
            return Err(ProviderError::new(format!("the provider's key set: {NO_USABLE_KEY}")));
        }
        Ok((keys.number != tried && keys.value.verifies(signature)).then_some(keys.number))
    }

    async fn get(
        &self,
        suffices: impl Fn(&KeySet) -> bool,
    ) -> Result<Arc<Version<KeySet>>, ProviderError> {
        match self {
            Self::Given(keys) => Ok(keys.clone()),
            Self::Fetched(keys) => keys.get(suffices).await,
        }
    }
}

struct Fetcher {
    client: Client,
    issuer: Arc<str>,
    given_url: Option<ProviderUrl>,
    /// Forgotten when a fetch fails, so that keys that have moved are discovered again.
    working_url: Mutex<Option<ProviderUrl>>,
}

impl Fetcher {
    async fn fetch(&self) -> Result<KeySet, ProviderError> {
        let known_url = self.working_url.lock().take().or_else(|| self.given_url.clone());
        let url = match known_url {
            Some(url) => url,
            None => discover(&self.client, &self.issuer, "jwks_uri").await?,
        };
        let keys = KeySet::read(&self.client.get(&url).await?)
            .map_err(|reason| ProviderError::new(format!("{url}: {reason}")))?;
        *self.working_url.lock() = Some(url);
        Ok(keys)
    }
}
