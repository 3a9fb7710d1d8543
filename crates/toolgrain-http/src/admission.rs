//! Finding out who calls, for the endpoint and for an application's own routes.

use http::request::Parts;
use toolgrain_core::{
    AuthError, AuthScope, Credentials, Identity, Response, VerifiedCaller, adapter::Protection,
};

use crate::{
    challenge::Challenger,
    check::bearer::{self, Offer},
    exchange::Exchange,
    refusal::Refusal,
};

impl<'a> Exchange<'a> {
    pub(crate) async fn authorize(
        self,
        protection: &Protection,
        parts: &Parts,
    ) -> Result<AuthScope, Refusal> {
        let credentials = match (!protection.is_own_login()).then(|| bearer::offer(parts)) {
            None => Credentials::from(&parts.extensions),
            Some(Offer::Nothing) => Credentials::none(),
            Some(Offer::Token(token)) => token.into(),
            Some(Offer::OtherScheme) => {
                let scopes = protection.required_scopes.clone();
                return Err(self.refuse(AuthError::Missing { scopes }));
            }
            Some(Offer::Malformed(text)) => return Err(self.challenger().malformed(text)),
        };
        let credentials = credentials.or_verified(parts.extensions.get());
        self.settings.endpoint.authorize(credentials).await.map_err(|error| self.refuse(error))
    }

    /// See [`HttpHandler::admit`](crate::HttpHandler::admit).
    pub(crate) async fn admit(
        self,
        parts: &Parts,
        more_scopes: &[&str],
    ) -> Result<Option<Identity>, Refusal> {
        let endpoint = &*self.settings.endpoint;
        // A tool's own request came over no network, and a call on stdio has no host to pass on.
        if parts.extensions.get::<VerifiedCaller>().is_none() {
            self.settings.hosts.check(parts, endpoint)?;
            self.settings.origins.check(&parts.headers)?;
        }
        let Some(protection) = endpoint.protection() else { return Ok(None) };

        // A server with anything public lets anonymous callers in, but only to use that.
        let scope = self.authorize(protection, parts).await?;
        let caller = protection.require(scope.identity(), more_scopes);
        caller.cloned().map(Some).map_err(|error| self.refuse(error))
    }

    fn refuse(self, error: AuthError) -> Refusal {
        self.challenger().refuse(&error, Response::refusal(None, error.clone().into()))
    }

    pub(crate) fn challenger(self) -> Challenger<'a> {
        Challenger {
            protection: self.settings.endpoint.protection(),
            metadata: self.settings.metadata.as_ref(),
            nested_at: self.nested_at,
        }
    }
}
